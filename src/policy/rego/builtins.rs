//! The built-in functions that real policies use and that regorus lacks, or implements differently
//! from OPA.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Engine, Source, Value};
use ring::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::sprintf::sprintf;
use super::{as_elements, as_text, engine_error, regex};
use crate::policy::PolicyError;

/// The longest list that a built-in such as `numbers.range` may make. The time limit cannot
/// interrupt a built-in, so it needs a limit of its own.
const MAX_ELEMENTS: f64 = 1_048_576.0;

/// `Ok(None)` means that OPA's built-in would fail too. `Err` means that driftwire cannot or will
/// not do what OPA would.
pub type BuiltinResult = Result<Option<Value>, PolicyError>;
type Builtin = fn(&[Value]) -> BuiltinResult;

/// The name of a helper that `repairs` inserts. It returns a collection unchanged, and an empty
/// array for anything else.
pub const ITERABLE: &str = "driftwire_iterable";

/// The name, number of arguments and implementation of each built-in that is added or replaced.
const EXTENSIONS: &[(&str, u8, Builtin)] = &[
    (ITERABLE, 1, |args| Ok(Some(iterable(&args[0])))),
    ("sprintf", 2, |args| sprintf(&args[0], &args[1])),
    ("array.flatten", 1, |args| Ok(flatten(&args[0]))),
    ("crypto.sha1", 1, |args| Ok(hash(&SHA1_FOR_LEGACY_USE_ONLY, &args[0]))),
    ("crypto.sha256", 1, |args| Ok(hash(&SHA256, &args[0]))),
    ("net.cidr_intersects", 2, |args| Ok(intersects(&args[0], &args[1]))),
    ("net.cidr_contains_matches", 2, |args| Ok(contains_matches(&args[0], &args[1]))),
    ("net.cidr_expand", 1, |args| {
        call_with_limit("net.cidr_expand", args, address_count(&args[0]))
    }),
    ("numbers.range", 2, |args| call_with_limit("numbers.range", args, range_length(args))),
    ("numbers.range_step", 3, |args| {
        call_with_limit("numbers.range_step", args, range_length(args))
    }),
    ("regex.match", 2, |args| regex::call("regex.match", args, 0)),
    ("regex.is_valid", 1, |args| {
        Ok(Some(regex::call("regex.is_valid", args, 0)?.unwrap_or(false.into())))
    }),
    ("regex.split", 2, |args| regex::call("regex.split", args, 0)),
    ("regex.replace", 3, |args| regex::call("regex.replace", args, 1)),
    ("regex.find_n", 3, |args| regex::call("regex.find_n", args, 0)),
    ("regex.find_all_string_submatch_n", 3, |args| {
        regex::call("regex.find_all_string_submatch_n", args, 0)
    }),
    // Only Rego v0 has these.
    ("all", 1, |args| Ok(as_elements(&args[0]).map(|list| list.into_iter().all(is_true).into()))),
    ("any", 1, |args| Ok(as_elements(&args[0]).map(|list| list.into_iter().any(is_true).into()))),
    ("net.cidr_overlap", 2, |args| Ok(call_regorus("net.cidr_contains", args))),
    ("re_match", 2, |args| regex::call("regex.match", args, 0)),
    ("set_diff", 2, |args| Ok(difference(&args[0], &args[1]))),
];

/// Built-ins that a policy may not call. If regorus is built with them, they return nothing, or
/// something other than what OPA would.
const UNAVAILABLE: [&str; 3] = ["http.send", "opa.runtime", "test.sleep"];

/// Adds [`EXTENSIONS`] to an engine. With `is_strict`, one that fails is an error and not
/// undefined.
pub fn install(engine: &mut Engine, is_strict: bool) -> Result<(), PolicyError> {
    for &(name, arity, builtin) in EXTENSIONS {
        let call = move |arguments: Vec<Value>| match builtin(&arguments) {
            Ok(Some(value)) => Ok(value),
            Ok(None) if !is_strict => Ok(Value::Undefined),
            Ok(None) => {
                Err(PolicyError::new(format!("`{name}` cannot take these operands")).into())
            }
            Err(error) => Err(error.into()),
        };
        engine.add_extension(name.into(), arity, Box::new(call)).map_err(engine_error)?;
    }
    Ok(())
}

