//! Converts a value to a type, as Terraform does for a variable, a conditional's result or a
//! function's argument.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::access::{NoResult, Outcome};
use super::types::{Type, unify};
use super::value::{Data, Marks, Others, Value};

/// Converts `value` to the type `to`. An attribute that an object lacks is an error, so a
/// variable's optional attributes must be filled in first.
pub fn convert(value: &Value, to: &Type) -> Outcome<Value> {
    let converted = match (&value.data, to) {
        (_, Type::Any) => return Ok(value.clone()),
        (_, Type::Unknown) => return Ok(forget_type(value)),
        _ if value.kind == *to => return Ok(value.clone()),
        (Data::Null, _) if value.kind == Type::Any => Value::null(to.clone()),
        (Data::Null | Data::Unknown { .. }, _) => {
            // Terraform also refuses some nulls because of their types.
            let kind = to.with_any_unknown();
            let fits = !value.is_null() || value.kind == Type::Unknown || is_alike(&value.kind, to);
            fits.then(|| value.with_kind(kind)).ok_or(NoResult::Unknown)?
        }
        (_, Type::String) => Value::string(value.to_text()?),
        (_, Type::Number) => Value::number(Some(value.to_number()?)),
        (_, Type::Bool) => Value::bool(value.to_bool()?),
        (Data::Items(items, others), Type::List(element) | Type::Set(element)) => {
            let (element, items, others) = convert_elements(value, items.iter(), others, element)?;
            match to {
                Type::Set(_) => set(element, items, others),
                _ => Value::new(Type::list(element), Data::Items(items.into(), others)),
            }
        }
        (Data::Entries(entries, others), Type::Map(element)) => {
            let (element, values, others) =
                convert_elements(value, entries.values(), others, element)?;
            let entries: BTreeMap<_, _> = entries.keys().cloned().zip(values).collect();
            Value::new(Type::Map(element.into()), Data::Entries(entries.into(), others))
        }
        (Data::Items(..), Type::Tuple(kinds)) => {
            let items = value.to_items()?;
            if items.len() != kinds.len() || matches!(value.kind, Type::List(_) | Type::Set(_)) {
                return Err(NoResult::Fails);
            }
            let converted = items.iter().zip(kinds.iter()).map(|(item, kind)| convert(item, kind));
            Value::tuple(converted.collect::<Outcome<_>>()?)
        }
        (Data::Entries(..), Type::Object(kinds)) => {
            let attribute = |(name, kind): (&String, &Type)| {
                let key = Value::string(name);
                let given = match value.get(&key) {
                    Err(NoResult::Unknown) => value.get_unknown(&key),
                    found => found?,
                };
                Ok((name.clone(), convert(&given, kind)?))
            };
            Value::object(kinds.iter().map(attribute).collect::<Outcome<_>>()?, Others::Nothing)
        }
        _ => return Err(NoResult::Fails),
    };
    Ok(converted.marked(value.marks))
}

/// Converts values to the one type that suits them all, and returns that type too.
pub fn convert_alike(values: &[Value]) -> Outcome<(Type, Vec<Value>)> {
    let kinds: Vec<_> = values.iter().map(|value| &value.kind).collect();
    let kind = unify(&kinds).ok_or(NoResult::Unknown)?;
    let converted = values.iter().map(|value| convert(value, &kind)).collect::<Outcome<_>>();
    Ok((kind, converted.map_err(|_| NoResult::Unknown)?))
}

/// Whether a null of one type can certainly be converted to the other.
fn is_alike(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        _ if from.is_primitive() && to.is_primitive() => [from, to].contains(&&Type::String),
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => **to == Type::Any || is_alike(from, to),
        _ => unify(&[from, to]).as_ref() == Some(to),
    }
}

/// Converts a collection's elements. Where their type has `any` in it, they are then converted to
/// one type: `{ a = "x", b = true }` as a `map(any)` has `b = "true"`.
fn convert_elements<'a>(
    collection: &Value,
    elements: impl Iterator<Item = &'a Value>,
    others: &Others,
    to: &Type,
) -> Outcome<(Type, Vec<Value>, Others)> {
    let mut converted: Vec<_> =
        elements.map(|element| convert(element, to)).collect::<Outcome<_>>()?;
    let own = collection.kind.element();
    // Even with no elements, Terraform refuses a list of tuples as a list of strings.
    let may_be_refused = |own: &Type| ![own, to].contains(&&Type::Any) && !is_alike(own, to);
    if converted.is_empty() && own.is_some_and(may_be_refused) {
        return Err(NoResult::Unknown);
    }
    // There may be no others, so it is no error if they cannot be converted.
    converted.extend(others.example().map(|other| {
        let unknown = Value::unknown(to.with_any_unknown()).marked(other.all_marks());
        convert(&other, to).unwrap_or(unknown)
    }));
    let mut kind = to.clone();
    if to.contains(&Type::Any) {
        kind = match (own, &collection.kind) {
            (Some(own), _) if *to == Type::Any => own.clone(),
            (_, Type::Tuple(_) | Type::Object(_)) if converted.is_empty() => kind,
            _ if converted.is_empty() || others.may_exist() => to.with_any_unknown(),
            _ => unify_elements(&converted)?,
        };
        let again = converted.iter().map(|element| convert(element, &kind));
        converted = again.collect::<Outcome<_>>().map_err(|_| NoResult::Unknown)?;
    }
    let other = others.may_exist().then(|| converted.pop()).flatten();
    Ok((kind, converted, Others::from_example(other)))
}

