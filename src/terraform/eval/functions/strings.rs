//! The functions on strings.

use regex_lite::{Captures, Regex};

use crate::terraform::eval::convert::convert;
use crate::terraform::eval::value::MAX_SIZE;
use crate::terraform::eval::{Data, NoResult, Outcome, Type, Value};

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Value> {
    let text = |position: usize| arguments[position].to_text();
    let result: String = match (name, arguments) {
        ("lower", [value]) => ascii(value)?.to_lowercase(),
        ("upper", [value]) => ascii(value)?.to_uppercase(),
        ("title", [value]) => title(ascii(value)?),
        ("chomp", [_]) => text(0)?.trim_end_matches(['\r', '\n']).into(),
        ("trimspace", [_]) => text(0)?.trim().into(),
        ("trim", [_, _]) => {
            let unwanted = text(1)?;
            text(0)?.trim_matches(|character| unwanted.contains(character)).into()
        }
        ("trimprefix", [_, _]) => text(0)?.strip_prefix(text(1)?).unwrap_or(text(0)?).into(),
        ("trimsuffix", [_, _]) => text(0)?.strip_suffix(text(1)?).unwrap_or(text(0)?).into(),
        ("substr", [value, offset, length]) => {
            substr(ascii(value)?, offset.to_whole()?, length.to_whole()?)?.into()
        }
        ("replace", [_, _, _]) => replace(text(0)?, text(1)?, text(2)?)?,
        ("join", [_, list]) => {
            let list = convert(list, &Type::list(Type::String))?;
            let parts = list.to_items()?.iter().map(Value::to_text).collect::<Outcome<Vec<_>>>()?;
            within_limit(parts.len(), text(0)?.len())?;
            parts.join(text(0)?)
        }
        ("format", [_, values @ ..]) => format(text(0)?, values)?,
        ("formatlist", [_, values @ ..]) => return formatlist(text(0)?, values),
        ("startswith", [_, _]) => return Ok(Value::bool(text(0)?.starts_with(text(1)?))),
        ("endswith", [_, _]) => return Ok(Value::bool(text(0)?.ends_with(text(1)?))),
        ("strcontains", [_, _]) => return Ok(Value::bool(text(0)?.contains(text(1)?))),
        ("split", [_, _]) if text(0)?.is_empty() => {
            return Ok(Value::strings(text(1)?.chars().map(String::from)));
        }
        ("split", [_, _]) => return Ok(Value::strings(text(1)?.split(text(0)?))),
        ("regex" | "regexall", [_, value]) => return find(name, text(0)?, ascii(value)?),
        _ => return Err(NoResult::Unknown),
    };
    Ok(Value::string(result))
}