/// The error for a call to `name` that no module defines. `None` if it is a built-in that works.
pub fn unavailable_reason(name: &str) -> Option<String> {
    let exists = name == "print"
        || BUILTINS.contains_key(name)
        || EXTENSIONS.iter().any(|(added, _, _)| *added == name);
    if UNAVAILABLE.contains(&name) {
        Some(format!(
            "the built-in `{name}` is not available: a policy sees only its input and data"
        ))
    } else {
        (!exists).then(|| format!("`{name}` is not defined, nor a built-in that driftwire has"))
    }
}

/// Calls regorus's own built-in. That needs a source position for its errors, so it gets a dummy.
pub fn call_regorus(name: &str, arguments: &[Value]) -> Option<Value> {
    let source = Source::from_contents(name.into(), name.into()).ok()?;
    let span = Span { source, line: 1, col: 1, start: 0, end: 0 };
    let parameter = Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
    let (builtin, _) = BUILTINS.get(name)?;
    let result = builtin(&span, &vec![parameter; arguments.len()], arguments, true);
    result.ok().filter(|value| *value != Value::Undefined)
}

fn iterable(value: &Value) -> Value {
    let is_collection = matches!(value, Value::Array(_) | Value::Set(_) | Value::Object(_));
    if is_collection { value.clone() } else { Value::new_array() }
}

fn call_with_limit(name: &str, arguments: &[Value], length: Option<f64>) -> BuiltinResult {
    if length.is_some_and(|length| length > MAX_ELEMENTS) {
        return Err(PolicyError::new(format!(
            "`{name}` is past its limit of {MAX_ELEMENTS} elements"
        )));
    }
    Ok(call_regorus(name, arguments))
}

fn range_length(arguments: &[Value]) -> Option<f64> {
    let number = |index: usize| arguments.get(index)?.as_f64().ok();
    Some((number(1)? - number(0)?).abs() / number(2).unwrap_or(1.0).max(1.0))
}

fn address_count(cidr: &Value) -> Option<f64> {
    network(cidr).map(|network| f64::from(network.max_prefix_len() - network.prefix_len()).exp2())
}

fn network(value: &Value) -> Option<IpNet> {
    as_text(value)?.parse().ok()
}

fn intersects(one: &Value, other: &Value) -> Option<Value> {
    let one = network(one)?;
    let other = network(other)?;
    Some((one.contains(&other) || other.contains(&one)).into())
}

fn contains_matches(cidrs: &Value, candidates: &Value) -> Option<Value> {
    let mut matches = BTreeSet::new();
    for (key, cidr) in keyed_addresses(cidrs)? {
        for (other_key, other) in keyed_addresses(candidates)? {
            let other =
                network(&other).or_else(|| Some(as_text(&other)?.parse::<IpAddr>().ok()?.into()));
            if network(&cidr)?.contains(&other?) {
                matches.insert(Value::from(vec![key.clone(), other_key]));
            }
        }
    }
    Some(matches.into())
}

/// Each address in an operand of `net.cidr_contains_matches`, with the key that identifies it in a
/// match. An element may be a tuple that starts with the address.
fn keyed_addresses(operand: &Value) -> Option<Vec<(Value, Value)>> {
    let entry = |key: Value, element: &Value| {
        (key, if element.as_array().is_ok() { &element[0] } else { element }.clone())
    };
    Some(match operand {
        Value::String(_) => vec![entry(operand.clone(), operand)],
        Value::Array(array) => {
            array.iter().enumerate().map(|(index, element)| entry(index.into(), element)).collect()
        }
        Value::Set(set) => set.iter().map(|element| entry(element.clone(), element)).collect(),
        Value::Object(object) => {
            object.iter().map(|(key, element)| entry(key.clone(), element)).collect()
        }
        _ => return None,
    })
}

fn flatten(array: &Value) -> Option<Value> {
    let flatten_one = |element: &Value| {
        element.as_array().map_or(vec![element.clone()], |inner| inner.iter().cloned().collect())
    };
    Some(array.as_array().ok()?.iter().flat_map(flatten_one).collect::<Vec<_>>().into())
}

fn hash(algorithm: &'static Algorithm, value: &Value) -> Option<Value> {
    let digest = digest(algorithm, as_text(value)?.as_bytes());
    Some(digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

fn difference(one: &Value, other: &Value) -> Option<Value> {
    let one = one.as_set().ok()?;
    let other = other.as_set().ok()?;
    Some(
        one.iter()
            .filter(|element| !other.contains(element))
            .cloned()
            .collect::<BTreeSet<_>>()
            .into(),
    )
}

fn is_true(value: &Value) -> bool {
    *value == Value::Bool(true)
}
