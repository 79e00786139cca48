//! Converts the flat attributes of old states to nested values.
//!
//! Flat attributes look like `ingress.# = 1`, `ingress.2617.to_port = 22` and `tags.% = 1`, where
//! `#` is the length of a list or set, and `%` is the size of a map.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub type Flat = BTreeMap<String, String>;

/// A limit on recursion. No provider's schema nests anywhere near this deep.
const MAX_DEPTH: usize = 64;

/// The attributes under one prefix: the rest of each key, and its value.
type Entries<'a> = Vec<(&'a str, &'a str)>;

pub fn unflatten(flat: &Flat) -> Map<String, Value> {
    object(flat.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect(), 0)
}

fn object(entries: Entries, depth: usize) -> Map<String, Value> {
    let mut groups: BTreeMap<_, Entries> = BTreeMap::new();
    for (key, value) in entries {
        let (step, rest) = key.split_once('.').unwrap_or((key, ""));
        groups.entry(step).or_default().push((rest, value));
    }
    groups.into_iter().map(|(step, entries)| (step.into(), value(entries, depth + 1))).collect()
}

fn value(mut entries: Entries, depth: usize) -> Value {
    let count_position = entries.iter().position(|(key, _)| ["#", "%"].contains(key));
    let count_key = count_position.map(|position| entries.remove(position)).map(|(key, _)| key);
    let is_numbered = |(key, _): &(&str, &str)| {
        let step = key.split('.').next().unwrap_or_default().trim_start_matches('~');
        step.parse::<u64>().is_ok()
    };
    match (count_key, &entries[..]) {
        _ if depth > MAX_DEPTH => Value::Null,
        (None, [("", scalar)]) => (*scalar).into(),
        (None, _) => object(entries, depth).into(),
        (Some("#"), rest) if rest.iter().all(is_numbered) => {
            let mut elements: Vec<_> = object(entries, depth).into_iter().collect();
            elements.sort_by_key(|(index, _)| index.parse::<u64>().ok());
            elements.into_iter().map(|(_, element)| element).collect()
        }
        // This is a map, whose keys may contain dots. Before Terraform 0.7, maps used `#` too.
        _ => entries.into_iter().collect(),
    }
}

/// Applies [`guess_type`] to a block's attributes and nested blocks. Strings in maps and lists are
/// left as they are.
pub fn guess_types(block: &mut Value) {
    for (name, value) in block.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) => *value = guess_type(name, text),
            Value::Array(blocks) => blocks.iter_mut().for_each(guess_types),
            _ => {}
        }
    }
}

/// Guesses an attribute's type without the provider's schema. Text that parses as a number or a
/// boolean becomes one, unless the name suggests a string: `to_port` is a number, but `owner_id` is
/// not.
pub fn guess_type(name: &str, text: &str) -> Value {
    #[rustfmt::skip]
    const TEXTUAL: [&str; 12] = [
        "id", "name", "description", "protocol", "version", "value", "key", "owner", "account",
        "password", "prefix", "range",
    ];
    let is_textual = name.rsplit('_').next().is_some_and(|last| TEXTUAL.contains(&last));
    match (text.parse::<bool>(), text.parse::<i64>()) {
        (Ok(flag), _) if name != "value" => flag.into(),
        (_, Ok(number)) if !is_textual && number.to_string() == text => number.into(),
        _ => text.into(),
    }
}
