//! The built-ins that real policies use and regorus lacks, or has otherwise than OPA.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Engine, Source, Value};
use ring::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::sprintf::sprintf;
use super::{elements, fault, regex, text};
use crate::policy::Fault;

/// The time limit cannot stop a built-in, so those that make a list of any length have a limit too.
const MAX_ELEMENTS: f64 = 1_048_576.0;

/// Nothing, where OPA's built-in fails. A fault is a refusal to do what OPA would.
pub type Answer = Result<Option<Value>, Fault>;
type Builtin = fn(&[Value]) -> Answer;

/// Its operand if that is a collection, and otherwise an empty one.
pub const ITERABLE: &str = "driftwire_iterable";

const ADDED: &[(&str, u8, Builtin)] = &[
    (ITERABLE, 1, |it| Ok(Some(iterable(&it[0])))),
    ("sprintf", 2, |it| sprintf(&it[0], &it[1])),
    ("array.flatten", 1, |it| Ok(flatten(&it[0]))),
    ("crypto.sha1", 1, |it| Ok(hash(&SHA1_FOR_LEGACY_USE_ONLY, &it[0]))),
    ("crypto.sha256", 1, |it| Ok(hash(&SHA256, &it[0]))),
    ("net.cidr_intersects", 2, |it| Ok(intersects(&it[0], &it[1]))),
    ("net.cidr_contains_matches", 2, |it| Ok(contains_matches(&it[0], &it[1]))),
    ("net.cidr_expand", 1, |it| bounded("net.cidr_expand", it, addresses(&it[0]))),
    ("numbers.range", 2, |it| bounded("numbers.range", it, steps(it))),
    ("numbers.range_step", 3, |it| bounded("numbers.range_step", it, steps(it))),
    ("regex.match", 2, |it| regex::call("regex.match", it, 0)),
    ("regex.is_valid", 1, |it| {
        Ok(Some(regex::call("regex.is_valid", it, 0)?.unwrap_or(false.into())))
    }),
    ("regex.split", 2, |it| regex::call("regex.split", it, 0)),
    ("regex.replace", 3, |it| regex::call("regex.replace", it, 1)),
    ("regex.find_n", 3, |it| regex::call("regex.find_n", it, 0)),
    ("regex.find_all_string_submatch_n", 3, |it| {
        regex::call("regex.find_all_string_submatch_n", it, 0)
    }),
    // Only Rego v0 has these.
    ("all", 1, |it| Ok(elements(&it[0]).map(|all| all.into_iter().all(is_true).into()))),
    ("any", 1, |it| Ok(elements(&it[0]).map(|all| all.into_iter().any(is_true).into()))),
    ("net.cidr_overlap", 2, |it| Ok(native("net.cidr_contains", it))),
    ("re_match", 2, |it| regex::call("regex.match", it, 0)),
    ("set_diff", 2, |it| Ok(difference(&it[0], &it[1]))),
];

/// Regorus answers these with nothing, or with what OPA would not, if it is built with them.
const INERT: [&str; 3] = ["http.send", "opa.runtime", "test.sleep"];

pub fn install(engine: &mut Engine, is_strict: bool) -> Result<(), Fault> {
    for &(name, arity, builtin) in ADDED {
        let call = move |arguments: Vec<Value>| match builtin(&arguments) {
            Ok(Some(value)) => Ok(value),
            Ok(None) if !is_strict => Ok(Value::Undefined),
            Ok(None) => Err(Fault::new(format!("`{name}` cannot take these operands")).into()),
            Err(refusal) => Err(refusal.into()),
        };
        engine.add_extension(name.into(), arity, Box::new(call)).map_err(fault)?;
    }
    Ok(())
}

/// What to say of a call, unless it is of a built-in that works.
pub fn lack(name: &str) -> Option<String> {
    let is_there =
        name == "print" || BUILTINS.contains_key(name) || ADDED.iter().any(|it| it.0 == name);
    if INERT.contains(&name) {
        Some(format!(
            "the built-in `{name}` is not available: a policy sees only its input and data"
        ))
    } else {
        (!is_there).then(|| format!("`{name}` is not defined, nor a built-in that driftwire has"))
    }
}

