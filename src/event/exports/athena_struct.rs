//! Reads a struct as Athena prints it: `{type=IAMUser, username=alice, sessioncontext=null}`.

use serde_json::{Map, Value};

/// `userIdentity` has nothing that driftwire reads below this depth.
const MAX_DEPTH: usize = 4;

/// Converts a struct to a JSON object of strings. Returns `None` if the text is not a struct.
///
/// Athena quotes nothing. The split is still certain for an identity, because IAM's names may have
/// commas and equals signs but no spaces.
pub fn struct_to_json(text: &str) -> Option<String> {
    let first_name = text.strip_prefix('{')?.split_once('=')?.0;
    let is_struct = first_name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_struct.then(|| value(text, 0).to_string())
}

fn value(text: &str, depth: usize) -> Value {
    match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(inside) if depth < MAX_DEPTH => {
            let fields = fields(inside).into_iter().filter_map(|field| field.split_once('='));
            let fields = fields.map(|(name, text)| (name.to_owned(), value(text, depth + 1)));
            fields.collect::<Map<_, _>>().into()
        }
        _ if text == "null" => Value::Null,
        _ => text.into(),
    }
}

/// Splits at each `, ` that is not inside an inner struct.
fn fields(text: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 && text[at..].starts_with(", ") => {
                fields.push(&text[start..at]);
                start = at + 2;
            }
            _ => {}
        }
    }
    fields.push(&text[start..]);
    fields
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_may_have_commas_and_equals_signs() {
        let text = "{arn=role/a,b=c, invokedby=AWS Internal, inner={a=null, b={}}, username=null}";
        let expected = json!({"arn": "role/a,b=c", "invokedby": "AWS Internal",
                              "inner": {"a": null, "b": {}}, "username": null});
        assert_eq!(struct_to_json(text), Some(expected.to_string()));
        assert_eq!(struct_to_json(r#"{"arn": "role/a=b"}"#), None);
    }
}
