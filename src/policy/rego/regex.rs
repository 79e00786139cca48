//! Makes the `regex` built-ins read a pattern as Go, and so OPA, does.

use regorus::Value;

use super::as_text;
use super::builtins::{BuiltinResult, call_regorus};
use crate::policy::PolicyError;

/// Calls a built-in whose argument at `position` is a pattern. A pattern that does not compile here
/// might compile in OPA, so it is an error and not just undefined.
pub fn call(name: &str, arguments: &[Value], position: usize) -> BuiltinResult {
    let Some(pattern) = as_text(&arguments[position]) else { return Ok(None) };
    let mut arguments = arguments.to_vec();
    arguments[position] = from_go_syntax(pattern).into();
    let is_valid =
        || call_regorus("regex.is_valid", &arguments[position..=position]) == Some(true.into());
    match call_regorus(name, &arguments) {
        None if !is_valid() => {
            Err(PolicyError::new(format!("`{name}` cannot compile the pattern {pattern}")))
        }
        answer => Ok(answer),
    }
}

/// Translates a Go pattern for Rust's regex crate. In Go, `\d`, `\w`, `\s` and `\b` are ASCII only.
/// Spelling that out also avoids the need for Unicode tables.
fn from_go_syntax(pattern: &str) -> String {
    let mut translated = String::new();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('\\') {
        let mut after = after.chars();
        translated += before;
        translated += &match after.next() {
            Some('d') => "[0-9]".into(),
            Some('D') => "[^0-9]".into(),
            Some('w') => "[0-9A-Za-z_]".into(),
            Some('W') => "[^0-9A-Za-z_]".into(),
            Some('s') => r"[\t\n\f\r ]".into(),
            Some('S') => r"[^\t\n\f\r ]".into(),
            Some(boundary @ ('b' | 'B')) => format!(r"(?-u:\{boundary})"),
            // In Go `\<` and `\>` are literals. In Rust they are word boundaries.
            Some(literal @ ('<' | '>')) => literal.into(),
            other => ['\\'].into_iter().chain(other).collect::<String>(),
        };
        rest = after.as_str();
    }
    translated + rest
}
