//! Evaluates the Terraform functions that commonly decide whether an argument is set or a list is
//! empty.

use std::collections::BTreeMap;

use super::value::Val;

/// Terraform's own limit on `range`.
const MAX_RANGE: f64 = 1024.0;

/// Calls a function. The result is unknown if the function is not implemented here, or if too
/// little is known about its arguments.
pub fn call(name: &str, arguments: Vec<Val>) -> Val {
    match name {
        "try" => arguments.into_iter().rev().fold(Val::Error, |fallback, value| {
            // A value that is not fully known may still fail, so the fallback is possible too.
            if value.is_known() { value } else { value.either(fallback) }
        }),
        "can" => match arguments.first() {
            Some(Val::Error) => Val::Bool(false),
            Some(value) if value.is_known() => Val::Bool(true),
            _ => Val::Present,
        },
        _ if arguments.contains(&Val::Error) => Val::Error,
        _ => evaluate(name, &arguments).unwrap_or_else(|| unknown_result(name)),
    }
}

/// The result of a call that could not be evaluated. Only a few functions can return null.
fn unknown_result(name: &str) -> Val {
    const NULLABLE: [&str; 7] =
        ["element", "ephemeralasnull", "jsondecode", "lookup", "nonsensitive", "one", "yamldecode"];
    let nullable = NULLABLE.contains(&name) || name.starts_with("to") || name == "sensitive";
    if nullable { Val::Unknown } else { Val::Present }
}

/// The result of a call, or `None` if it cannot be worked out.
fn evaluate(name: &str, arguments: &[Val]) -> Option<Val> {
    Some(match (name, arguments) {
        ("merge", _) => merge(arguments),
        ("concat", _) => join_lists(arguments.iter().map(Val::elements)),
        ("flatten", [list]) => flatten(list),
        ("lookup", [map @ (Val::Map(_) | Val::Partial(_)), key, default @ ..]) => {
            match map.index(key) {
                Val::Error => default.first().cloned().unwrap_or(Val::Error),
                found => found,
            }
        }
        ("coalesce", _) => {
            let empty = Val::Text(String::new());
            let first = arguments.iter().find(|value| **value != Val::Null && **value != empty);
            first.map_or(Some(Val::Error), |first| first.is_known().then(|| first.clone()))?
        }
        ("coalescelist", _) => {
            let first = arguments.iter().find(|list| list.elements() != (Vec::new(), false));
            first.filter(|list| !list.elements().0.is_empty())?.clone()
        }
        ("length", [Val::List(elements)]) => Val::Number(elements.len() as f64),
        ("length", [Val::Map(entries)]) => Val::Number(entries.len() as f64),
        ("length", [set @ Val::Set(_)]) => Val::Number(known_elements(set)?.len() as f64),
        ("toset" | "tolist" | "tomap" | "tostring" | "tobool" | "tonumber", [Val::Null]) => {
            Val::Null
        }
        ("toset", [Val::List(elements) | Val::Set(elements)]) => Val::set(elements.clone()),
        ("toset", [Val::Partial(known)]) => Val::set(known.elements().0).partial_if(true),
        ("tolist", [same @ (Val::List(_) | Val::Partial(_))]) => same.clone(),
        ("tolist" | "sort", [list]) => {
            let mut texts = texts(list)?;
            texts.sort();
            Val::List(texts.into_iter().map(Val::Text).collect())
        }
        ("tomap", [same @ (Val::Map(_) | Val::Partial(_))]) => same.clone(),
        ("tostring", [value]) => Val::Text(value.text()?),
        ("tobool", [value]) => Val::Bool(value.bool()?),
        ("tonumber", [value]) => Val::Number(value.number()?),
        ("sensitive", [value]) => redact(value),
        ("jsonencode", [value]) if value.is_known() => Val::Text(value.json()?.to_string()),
        ("keys", [Val::Map(map)]) => Val::List(map.keys().cloned().map(Val::Text).collect()),
        ("values", [Val::Map(map)]) => Val::List(map.values().cloned().collect()),
        ("contains", [list, value]) if value.is_known() => {
            Val::Bool(known_elements(list)?.contains(value))
        }
        ("distinct", [list]) => Val::List(Val::set(known_elements(list)?).elements().0),
        ("compact", [list]) => {
            let is_not_empty = |element: &Val| element.text().is_some_and(|text| !text.is_empty());
            Val::List(known_elements(list)?.into_iter().filter(is_not_empty).collect())
        }
        ("element", [Val::List(elements), index]) if index.number()? >= 0.0 => {
            elements.get((index.number()? as usize).checked_rem(elements.len())?)?.clone()
        }
        ("one", [Val::List(elements) | Val::Set(elements)]) if elements.len() <= 1 => {
            elements.first().cloned().unwrap_or(Val::Null)
        }
        ("range", [limit]) if (0.0..=MAX_RANGE).contains(&limit.number()?) => Val::List(
            (0..limit.number()?.ceil() as u32).map(|index| Val::Number(index.into())).collect(),
        ),
        ("lower", [text]) => Val::Text(text.text()?.to_lowercase()),
        ("upper", [text]) => Val::Text(text.text()?.to_uppercase()),
        ("join", [_, Val::List(parts)]) if parts.contains(&Val::Error) => Val::Error,
        ("join", [separator, list @ Val::List(_)]) => {
            Val::Text(texts(list)?.join(&separator.text()?))
        }
        ("split", [Val::Text(separator), Val::Text(text)]) if !separator.is_empty() => {
            Val::List(text.split(separator).map(|part| Val::Text(part.into())).collect())
        }
        _ => return None,
    })
}