/// Calls regorus's own built-in, which wants a place in the code for its errors.
pub fn native(name: &str, arguments: &[Value]) -> Option<Value> {
    let source = Source::from_contents(name.into(), name.into()).ok()?;
    let span = Span { source, line: 1, col: 1, start: 0, end: 0 };
    let parameter = Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
    let answer = BUILTINS.get(name)?.0(&span, &vec![parameter; arguments.len()], arguments, true);
    answer.ok().filter(|it| *it != Value::Undefined)
}

fn iterable(value: &Value) -> Value {
    let is_collection = matches!(value, Value::Array(_) | Value::Set(_) | Value::Object(_));
    if is_collection { value.clone() } else { Value::new_array() }
}

fn bounded(name: &str, arguments: &[Value], length: Option<f64>) -> Answer {
    if length.is_some_and(|it| it > MAX_ELEMENTS) {
        return Err(Fault::new(format!("`{name}` is past its limit of {MAX_ELEMENTS} elements")));
    }
    Ok(native(name, arguments))
}

fn steps(arguments: &[Value]) -> Option<f64> {
    let number = |at: usize| arguments.get(at)?.as_f64().ok();
    Some((number(1)? - number(0)?).abs() / number(2).unwrap_or(1.0).max(1.0))
}

fn addresses(cidr: &Value) -> Option<f64> {
    network(cidr).map(|it| f64::from(it.max_prefix_len() - it.prefix_len()).exp2())
}

fn network(value: &Value) -> Option<IpNet> {
    text(value)?.parse().ok()
}

fn intersects(one: &Value, other: &Value) -> Option<Value> {
    let (one, other) = (network(one)?, network(other)?);
    Some((one.contains(&other) || other.contains(&one)).into())
}

fn contains_matches(cidrs: &Value, candidates: &Value) -> Option<Value> {
    let mut matches = BTreeSet::new();
    for (key, cidr) in keyed(cidrs)? {
        for (other_key, other) in keyed(candidates)? {
            let other =
                network(&other).or_else(|| Some(text(&other)?.parse::<IpAddr>().ok()?.into()));
            if network(&cidr)?.contains(&other?) {
                matches.insert(Value::from(vec![key.clone(), other_key]));
            }
        }
    }
    Some(matches.into())
}

/// Each address in an operand, with what a match calls it. In a tuple the address comes first.
fn keyed(operand: &Value) -> Option<Vec<(Value, Value)>> {
    let entry =
        |key: Value, it: &Value| (key, if it.as_array().is_ok() { &it[0] } else { it }.clone());
    Some(match operand {
        Value::String(_) => vec![entry(operand.clone(), operand)],
        Value::Array(all) => all.iter().enumerate().map(|(at, it)| entry(at.into(), it)).collect(),
        Value::Set(all) => all.iter().map(|it| entry(it.clone(), it)).collect(),
        Value::Object(all) => all.iter().map(|(key, it)| entry(key.clone(), it)).collect(),
        _ => return None,
    })
}

fn flatten(array: &Value) -> Option<Value> {
    let spread =
        |it: &Value| it.as_array().map_or(vec![it.clone()], |it| it.iter().cloned().collect());
    Some(array.as_array().ok()?.iter().flat_map(spread).collect::<Vec<_>>().into())
}

fn hash(algorithm: &'static Algorithm, value: &Value) -> Option<Value> {
    let digest = digest(algorithm, text(value)?.as_bytes());
    Some(digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

fn difference(one: &Value, other: &Value) -> Option<Value> {
    let (one, other) = (one.as_set().ok()?, other.as_set().ok()?);
    Some(one.iter().filter(|it| !other.contains(it)).cloned().collect::<BTreeSet<_>>().into())
}

fn is_true(value: &Value) -> bool {
    *value == Value::Bool(true)
}
