//! One argument of a resource, as it should now read.

use super::{Action, Step, Target};
use crate::catalog::schema;
use crate::model::{PropertyValue, Value};
use crate::terraform::address::quote;
use crate::terraform::write::{self, Argument, argument};

pub fn value(target: &Target, path: &str, value: &Value) -> Option<Step> {
    let text = value.text().filter(|text| !text.is_empty())?;
    let expression = match schema::shape(target.address.kind()?, path).unwrap_or("string") {
        "bool" => text.parse::<bool>().ok()?.to_string(),
        "number" => text.parse::<serde_json::Number>().ok()?.to_string(),
        "string" => document(text),
        // A block, a map or a list is compared as a summary, from which it cannot be rebuilt.
        _ => return None,
    };
    Some(set(target, path, expression))
}

pub fn tag(target: &Target, path: &str, key: &str, actual: &PropertyValue) -> Option<Step> {
    let new = match actual {
        PropertyValue::Present { value, .. } => Some((write::key(key), quote(value.text()?))),
        _ => None,
    };
    let is_it = |(name, _): &Argument| *name == key || *name == quote(key);
    let written = target.written(path);
    let expression = match (written.and_then(|it| it.elements.clone()), new) {
        (Some(mut tags), new) => {
            match (tags.iter().position(is_it), new) {
                (Some(at), new) => drop(tags.splice(at..=at, new)),
                (None, new) => tags.push(new?),
            }
            write::object(&tags)
        }
        (None, new) if target.code.is_none() => {
            let words = format!("In {}, add this to {path}.", target.address);
            return Some(target.step(Action::Edit, path, words, write::lines(&[new?])));
        }
        (None, new) => match written {
            Some(it) => format!("merge({}, {})", it.expression.as_ref()?, write::object(&[new?])),
            None => write::object(&[new?]),
        },
    };
    // An Auto Scaling group's tags are blocks.
    (schema::shape(target.address.kind()?, path) != Some("set") && path != "tag")
        .then(|| set(target, path, expression))
}

/// Adds an element to a list.
pub fn element(target: &Target, path: &str, new: String) -> Step {
    let expression = match target.written(path).map(|it| (&it.elements, &it.expression)) {
        Some((Some(elements), _)) => {
            write::list(&elements.iter().map(|it| it.1.clone()).chain([new]).collect::<Vec<_>>())
        }
        Some((None, Some(old))) => format!("setunion({old}, {})", write::list(&[new])),
        _ => {
            let words =
                format!("In {}{}, add {new} to {path}.", target.address, target.place(path));
            return target.step(Action::Edit, path, words.replace('\n', " "), String::new());
        }
    };
    set(target, path, expression)
}

/// JSON is easier to read and to edit as HCL.
pub fn document(text: &str) -> String {
    match serde_json::from_str(text) {
        Ok(json @ serde_json::Value::Object(_)) => format!("jsonencode({})", write::literal(&json)),
        _ => quote(text),
    }
}

/// The argument is wrapped in those of its blocks that the code lacks.
pub fn set(target: &Target, path: &str, expression: String) -> Step {
    let (mut outer, name) = path.rsplit_once('.').unwrap_or(("", path));
    let mut hcl = write::lines(&[argument(name, expression)]);
    while !outer.is_empty() && target.written(outer).is_none() {
        let (rest, block) = outer.rsplit_once('.').unwrap_or(("", outer));
        (outer, hcl) = (rest, write::block(block, &[argument("", hcl)]));
    }
    let (action, verb) = match target.written(path) {
        Some(_) => (Action::Replace, format!("replace {name} with this")),
        None if target.code.is_none() => (Action::Replace, "set this".into()),
        None if outer.is_empty() => (Action::Insert, "add this".into()),
        None => (Action::Insert, format!("add this to {outer}")),
    };
    target.step(action, path, format!("In {}{}, {verb}.", target.address, target.place(path)), hcl)
}
