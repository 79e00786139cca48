//! Decides whether two of a resource's values mean the same.

use serde_json::Value as Json;

use super::Shape;
use crate::model::{Policy, scalar};

/// Stands for a value that a plan does not know yet. No real value has a private-use character.
pub const UNKNOWN: &str = "\u{E000}unknown";

/// Whether the value is one that the provider uses for "not set". A read often turns null into one.
pub fn is_zero(json: &Json) -> bool {
    match json {
        Json::Null => true,
        Json::Bool(flag) => !flag,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(elements) => elements.is_empty(),
        Json::Object(entries) => entries.is_empty(),
    }
}

pub fn elements(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Whether two texts are equal, or are the same JSON document or policy in another spelling.
pub fn mean_the_same(left: &str, right: &str) -> bool {
    left == right || normal_text(left) == normal_text(right)
}

fn normal_text(text: &str) -> String {
    let document =
        text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str::<Json>(text).ok());
    let Some(document) = document.flatten() else { return text.into() };
    let policy = Policy::parse(&document).filter(|policy| !policy.statements.is_empty());
    policy.map_or_else(|| document.to_string(), |policy| policy.to_string())
}

/// A form in which values that mean the same are equal. It has no computed attributes, and null for
/// whatever is not set. A block or a map's key stays, however empty: `allow {}` says something.
pub fn normal(shape: &Shape, json: &Json) -> Json {
    match shape {
        Shape::Object(_) if json.is_object() => shape
            .arguments()
            .map(|(name, field)| (name, normal(&field.shape, &json[name])))
            .filter(|(_, value)| !value.is_null())
            .collect(),
        _ if is_zero(json) => Json::Null,
        Shape::List(inner) | Shape::Set(inner) if json.is_array() => {
            let mut all: Vec<_> =
                elements(json).iter().map(|element| normal(inner, element)).collect();
            if matches!(shape, Shape::Set(_)) {
                all.sort_by_cached_key(Json::to_string);
            }
            all.into()
        }
        Shape::Map(inner) if json.is_object() => {
            let entries = json.as_object().into_iter().flatten();
            let entries = entries.filter(|(_, value)| !value.is_null());
            let entries: Json = entries.map(|(key, value)| (key, normal(inner, value))).collect();
            if is_zero(&entries) { Json::Null } else { entries }
        }
        _ => normal_text(&scalar(json).unwrap_or_else(|| json.to_string())).into(),
    }
}

/// `live`, with null for each attribute that the state's own JSON, `raw`, does not have at all. One
/// that has a value in `upgraded` is not new: the provider has renamed it.
pub fn without_new_attributes(shape: &Shape, raw: &Json, upgraded: &Json, live: &Json) -> Json {
    match (shape, live) {
        (Shape::Object(fields), Json::Object(values)) if raw.is_object() => {
            let value = |(name, value): (&String, &Json)| {
                let value = match (fields.get(name), raw.get(name)) {
                    (Some(field), Some(raw)) => {
                        without_new_attributes(&field.shape, raw, &upgraded[name], value)
                    }
                    _ if !is_zero(&upgraded[name]) => value.clone(),
                    // Terraform before 0.12 left out whatever was empty, tags included.
                    _ if ["id", "tags", "tags_all"].contains(&name.as_str()) => value.clone(),
                    _ => Json::Null,
                };
                (name.clone(), value)
            };
            values.iter().map(value).collect()
        }
        // All the blocks of one type have the same attributes, so the first stands for the rest.
        (Shape::List(inner) | Shape::Set(inner), Json::Array(all)) => all
            .iter()
            .map(|element| without_new_attributes(inner, &raw[0], &upgraded[0], element))
            .collect(),
        _ => live.clone(),
    }
}

/// `planned`, with the value from `prior` wherever it has an unknown one.
pub fn without_unknowns(planned: &Json, prior: &Json) -> Json {
    match planned {
        Json::String(text) if text == UNKNOWN => prior.clone(),
        Json::Array(all) => all
            .iter()
            .enumerate()
            .map(|(position, element)| without_unknowns(element, &prior[position]))
            .collect(),
        Json::Object(entries) => entries
            .iter()
            .map(|(key, value)| (key.clone(), without_unknowns(value, &prior[key])))
            .collect(),
        known => known.clone(),
    }
}
