//! Writes the new value of one argument of a resource: a scalar, a map of tags or a list.

use super::{Action, Step, Target};
use crate::catalog::schema;
use crate::model::{ArgumentPath, PropertyValue, Value};
use crate::terraform::address::quote;
use crate::terraform::write::{self, Argument, argument};

/// Sets the argument at `path` to a boolean, a number or a string, as the provider's schema
/// requires.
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

/// Sets an argument that the provider has read. Terraform converts a number or a boolean to a string
/// where it needs one.
pub fn value_of_unknown_type(target: &Target, path: &str, value: &Value) -> Option<Step> {
    let text = value.text().filter(|text| !text.is_empty() && !ArgumentPath::is_summary(text))?;
    let is_bare = text.parse::<bool>().is_ok()
        || text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    Some(set(target, path, if is_bare { text.into() } else { document(text) }))
}

/// Adds, changes or removes one tag in the map at `path`.
pub fn tag(target: &Target, path: &str, key: &str, actual: &PropertyValue) -> Option<Step> {
    let new = match actual {
        PropertyValue::Present { value, .. } => Some((write::key(key), quote(value.text()?))),
        _ => None,
    };
    let has_key = |(name, _): &Argument| *name == key || *name == quote(key);
    let written = target.written(path);
    let expression = if let Some(mut tags) = written.and_then(|written| written.elements.clone()) {
        match tags.iter().position(has_key) {
            Some(position) => drop(tags.splice(position..=position, new)),
            None => tags.push(new?),
        }
        write::object(&tags)
    } else if target.code.is_none() {
        let instruction = format!("In {}, add this to {path}.", target.address);
        return Some(target.step(Action::Edit, path, instruction, write::lines(&[new?])));
    } else if let Some(written) = written {
        // The tags are an expression, such as `local.tags`.
        format!("merge({}, {})", written.expression.as_ref()?, write::object(&[new?]))
    } else {
        write::object(&[new?])
    };
    // An Auto Scaling group's tags are blocks, which cannot be written as a map.
    (schema::shape(target.address.kind()?, path) != Some("set") && path != "tag")
        .then(|| set(target, path, expression))
}

/// Adds an element to the list at `path`. `new` is an HCL expression.
pub fn element(target: &Target, path: &str, new: String) -> Step {
    let written = target.written(path).map(|written| (&written.elements, &written.expression));
    let expression = match written {
        Some((Some(elements), _)) => {
            let old = elements.iter().map(|(_, element)| element.clone());
            write::list(&old.chain([new]).collect::<Vec<_>>())
        }
        Some((None, Some(old))) => format!("setunion({old}, {})", write::list(&[new])),
        _ => {
            let instruction =
                format!("In {}{}, add {new} to {path}.", target.address, target.place(path));
            return target.step(Action::Edit, path, instruction.replace('\n', " "), String::new());
        }
    };
    set(target, path, expression)
}

/// Writes a string as HCL. A JSON object becomes `jsonencode({...})`, which is easier to read and
/// edit.
pub fn document(text: &str) -> String {
    match serde_json::from_str(text) {
        Ok(json @ serde_json::Value::Object(_)) => format!("jsonencode({})", write::literal(&json)),
        _ => quote(text),
    }
}

/// Sets the argument at `path`, wrapped in any enclosing blocks that the code does not have yet.
/// For `metadata_options.http_tokens`, that may be a new `metadata_options` block.
pub fn set(target: &Target, path: &str, expression: String) -> Step {
    let (mut outer, name) = path.rsplit_once('.').unwrap_or(("", path));
    let mut hcl = write::lines(&[argument(name, expression)]);
    while !outer.is_empty() && target.written(outer).is_none() {
        let (rest, block) = outer.rsplit_once('.').unwrap_or(("", outer));
        hcl = write::block(block, &[argument("", hcl)]);
        outer = rest;
    }
    let (action, verb) = match target.written(path) {
        Some(_) => (Action::Replace, format!("replace {name} with this")),
        None if target.code.is_none() => (Action::Replace, "set this".into()),
        None if outer.is_empty() => (Action::Insert, "add this".into()),
        None => (Action::Insert, format!("add this to {outer}")),
    };
    target.step(action, path, format!("In {}{}, {verb}.", target.address, target.place(path)), hcl)
}
