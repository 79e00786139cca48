//! Patterns as Go reads them.

use regorus::Value;

use super::builtins::{Answer, native};
use super::text;
use crate::policy::Fault;

/// Calls a built-in whose operand at `position` is a pattern. One that does not compile here may
/// well compile in OPA, so it is an error and not just undefined.
pub fn call(name: &str, arguments: &[Value], position: usize) -> Answer {
    let Some(given) = text(&arguments[position]) else { return Ok(None) };
    let mut arguments = arguments.to_vec();
    arguments[position] = ascii(given).into();
    let is_valid =
        || native("regex.is_valid", &arguments[position..=position]) == Some(true.into());
    match native(name, &arguments) {
        None if !is_valid() => {
            Err(Fault::new(format!("`{name}` cannot compile the pattern {given}")))
        }
        answer => Ok(answer),
    }
}

/// In Go `\d` and the like are ASCII, which also needs none of Unicode's tables.
fn ascii(pattern: &str) -> String {
    let (mut spelt, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('\\') {
        let mut after = after.chars();
        spelt += before;
        spelt += &match after.next() {
            Some('d') => "[0-9]".into(),
            Some('D') => "[^0-9]".into(),
            Some('w') => "[0-9A-Za-z_]".into(),
            Some('W') => "[^0-9A-Za-z_]".into(),
            Some('s') => r"[\t\n\f\r ]".into(),
            Some('S') => r"[^\t\n\f\r ]".into(),
            Some(edge @ ('b' | 'B')) => format!(r"(?-u:\{edge})"),
            // Rust takes these two, escaped, for the edges of a word.
            Some(literal @ ('<' | '>')) => literal.into(),
            other => ['\\'].into_iter().chain(other).collect::<String>(),
        };
        rest = after.as_str();
    }
    spelt + rest
}
