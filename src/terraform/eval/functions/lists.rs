//! The functions on lists and tuples.

use crate::terraform::eval::convert::{convert, convert_alike};
use crate::terraform::eval::operators::truth;
use crate::terraform::eval::{Data, Marks, NoResult, Others, Outcome, Type, Value};

/// `distinct` compares every pair of elements, so it leaves longer lists unknown.
const MAX_DISTINCT: usize = 2048;

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Value> {
    match (name, arguments) {
        ("concat", [_, ..]) => concat(arguments),
        ("flatten", [list]) if matches!(list.data, Data::Items(..)) => Ok(flatten(list)),
        ("coalescelist", [_, ..]) => coalescelist(arguments),
        ("compact", [list]) => compact(list),
        ("distinct", [list]) => distinct(&convert(list, &Type::list(Type::Any))?),
        ("element", [list, index]) => {
            let items = ordered(list)?;
            // Terraform 1.10 began to accept a negative index.
            let index = usize::try_from(index.to_whole()?).map_err(|_| NoResult::Unknown)?;
            Ok(items[index.checked_rem(items.len()).ok_or(NoResult::Fails)?].clone())
        }
        ("index", [list, wanted]) if !wanted.is_null() => {
            let mut results = ordered(list)?.iter().map(|item| item.equals(wanted)).enumerate();
            match results.find(|(_, equal)| *equal != Some(false)).ok_or(NoResult::Fails)? {
                (position, Some(_)) => Ok(Value::count(position)),
                (_, None) => Err(NoResult::Unknown),
            }
        }
        ("slice", [list, start, end]) => {
            let bound =
                |bound: &Value| usize::try_from(bound.to_whole()?).map_err(|_| NoResult::Fails);
            let items = ordered(list)?.get(bound(start)?..bound(end)?).ok_or(NoResult::Fails)?;
            Ok(like(list, items.to_vec()))
        }
        ("reverse", [list]) => Ok(like(list, list.to_items()?.iter().rev().cloned().collect())),
        ("sort", [list]) => {
            let list = convert(list, &Type::list(Type::String))?;
            let texts = list.to_items()?.iter().map(Value::to_text);
            let mut texts: Vec<_> = texts.collect::<Outcome<_>>()?;
            texts.sort();
            Ok(Value::strings(texts))
        }
        ("alltrue" | "anytrue", [list]) => {
            let flag = |item: &Value| if item.is_null() { Ok(false) } else { item.to_bool() };
            let list = convert(list, &Type::list(Type::Bool))?;
            let flags: Vec<_> = list.to_items()?.iter().map(flag).collect();
            let decisive = name == "anytrue";
            let is_settled = flags.contains(&Ok(decisive));
            let is_known = is_settled || flags.iter().all(Result::is_ok);
            Ok(truth(is_known.then_some(is_settled == decisive)))
        }
        _ => Err(NoResult::Unknown),
    }
}

/// The elements of a list or tuple. These functions refuse a set.
fn ordered(list: &Value) -> Outcome<&[Value]> {
    if matches!(list.kind, Type::Set(_)) { Err(NoResult::Fails) } else { list.to_items() }
}

/// These items as a tuple if `source` is one, and otherwise as a list.
fn like(source: &Value, items: Vec<Value>) -> Value {
    match &source.kind {
        Type::List(element) | Type::Set(element) => Value::list(Type::clone(element), items),
        Type::Tuple(_) => Value::tuple(items),
        _ => Value::tuple(items).with_kind(Type::Unknown),
    }
}

/// Joins sequences that may be partly unknown into a tuple.
fn join(lists: &[Value]) -> Value {
    let mut items = Vec::new();
    let mut others = Vec::new();
    for list in lists {
        match &list.data {
            Data::Items(known, more) => {
                items.extend(known.iter().cloned());
                others.extend(more.example());
            }
            _ => others.push(list.any_element().unwrap_or(Value::unknown(Type::Unknown))),
        }
    }
    let other = others.into_iter().reduce(Value::either);
    let marks = lists.iter().fold(Marks::default(), |marks, list| marks | list.marks);
    Value::partial_tuple(items, Others::from_example(other)).marked(marks)
}

/// Lists are converted to one type of list. If any argument is a tuple, nothing is converted.
fn concat(lists: &[Value]) -> Outcome<Value> {
    if lists.iter().any(|list| ordered(list).is_err_and(|cause| cause == NoResult::Fails)) {
        return Err(NoResult::Fails);
    } else if lists.iter().any(|list| matches!(list.kind, Type::Tuple(_))) {
        return Ok(join(lists));
    }
    let as_list = |list: &Value| match list.kind {
        Type::Unknown => list.with_kind(Type::list(Type::Unknown)),
        _ => list.clone(),
    };
    let (kind, converted) = convert_alike(&lists.iter().map(as_list).collect::<Vec<_>>())?;
    let is_list = lists.iter().all(|list| list.kind != Type::Unknown);
    Ok(join(&converted).with_kind(if is_list { kind } else { Type::Unknown }))
}

fn flatten(list: &Value) -> Value {
    let Data::Items(items, others) = &list.data else {
        let is_single = list.kind.is_primitive()
            || matches!(list.kind, Type::Map(_) | Type::Object(_))
            || matches!(list.data, Data::Scalar(_) | Data::Entries(..));
        // Versions of Terraform differ on a null, and an unknown value may be a list.
        let unknown = Value::partial_tuple(Vec::new(), Others::unknown_if(true)).marked(list.marks);
        return if is_single { Value::tuple(vec![list.clone()]) } else { unknown };
    };
    let mut parts: Vec<_> = items.iter().map(flatten).collect();
    let other = others.example().and_then(|other| flatten(&other).any_element());
    parts.extend(other.map(|other| Value::partial_tuple(Vec::new(), Others::Like(other.into()))));
    join(&parts).marked(list.marks)
}

fn coalescelist(lists: &[Value]) -> Outcome<Value> {
    let is_sequence = |list: &Value| {
        matches!(list.kind, Type::List(_) | Type::Tuple(_))
            || list.kind == Type::Unknown
                && matches!(list.data, Data::Items(..) | Data::Unknown { .. })
    };
    if !lists.iter().all(is_sequence) {
        return Err(NoResult::Unknown);
    }
    for list in lists.iter().filter(|list| !list.is_null()) {
        match &list.data {
            Data::Items(items, _) if !items.is_empty() => return Ok(list.clone()),
            _ => list.to_items()?,
        };
    }
    Err(NoResult::Fails)
}

/// Drops nulls and empty strings.
fn compact(list: &Value) -> Outcome<Value> {
    let list = convert(list, &Type::list(Type::String))?;
    let Data::Items(items, others) = &list.data else {
        return list.to_items().and(Err(NoResult::Unknown));
    };
    let kept = items.iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty()));
    let is_complete = !others.may_exist() && list.is_known();
    let others = if is_complete {
        Others::Nothing
    } else {
        Others::Like(Value::present(Type::String).into())
    };
    Ok(Value::new(list.kind.clone(), Data::Items(kept.cloned().collect(), others)))
}

fn distinct(list: &Value) -> Outcome<Value> {
    let items = list.to_items()?;
    if !list.is_exact() && items.len() > 1 || items.len() > MAX_DISTINCT {
        return Err(NoResult::Unknown);
    }
    let mut unique: Vec<Value> = Vec::new();
    for item in items {
        if !unique.iter().any(|earlier| earlier.equals(item) == Some(true)) {
            unique.push(item.clone());
        }
    }
    Ok(like(list, unique))
}
