//! Implements `sprintf` as in Go, where a verb that does not fit its argument prints something like
//! `%!d(string=a)`. In regorus it fails, and a `deny` rule whose message fails denies nothing.

use regorus::Value;

use super::builtins::{BuiltinResult, call_regorus};
use super::{as_elements, as_text};
use crate::policy::PolicyError;

/// The greatest width that Go accepts.
const MAX_WIDTH: usize = 1_000_000;

pub fn sprintf(format: &Value, arguments: &Value) -> BuiltinResult {
    let Some(mut rest) = as_text(format) else { return Ok(None) };
    let Ok(operands) = arguments.as_array() else { return Ok(None) };
    let unsupported =
        || PolicyError::new(format!("`sprintf` does not support the format {format}"));
    let mut output = String::new();
    let mut unused = operands.iter();
    while let Some((before, after)) = rest.split_once('%') {
        output += before;
        let end =
            after.find(|character| !"+-# .0123456789".contains(character)).unwrap_or(after.len());
        let options = &after[..end];
        let mut after = after[end..].chars();
        output += &match after.next() {
            None => "%!(NOVERB)".into(),
            Some('%') => "%".into(),
            // Leave argument indexes and `*` widths to regorus.
            Some('[' | '*') => {
                let result = call_regorus("sprintf", &[format.clone(), arguments.clone()]);
                return result.map(Some).ok_or_else(unsupported);
            }
            Some(verb) => match unused.next() {
                Some(argument) => {
                    format_argument(options, verb, argument).ok_or_else(unsupported)?
                }
                None => format!("%!{verb}(MISSING)"),
            },
        };
        rest = after.as_str();
    }
    output += rest;
    let extra: Vec<_> = unused.map(with_type).collect::<Option<_>>().ok_or_else(unsupported)?;
    if !extra.is_empty() {
        output += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(Some(output.into()))
}

/// Formats one argument. `options` has the flags, width and precision: the `-8.2` of `%-8.2f`.
fn format_argument(options: &str, verb: char, argument: &Value) -> Option<String> {
    let sizes = options.trim_start_matches(['+', '-', '#', ' ', '0']);
    let has_flag = |flag| options[..options.len() - sizes.len()].contains(flag);
    let (width, precision) =
        sizes.split_once('.').map_or((sizes, None), |(width, precision)| (width, Some(precision)));
    let precision = precision.map(|digits| usize::from(digits.parse::<u8>().unwrap_or_default()));
    let width = width.parse().unwrap_or(0).min(MAX_WIDTH);

    let body = match (verb, go_type(argument)) {
        ('v', "string") if has_flag('#') => {
            regorus_sprintf("%q", &default_format(argument)?.into())?
        }
        ('s' | 'v', "string") => {
            default_format(argument)?.chars().take(precision.unwrap_or(usize::MAX)).collect()
        }
        ('q', "string") => regorus_sprintf("%q", argument)?,
        ('x', "string") => {
            default_format(argument)?.bytes().map(|byte| format!("{byte:02x}")).collect()
        }
        ('v', _) | ('d', "int") => default_format(argument)?,
        ('f', "float64") => format!("{:.*}", precision.unwrap_or(6), argument.as_f64().ok()?),
        ('T', kind) => kind.into(),
        ('b' | 'c' | 'o' | 'q' | 'x' | 'X', "int") | ('e' | 'E' | 'g' | 'G', "float64") => {
            regorus_sprintf(&format!("%{verb}"), argument)?
        }
        _ => return Some(format!("%!{verb}({})", with_type(argument)?)),
    };
    let (sign, body) = match body.strip_prefix('-') {
        _ if go_type(argument) == "string" => ("", body.as_str()),
        Some(digits) => ("-", digits),
        None => (if has_flag('+') && verb != 'v' { "+" } else { "" }, body.as_str()),
    };
    let padding = width.saturating_sub(sign.len() + body.chars().count());
    Some(if has_flag('-') {
        [sign, body, &" ".repeat(padding)].concat()
    } else if has_flag('0') {
        [sign, &"0".repeat(padding), body].concat()
    } else {
        [&" ".repeat(padding), sign, body].concat()
    })
}

/// The Go type of an argument. OPA passes everything but a number to Go as a string.
fn go_type(argument: &Value) -> &'static str {
    match argument {
        Value::Number(number) if number.is_integer() => "int",
        Value::Number(_) => "float64",
        _ => "string",
    }
}

/// An argument as Go's `%v` prints it.
fn default_format(argument: &Value) -> Option<String> {
    match argument {
        Value::String(text) => Some(text.to_string()),
        Value::Number(number) if !number.is_integer() => {
            let float = number.as_f64()?;
            let scientific = format!("{float:e}");
            let (digits, exponent) = scientific.split_once('e')?;
            let exponent: i32 = exponent.parse().ok()?;
            let is_short = (-4..6).contains(&exponent);
            Some(if is_short { float.to_string() } else { format!("{digits}e{exponent:+03}") })
        }
        _ => Some(rego_literal(argument)),
    }
}

/// A value as it is written in Rego.
fn rego_literal(value: &Value) -> String {
    let joined = || {
        as_elements(value).into_iter().flatten().map(rego_literal).collect::<Vec<_>>().join(", ")
    };
    match value {
        Value::Array(_) => format!("[{}]", joined()),
        Value::Set(set) if set.is_empty() => "set()".into(),
        Value::Set(_) => format!("{{{}}}", joined()),
        Value::Object(object) => {
            let entries = object
                .iter_sorted()
                .map(|(key, field)| format!("{}: {}", rego_literal(key), rego_literal(field)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// An argument as Go shows it in a formatting error, such as `int=3`.
fn with_type(argument: &Value) -> Option<String> {
    Some(format!("{}={}", go_type(argument), default_format(argument)?))
}

fn regorus_sprintf(format: &str, argument: &Value) -> Option<String> {
    as_text(&call_regorus("sprintf", &[format.into(), vec![argument.clone()].into()])?)
        .map(Into::into)
}