/// The text, if it is plain ASCII. Beyond that, Go and Rust differ on case and on what one
/// character is.
fn ascii(value: &Value) -> Outcome<&str> {
    Some(value.to_text()?).filter(|text| is_plain(text)).ok_or(NoResult::Unknown)
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

/// Stops a function before it makes `count` copies of something of this size.
fn within_limit(count: usize, size: usize) -> Outcome<()> {
    if count.saturating_mul(size) < MAX_SIZE { Ok(()) } else { Err(NoResult::Unknown) }
}

fn title(text: &str) -> String {
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    text.split_inclusive(is_separator).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// A negative offset counts from the end, and a negative length means the rest.
fn substr(text: &str, offset: i64, length: i64) -> Outcome<&str> {
    let start = if offset < 0 { offset + text.len() as i64 } else { offset };
    let start = usize::try_from(start).ok().filter(|_| offset >= 0 || length != 0);
    let rest = text.get(start.ok_or(NoResult::Unknown)?..).unwrap_or_default();
    Ok(usize::try_from(length).ok().and_then(|length| rest.get(..length)).unwrap_or(rest))
}

/// Compiles a pattern. This library and Go's read the same syntax, apart from a few escapes.
fn regex(pattern: &str) -> Outcome<Regex> {
    let differs = [r"\<", r"\>", r"\b{", r"\u", r"\U", "(?x", "(?R", "(?u", "{,", "**", "++", "*+"];
    let is_portable = is_plain(pattern) && !differs.iter().any(|syntax| pattern.contains(syntax));
    Regex::new(pattern).ok().filter(|_| is_portable).ok_or(NoResult::Unknown)
}

/// A pattern between slashes is a regular expression.
fn replace(text: &str, pattern: &str, replacement: &str) -> Outcome<String> {
    match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(_) if !is_plain(text) || !has_only_simple_groups(replacement) => {
            Err(NoResult::Unknown)
        }
        Some(pattern) => {
            within_limit(text.len() + 1, replacement.len())?;
            Ok(regex(pattern)?.replace_all(text, replacement).into())
        }
        None => {
            within_limit(text.matches(pattern).count(), replacement.len())?;
            Ok(text.replace(pattern, replacement))
        }
    }
}

/// Whether every `$` is a reference such as `$1` or `${1}`. The libraries differ on other forms.
fn has_only_simple_groups(replacement: &str) -> bool {
    let is_simple =
        |after: &str| matches!(after.as_bytes(), [b'1'..=b'9', ..] | [b'{', b'0'..=b'9', b'}', ..]);
    replacement.split('$').skip(1).all(is_simple)
}

/// A match is a string or, if the pattern has groups, a tuple of them.
fn find(name: &str, pattern: &str, text: &str) -> Outcome<Value> {
    let regex = regex(pattern)?;
    let groups = regex.captures_len() - 1;
    let to_value = |found: Captures| {
        let texts = found.iter().map(|group| group.map(|group| Value::string(group.as_str())));
        let mut texts: Vec<_> = texts.collect::<Option<_>>().ok_or(NoResult::Unknown)?;
        let whole = texts.remove(0);
        Ok(if groups == 0 { whole } else { Value::tuple(texts) })
    };
    let mut matches = regex.captures_iter(text).map(to_value);
    if regex.capture_names().any(|name| name.is_some()) {
        Err(NoResult::Unknown)
    } else if name == "regex" {
        matches.next().ok_or(NoResult::Fails)?
    } else {
        let kind =
            if groups == 0 { Type::String } else { Type::Tuple(vec![Type::String; groups].into()) };
        Ok(Value::list(kind, matches.collect::<Outcome<_>>()?))
    }
}

/// Knows the verbs `%s`, `%v`, `%d`, `%02d` and the like, and `%%`.
fn format(mut pattern: &str, values: &[Value]) -> Outcome<String> {
    let mut values = values.iter();
    let mut text = String::new();
    while let Some((before, rest)) = pattern.split_once('%') {
        let verb_at = rest.find(|character: char| !character.is_ascii_digit());
        let (width, rest) = rest.split_at(verb_at.ok_or(NoResult::Unknown)?);
        let mut next = || values.next().ok_or(NoResult::Fails);
        text += before;
        text += &match (width.as_bytes(), rest.chars().next()) {
            ([], Some('%')) => "%".into(),
            ([], Some('s')) => next()?.to_text()?.into(),
            // `%v` writes collections as JSON, and a long number with an exponent.
            ([], Some('v')) => {
                let value = next()?;
                let is_plain = |text: &&str| value.kind == Type::String || text.len() < 6;
                value.as_str().filter(is_plain).ok_or(NoResult::Unknown)?.into()
            }
            ([], Some('d')) => next()?.to_whole()?.to_string(),
            ([b'0', width], Some('d')) => {
                format!("{:01$}", next()?.to_whole()?, usize::from(width - b'0'))
            }
            _ => return Err(NoResult::Unknown),
        };
        pattern = &rest[1..];
    }
    if values.next().is_some() { Err(NoResult::Fails) } else { Ok(text + pattern) }
}

/// Formats once for each element of the arguments that are lists, which must be equally long.
fn formatlist(pattern: &str, values: &[Value]) -> Outcome<Value> {
    let is_list = |value: &&Value| !matches!(value.data, Data::Scalar(_));
    let lists =
        values.iter().filter(is_list).map(|list| list.to_items().map_err(|_| NoResult::Unknown));
    let lists: Vec<_> = lists.collect::<Outcome<_>>()?;
    let length = lists.first().map_or(1, |list| list.len());
    if lists.iter().any(|list| list.len() != length) {
        return Err(NoResult::Fails);
    }
    within_limit(
        length,
        pattern.len() + values.iter().filter_map(Value::as_str).map(str::len).sum::<usize>(),
    )?;
    let line = |position: usize| {
        let pick = |value: &Value| value.to_items().map_or(value, |items| &items[position]).clone();
        format(pattern, &values.iter().map(pick).collect::<Vec<_>>())
    };
    Ok(Value::strings((0..length).map(line).collect::<Outcome<Vec<_>>>()?))
}
