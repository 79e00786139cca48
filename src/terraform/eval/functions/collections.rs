//! The functions on maps, objects and sets, and those that take any collection.

use std::collections::BTreeMap;

use crate::terraform::eval::convert::{convert, convert_alike, set};
use crate::terraform::eval::operators::truth;
use crate::terraform::eval::{Data, Iteration, Marks, NoResult, Others, Outcome, Type, Value};

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Value> {
    match (name, arguments) {
        ("length", [value]) => length(value),
        ("merge", maps) => merge(maps),
        ("lookup", [map, key]) => lookup(map, key, None),
        ("lookup", [map, key, default]) => lookup(map, key, Some(default)),
        ("keys", [map]) => {
            let keys = map.to_entries()?.keys().map(Value::string).collect();
            Ok(sequence_from(map, Type::String, keys))
        }
        ("values", [map]) => {
            let element = if let Type::Map(element) = &map.kind { element } else { &Type::Unknown };
            Ok(sequence_from(map, element.clone(), map.to_entries()?.values().cloned().collect()))
        }
        ("zipmap", [keys, values]) => zipmap(keys, values),
        ("coalesce", [_, ..]) => coalesce(arguments),
        ("contains", [collection, wanted]) => contains(collection, wanted),
        ("one", [collection]) => match (collection.to_items()?, &collection.kind) {
            ([], Type::List(element) | Type::Set(element)) => Ok(Value::null(Type::clone(element))),
            ([], Type::Tuple(_)) => Ok(Value::null(Type::Any)),
            ([], _) => Ok(Value::null(Type::Unknown)),
            ([only], _) => Ok(only.clone()),
            _ => Err(NoResult::Fails),
        },
        ("setunion" | "setintersection", [_, ..]) | ("setsubtract", [_, _]) => {
            combine_sets(name, arguments)
        }
        ("setproduct", [_, _, ..]) => setproduct(arguments),
        _ => Err(NoResult::Unknown),
    }
}

fn length(value: &Value) -> Outcome<Value> {
    Ok(Value::count(match &value.data {
        // Terraform counts what a reader sees as one character, and `\r\n` is one.
        Data::Scalar(text) if value.kind == Type::String => text
            .len()
            .checked_sub(text.matches("\r\n").count())
            .filter(|_| text.is_ascii())
            .ok_or(NoResult::Unknown)?,
        Data::Scalar(_) if value.kind == Type::Unknown => return Err(NoResult::Unknown),
        Data::Entries(..) => value.to_entries()?.len(),
        Data::Null if matches!(value.kind, Type::Tuple(_) | Type::Object(_)) => {
            return Err(NoResult::Unknown);
        }
        _ => value.to_items()?.len(),
    }))
}

/// The keys or values of a map are a list, and those of an object are a tuple.
fn sequence_from(source: &Value, element: Type, items: Vec<Value>) -> Value {
    match source.kind {
        Type::Map(_) => Value::list(element, items),
        Type::Object(_) => Value::tuple(items),
        _ => Value::tuple(items).with_kind(Type::Unknown),
    }
}

/// The result is a map if all the arguments are maps of one type, and otherwise an object.
fn merge(maps: &[Value]) -> Outcome<Value> {
    let mut merged = BTreeMap::<_, Value>::new();
    let mut unnamed = None;
    for map in maps {
        let is_map_or_null =
            matches!(map.kind, Type::Map(_) | Type::Object(_) | Type::Any | Type::Unknown);
        match &map.data {
            Data::Null if is_map_or_null => continue,
            Data::Null => return Err(NoResult::Unknown),
            // Terraform overlooks an empty list that follows a plain null.
            Data::Items(..) => return Err(NoResult::Unknown),
            _ => {}
        }
        let Iteration { known, other } = map.iterate()?;
        if let Some((_, other)) = other {
            // The unknown entries of this map could override any earlier one.
            for earlier in merged.values_mut() {
                *earlier = earlier.clone().either(other.clone());
            }
            unnamed = unnamed.into_iter().chain([other]).reduce(Value::either);
        }
        merged.extend(
            known.into_iter().filter_map(|(key, value)| Some((key.as_str()?.into(), value))),
        );
    }
    let object = Value::object(merged, Others::from_example(unnamed));
    let is_object = |map: &Value| matches!(map.kind, Type::Object(_) | Type::Any);
    Ok(match maps {
        // Terraform can give null or an error when every argument is null.
        [_, ..] if maps.iter().all(Value::is_null) => return Err(NoResult::Unknown),
        _ if maps.is_empty() || maps.iter().any(is_object) => object,
        _ if !maps.iter().all(Value::has_known_type) => object.with_kind(Type::Unknown),
        [first, ..] if maps.iter().all(|map| map.kind == first.kind) => {
            object.with_kind(first.kind.clone())
        }
        _ => object,
    })
}