fn unify_elements(elements: &[Value]) -> Outcome<Type> {
    let kinds: Vec<_> = elements.iter().map(|element| &element.kind).collect();
    unify(&kinds).ok_or(NoResult::Unknown)
}

/// What is still known of a value after Terraform has converted it to some type that is not known.
/// A string stays a string, a number may have become one, and a tuple may have become a set.
fn forget_type(value: &Value) -> Value {
    let others = |others: &Others| match others {
        Others::Like(other) => Others::Like(forget_type(other).into()),
        same => same.clone(),
    };
    let data = match &value.data {
        _ if value.kind == Type::String => return value.clone(),
        Data::Items(items, more) => {
            let items: Vec<_> = items.iter().map(forget_type).collect();
            let is_ascending = |pair: &[Value]| {
                pair.iter().all(|item| item.kind == Type::String && item.is_known())
                    && pair[0].as_str() < pair[1].as_str()
            };
            // A list stays a list, and a set of strings or a list made from it has the same order.
            let keeps_order =
                matches!(value.kind, Type::List(_)) || items.windows(2).all(is_ascending);
            let more = match more {
                Others::Nothing if !keeps_order => {
                    return unordered(Type::Unknown, items).marked(value.marks);
                }
                more => others(more),
            };
            Data::Items(items.into(), more)
        }
        Data::Entries(entries, more) => {
            let entries = entries.iter().map(|(key, value)| (key.clone(), forget_type(value)));
            Data::Entries(entries.collect::<BTreeMap<_, _>>().into(), others(more))
        }
        same => same.clone(),
    };
    Value::new(Type::Unknown, data).marked(value.marks)
}

/// A collection of these elements, whose order and number are not known.
fn unordered(kind: Type, items: Vec<Value>) -> Value {
    let any = items.iter().cloned().reduce(Value::either);
    Value::new(kind, Data::Items(items.into(), Others::from_example(any)))
}

/// Makes a set of values that have the type `element`, without duplicates and in Terraform's order.
pub fn set(element: Type, items: Vec<Value>, others: Others) -> Value {
    // Whether two elements are duplicates depends on all of their contents.
    let marks = Marks::within(&items);
    let kind = Type::Set(element.into());
    let (mut sortable, unknown): (Vec<_>, Vec<_>) = items
        .into_iter()
        .map(|item| (sort_key(&item).filter(|_| item.is_exact()), item))
        .partition(|(key, _)| key.is_some());
    sortable.sort_by(|(left_key, left), (right_key, right)| {
        match (left.as_str(), right.as_str()) {
            _ if left.is_null() || right.is_null() => left.is_null().cmp(&right.is_null()),
            _ if left.kind == Type::Number => left
                .to_number()
                .ok()
                .partial_cmp(&right.to_number().ok())
                .unwrap_or(Ordering::Equal),
            (Some(left), Some(right)) => left.cmp(right),
            _ => left_key.cmp(right_key),
        }
    });
    sortable.dedup_by(|(left, _), (right, _)| left == right);
    let is_ordered = unknown.is_empty() || sortable.len() + unknown.len() == 1;
    let items: Vec<_> = sortable.into_iter().chain(unknown).map(|(_, item)| item).collect();
    if is_ordered || others.may_exist() {
        Value::new(kind, Data::Items(items.into(), others)).marked(marks)
    } else {
        unordered(kind, items).marked(marks)
    }
}

/// The text by which Terraform sorts a set of objects or collections. Returns `None` where its
/// spelling of a string or a number might differ from this one.
fn sort_key(value: &Value) -> Option<String> {
    let element = |value: &Value| match (value.as_str(), &value.kind) {
        (Some(text), Type::String) => quoted(text),
        (Some(text), Type::Bool) => Some(text[..1].to_uppercase()),
        (Some(text), _) => (text.len() < 10 && !text.contains("0.000")).then(|| text.into()),
        (None, _) => sort_key(value),
    };
    let joined = |values: &mut dyn Iterator<Item = &Value>| {
        values.map(|value| Some(element(value)? + ";")).collect::<Option<String>>()
    };
    Some(match (&value.data, &value.kind) {
        (Data::Null, _) => "~".into(),
        (Data::Scalar(text), _) => format!("={text}"),
        (Data::Items(items, _), Type::Tuple(_)) => format!("<{}>", joined(&mut items.iter())?),
        (Data::Items(items, _), _) => format!("[{}]", joined(&mut items.iter())?),
        (Data::Entries(entries, _), Type::Object(_)) => {
            format!("<{}>", joined(&mut entries.values())?)
        }
        (Data::Entries(entries, _), _) => {
            let entry =
                |(key, value): (&String, _)| Some(format!("{}:{};", quoted(key)?, element(value)?));
            format!("{{{}}}", entries.iter().map(entry).collect::<Option<String>>()?)
        }
        (Data::Unknown { .. }, _) => return None,
    })
}

fn quoted(text: &str) -> Option<String> {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')).then(|| format!("{text:?}"))
}
