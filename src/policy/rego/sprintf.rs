//! Go's `sprintf`, which never fails. Regorus's fails on a verb that does not fit its argument, and
//! a `deny` whose message cannot be made denies nothing.

use regorus::Value;

use super::builtins::{Answer, native};
use super::{elements, text};
use crate::policy::Fault;

/// Go refuses a greater width.
const MAX_WIDTH: usize = 1_000_000;

pub fn sprintf(format: &Value, arguments: &Value) -> Answer {
    let (Some(mut rest), Ok(all)) = (text(format), arguments.as_array()) else { return Ok(None) };
    let refusal = || Fault::new(format!("`sprintf` does not support the format {format}"));
    let (mut output, mut left) = (String::new(), all.iter());
    while let Some((before, after)) = rest.split_once('%') {
        output += before;
        let end = after.find(|it| !"+-# .0123456789".contains(it)).unwrap_or(after.len());
        let (options, mut after) = (&after[..end], after[end..].chars());
        output += &match after.next() {
            None => "%!(NOVERB)".into(),
            Some('%') => "%".into(),
            Some('[' | '*') => {
                let whole = native("sprintf", &[format.clone(), arguments.clone()]);
                return whole.map(Some).ok_or_else(refusal);
            }
            Some(verb) => match left.next() {
                Some(argument) => formatted(options, verb, argument).ok_or_else(refusal)?,
                None => format!("%!{verb}(MISSING)"),
            },
        };
        rest = after.as_str();
    }
    output += rest;
    let extra: Vec<_> = left.map(typed).collect::<Option<_>>().ok_or_else(refusal)?;
    if !extra.is_empty() {
        output += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(Some(output.into()))
}

fn formatted(options: &str, verb: char, argument: &Value) -> Option<String> {
    let sizes = options.trim_start_matches(['+', '-', '#', ' ', '0']);
    let has = |flag| options[..options.len() - sizes.len()].contains(flag);
    let (width, precision) = sizes.split_once('.').map_or((sizes, None), |it| (it.0, Some(it.1)));
    let precision = precision.map(|it| usize::from(it.parse::<u8>().unwrap_or_default()));
    let width = width.parse().unwrap_or(0).min(MAX_WIDTH);

    let body = match (verb, kind(argument)) {
        ('v', "string") if has('#') => delegate("%q", &plain(argument)?.into())?,
        ('s' | 'v', "string") => {
            plain(argument)?.chars().take(precision.unwrap_or(usize::MAX)).collect()
        }
        ('q', "string") => delegate("%q", argument)?,
        ('x', "string") => plain(argument)?.bytes().map(|it| format!("{it:02x}")).collect(),
        ('v', _) | ('d', "int") => plain(argument)?,
        ('f', "float64") => format!("{:.*}", precision.unwrap_or(6), argument.as_f64().ok()?),
        ('T', kind) => kind.into(),
        ('b' | 'c' | 'o' | 'q' | 'x' | 'X', "int") | ('e' | 'E' | 'g' | 'G', "float64") => {
            delegate(&format!("%{verb}"), argument)?
        }
        _ => return Some(format!("%!{verb}({})", typed(argument)?)),
    };
    let (sign, body) = match body.strip_prefix('-') {
        _ if kind(argument) == "string" => ("", body.as_str()),
        Some(digits) => ("-", digits),
        None => (if has('+') && verb != 'v' { "+" } else { "" }, body.as_str()),
    };
    let room = width.saturating_sub(sign.len() + body.chars().count());
    Some(match (has('-'), has('0')) {
        (true, _) => [sign, body, &" ".repeat(room)].concat(),
        (_, true) => [sign, &"0".repeat(room), body].concat(),
        _ => [&" ".repeat(room), sign, body].concat(),
    })
}

/// OPA hands Go everything but a number as a string.
fn kind(argument: &Value) -> &'static str {
    match argument {
        Value::Number(number) if number.is_integer() => "int",
        Value::Number(_) => "float64",
        _ => "string",
    }
}

fn plain(argument: &Value) -> Option<String> {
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
        _ => Some(term(argument)),
    }
}

/// A value as it is written in Rego.
fn term(value: &Value) -> String {
    let within = || elements(value).into_iter().flatten().map(term).collect::<Vec<_>>().join(", ");
    match value {
        Value::Array(_) => format!("[{}]", within()),
        Value::Set(all) if all.is_empty() => "set()".into(),
        Value::Set(_) => format!("{{{}}}", within()),
        Value::Object(all) => {
            let entries = all.iter_sorted().map(|(key, it)| format!("{}: {}", term(key), term(it)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

fn typed(argument: &Value) -> Option<String> {
    Some(format!("{}={}", kind(argument), plain(argument)?))
}

fn delegate(format: &str, argument: &Value) -> Option<String> {
    text(&native("sprintf", &[format.into(), vec![argument.clone()].into()])?).map(Into::into)
}