/// A map's default is converted to the type of its elements, and an object's is not.
fn lookup(map: &Value, key: &Value, default: Option<&Value>) -> Outcome<Value> {
    let default = default.map(|default| match &map.kind {
        Type::Map(element) => convert(default, element),
        Type::Object(_) => Ok(default.clone()),
        _ => convert(default, &Type::Unknown),
    });
    let default = default.transpose()?;
    let is_map = matches!(map.data, Data::Entries(..) | Data::Unknown { .. });
    if !is_map || key.to_text() == Err(NoResult::Fails) {
        return Err(NoResult::Fails);
    }
    match map.get(key) {
        Err(NoResult::Fails) => default.ok_or(NoResult::Fails),
        Err(NoResult::Unknown) => Ok(default.into_iter().fold(map.get_unknown(key), Value::either)),
        found => found,
    }
}

fn zipmap(keys: &Value, values: &Value) -> Outcome<Value> {
    let keys = convert(keys, &Type::list(Type::String))?;
    let names = keys.to_items()?;
    let items = values.to_items()?;
    if names.len() != items.len() || matches!(values.kind, Type::Set(_)) {
        return Err(NoResult::Fails);
    }
    let entry = |(name, item): (&Value, &Value)| Ok((name.to_text()?.to_owned(), item.clone()));
    let entries = names.iter().zip(items).map(entry).collect::<Outcome<_>>()?;
    let object = Value::object(entries, Others::Nothing).marked(keys.all_marks());
    Ok(match &values.kind {
        Type::List(element) => object.with_kind(Type::Map(element.clone())),
        Type::Tuple(_) => object,
        _ => object.with_kind(Type::Unknown),
    })
}

/// The first argument that is neither null nor an empty string, after all are converted to one
/// type. It has the marks of the arguments up to that one.
fn coalesce(arguments: &[Value]) -> Outcome<Value> {
    let (kind, converted) = convert_alike(arguments)?;
    let is_given = |value: &Value| !value.is_null() && value.as_str() != Some("");
    let position = converted.iter().position(is_given).ok_or(NoResult::Fails)?;
    Ok(match &converted[position].data {
        Data::Unknown { .. } => Value::present(kind).marked(Marks::within(arguments)),
        _ => converted[position].clone().marked(Marks::within(&arguments[..position])),
    })
}

fn contains(collection: &Value, wanted: &Value) -> Outcome<Value> {
    let Data::Items(items, others) = &collection.data else {
        return collection.to_items().and(Err(NoResult::Unknown));
    };
    if wanted.is_null() {
        return Err(NoResult::Unknown);
    }
    let results: Vec<_> = items.iter().map(|item| item.equals(wanted)).collect();
    let is_found = results.contains(&Some(true));
    let is_known = is_found || !others.may_exist() && !results.contains(&None);
    Ok(truth(is_known.then_some(is_found)))
}

fn combine_sets(name: &str, arguments: &[Value]) -> Outcome<Value> {
    let to_set = |argument: &Value| match argument.to_items() {
        Ok(_) if argument.is_exact() => convert(argument, &Type::Set(Type::Any.into())),
        other => other.and(Err(NoResult::Unknown)),
    };
    let sets: Vec<_> = arguments.iter().map(to_set).collect::<Outcome<_>>()?;
    let (Type::Set(element), sets) = convert_alike(&sets)? else { return Err(NoResult::Unknown) };
    let sets: Vec<_> = sets.iter().map(Value::to_items).collect::<Outcome<_>>()?;
    let has =
        |set: &[Value], item: &Value| set.iter().any(|other| other.equals(item) == Some(true));
    let is_kept = |item: &&Value| match name {
        "setintersection" => sets.iter().all(|set| has(set, item)),
        _ => !has(sets[1], item),
    };
    let items = match name {
        "setunion" => sets.concat(),
        _ if sets.iter().map(|set| set.len()).product::<usize>() > 1 << 24 => {
            return Err(NoResult::Unknown);
        }
        _ => sets[0].iter().filter(is_kept).cloned().collect(),
    };
    // An element with a null of no type in it may not count as equal to itself.
    if element.contains(&Type::Any) && !items.is_empty() || element.contains(&Type::Unknown) {
        return Err(NoResult::Unknown);
    }
    Ok(set(Type::clone(&element), items, Others::Nothing))
}

/// Every combination of one element from each argument. The result is a set if any argument is.
fn setproduct(arguments: &[Value]) -> Outcome<Value> {
    let mut kinds = Vec::new();
    let mut combinations = vec![Vec::new()];
    for argument in arguments {
        let list = convert(argument, &Type::list(Type::Any))?;
        let items = list.to_items()?;
        let Type::List(element) = &list.kind else { return Err(NoResult::Unknown) };
        if argument.kind == Type::Unknown || combinations.len() * items.len() > 1 << 16 {
            return Err(NoResult::Unknown);
        }
        kinds.push(Type::clone(element));
        let extended = |start: &Vec<Value>| {
            items
                .iter()
                .map(|item| [start, std::slice::from_ref(item)].concat())
                .collect::<Vec<_>>()
        };
        combinations = combinations.iter().flat_map(extended).collect();
    }
    let element = Type::Tuple(kinds.into());
    let items = combinations.into_iter().map(Value::tuple).collect();
    let has_set = arguments.iter().any(|argument| matches!(argument.kind, Type::Set(_)));
    let product =
        if has_set { set(element, items, Others::Nothing) } else { Value::list(element, items) };
    Ok(product.marked(Marks::within(arguments)))
}