/// Replaces each scalar in a sensitive value with [`Val::Present`], so that only the value's shape
/// is known.
pub fn redact(value: &Val) -> Val {
    match value {
        Val::Bool(_) | Val::Number(_) | Val::Text(_) => Val::Present,
        Val::List(elements) => Val::List(elements.iter().map(redact).collect()),
        Val::Set(elements) => Val::Set(elements.iter().map(redact).collect()),
        Val::Map(map) => {
            Val::Map(map.iter().map(|(key, element)| (key.clone(), redact(element))).collect())
        }
        Val::Partial(known) => redact(known).partial_if(true),
        other => other.clone(),
    }
}

/// The elements of a list or set, if they are all fully known.
fn known_elements(list: &Val) -> Option<Vec<Val>> {
    matches!(list, Val::List(_) | Val::Set(_))
        .then(|| list.elements().0)
        .filter(|_| list.is_known())
}

fn texts(list: &Val) -> Option<Vec<String>> {
    known_elements(list)?.iter().map(Val::text).collect()
}

fn merge(maps: &[Val]) -> Val {
    let mut merged = BTreeMap::new();
    let mut partial = false;
    for map in maps.iter().filter(|map| **map != Val::Null) {
        let (entries, more) = map.entries();
        if more {
            // The unknown entries of this map could override any earlier value.
            merged.values_mut().for_each(|value| *value = Val::Unknown);
            partial = true;
        }
        merged.extend(entries.into_iter().filter_map(|(key, value)| Some((key.text()?, value))));
    }
    Val::Map(merged).partial_if(partial)
}

/// Concatenates lists, each given as its known elements and whether it may have more.
pub fn join_lists(lists: impl Iterator<Item = (Vec<Val>, bool)>) -> Val {
    let (lists, more): (Vec<_>, Vec<_>) = lists.unzip();
    Val::List(lists.concat()).partial_if(more.contains(&true))
}

fn flatten(list: &Val) -> Val {
    let (elements, more) = list.elements();
    let flat = elements.into_iter().map(|element| match element {
        Val::Null | Val::Bool(_) | Val::Number(_) | Val::Text(_) | Val::Map(_) => {
            (vec![element], false)
        }
        Val::Partial(ref known) if matches!(**known, Val::Map(_)) => (vec![element], false),
        nested => flatten(&nested).elements(),
    });
    join_lists(flat.chain([(Vec::new(), more)]))
}
