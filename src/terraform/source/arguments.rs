//! Turns the body of a `resource` or `provider` block into source facts.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::{Expression, TraversalOperator};
use serde_json::Value as Json;

use super::eval::{Binding, Env};
use super::functions::join_lists;
use super::syntax::{Block, Body, parse_expression};
use super::value::Val;
use crate::terraform::facts::{Argument, Code, IgnoreTags, Provider};

const META_ARGUMENTS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

/// No argument in the catalogue is nested in more blocks than this.
const MAX_DEPTH: usize = 3;

/// Evaluates a resource block. `keep` decides, from an argument's path, whether to record its
/// value.
pub fn code(env: &Env, body: &Body, keep: impl Fn(&str) -> bool) -> Code {
    let mut arguments = BTreeMap::new();
    for name in names(body).into_iter().filter(|name| !META_ARGUMENTS.contains(name)) {
        let Some((binding, maybe)) = evaluate(env, body, name) else { continue };
        record(&mut arguments, name, &binding, maybe, &keep);
    }
    let lifecycle = body.block("lifecycle");
    let ignored = lifecycle.and_then(|lifecycle| lifecycle.attributes.get("ignore_changes"));
    Code { arguments, ignore_changes: ignored.map(ignored_paths).unwrap_or_default() }
}

/// Records an argument and, if it is a block, the arguments nested in it.
fn record(
    arguments: &mut BTreeMap<String, Argument>,
    path: &str,
    binding: &Binding,
    maybe: bool,
    keep: &impl Fn(&str) -> bool,
) {
    // In `.tf.json` a block looks like an attribute, so look inside top-level attributes too.
    let depth = path.matches('.').count();
    let has_blocks = depth == 0 || depth < MAX_DEPTH && matches!(binding.value, Val::List(_));
    if has_blocks && !path.ends_with("tags") {
        for (inner, value) in nested(&binding.value) {
            let binding = Binding { value, assumed: binding.assumed };
            record(arguments, &format!("{path}.{inner}"), &binding, maybe, keep);
        }
    }
    arguments.insert(path.into(), argument(binding, maybe, keep(path)));
}

/// Evaluates a provider block's `region`, `default_tags` and `ignore_tags`.
pub fn provider(env: &Env, body: &Body) -> Provider {
    let nested_argument = |block, name| match evaluate(env, body, block) {
        None => Binding { value: Val::Null, assumed: false },
        Some((Binding { value, assumed }, _)) => {
            let (_, more) = blocks(&value);
            let absent = if more { Val::Unknown } else { Val::Null };
            Binding { value: nested(&value).remove(name).unwrap_or(absent), assumed }
        }
    };
    let strings = |name| match nested_argument("ignore_tags", name).value {
        Val::Null => (Vec::new(), false),
        list => {
            let (elements, _) = list.elements();
            (elements.iter().filter_map(Val::text).collect(), !list.is_known())
        }
    };
    let (keys, more_keys) = strings("keys");
    let (key_prefixes, more_prefixes) = strings("key_prefixes");
    let region = evaluate(env, body, "region").filter(|(region, _)| !region.assumed);
    let tags = Some(nested_argument("default_tags", "tags")).filter(|tags| tags.value != Val::Null);
    Provider {
        region: region.and_then(|(region, _)| region.value.text()),
        default_tags: tags.map(|tags| argument(&tags, false, true)),
        ignore_tags: IgnoreTags { keys, key_prefixes, partial: more_keys || more_prefixes },
    }
}

/// The names of the arguments in a body, whether they are attributes or blocks.
fn names(body: &Body) -> BTreeSet<&str> {
    body.attributes
        .keys()
        .map(String::as_str)
        .chain(body.blocks.iter().map(Block::argument))
        .collect()
}

/// Evaluates an argument. Returns its value, and whether it consists of `dynamic` blocks that may
/// produce nothing. Blocks evaluate to a list of maps.
///
/// Returns `None` if the argument is not set, because it is null or has no blocks. `name = []`
/// counts as set.
fn evaluate(env: &Env, body: &Body, name: &str) -> Option<(Binding, bool)> {
    let written = body.blocks.iter().filter(|block| block.argument() == name);
    let expanded = env.track_assumed(|| join_lists(written.map(|block| expand(env, block))));
    let Some(attribute) = body.attributes.get(name) else {
        let (known, more) = expanded.value.elements();
        return (more || !known.is_empty()).then_some((expanded, known.is_empty()));
    };
    let mut binding = env.track_assumed(|| env.eval(attribute));
    if expanded.value != Val::List(Vec::new()) {
        // In JSON, static blocks are an attribute beside the dynamic ones.
        binding.value = join_lists([blocks(&binding.value), expanded.value.elements()].into_iter());
        binding.assumed |= expanded.assumed;
    }
    (binding.value != Val::Null).then_some((binding, false))
}

/// The blocks that a static or `dynamic` block produces, and whether there may be more.
fn expand(env: &Env, block: &Block) -> (Vec<Val>, bool) {
    let fields = |env: &Env, body: &Body| {
        let field = |name: &str| {
            let (binding, _) = evaluate(env, body, name)?;
            Some((name.into(), env.read(&binding)))
        };
        Val::Map(names(body).into_iter().filter_map(field).collect())
    };
    if block.kind != "dynamic" {
        return (vec![fields(env, &block.body)], false);
    }
    let Some(for_each) = block.body.attributes.get("for_each") else { return (Vec::new(), true) };
    let Some(content) = block.body.block("content") else { return (Vec::new(), true) };
    let iterator = block.body.attributes.get("iterator").and_then(Expression::as_variable);
    let iterator = iterator.map_or(block.argument(), |name| name.as_str());
    let (entries, more) = env.eval(for_each).entries();
    let each = |entry| fields(&env.with_entry(iterator, entry, false), content);
    (entries.into_iter().map(each).collect(), more)
}

/// Reads a value as a list of blocks, and says whether there may be more. A map is one block.
fn blocks(value: &Val) -> (Vec<Val>, bool) {
    match value {
        Val::Map(_) => (vec![value.clone()], false),
        list => list.elements(),
    }
}

/// The arguments inside the blocks of one type, each reduced to what is true in all of them. If two
/// `ingress` blocks have different ports, the port is known only to be set.
fn nested(value: &Val) -> BTreeMap<String, Val> {
    let (blocks, _) = blocks(value);
    let maps = blocks.iter().filter(|block| matches!(block, Val::Map(_)));
    let entries = maps.map(Val::entries).flat_map(|(entries, _)| entries);
    let across_blocks = |(key, _): (Val, Val)| {
        let values = blocks.iter().map(|block| match block.index(&key) {
            Val::Error => Val::Null,
            value => value,
        });
        Some((key.text()?, values.reduce(Val::either).filter(|value| *value != Val::Null)?))
    };
    entries.filter_map(across_blocks).collect()
}

fn argument(binding: &Binding, maybe: bool, keep: bool) -> Argument {
    let value = &binding.value;
    let (value_json, partial) = if keep { known_part(value) } else { (None, false) };
    Argument {
        maybe: maybe || value.may_be_null(),
        assumed: binding.assumed && value_json.is_some(),
        value: value_json,
        partial: partial || matches!(value, Val::Partial(_)),
    }
}

/// As much of a value as is known, and whether elements are missing from it.
fn known_part(value: &Val) -> (Option<Json>, bool) {
    let (entries, _) = value.entries();
    let known: Vec<_> =
        entries.iter().filter_map(|(key, element)| Some((key.text(), element.json()?))).collect();
    let is_partial = known.len() < entries.len();
    let known = known.into_iter();
    let part = match value {
        Val::Partial(inner) => return (known_part(inner).0, true),
        Val::Map(_) => known.filter_map(|(key, element)| Some((key?, element))).collect(),
        Val::List(_) | Val::Set(_) => known.map(|(_, element)| element).collect(),
        scalar => return (scalar.json(), false),
    };
    (Some(part), is_partial)
}

/// The paths in `ignore_changes`. Anything but a list means `all`, which is the empty path.
fn ignored_paths(list: &Expression) -> Vec<Vec<String>> {
    match list {
        Expression::Array(paths) => paths.iter().filter_map(ignored_path).collect(),
        _ => vec![Vec::new()],
    }
}

fn ignored_path(expression: &Expression) -> Option<Vec<String>> {
    match expression {
        // Terraform 0.11 and `.tf.json` write paths as strings, and 0.11 writes `all` as `"*"`.
        Expression::String(text) if text.as_str() == "*" => Some(Vec::new()),
        Expression::String(text) => {
            ignored_path(&parse_expression(text).filter(|parsed| parsed.as_str().is_none())?)
        }
        Expression::Variable(name) => Some(vec![name.as_str().into()]),
        Expression::Traversal(traversal) => {
            let steps = traversal.operators.iter().filter_map(|step| match step.value() {
                TraversalOperator::GetAttr(name) => Some(name.as_str().into()),
                TraversalOperator::Index(key) => key.as_str().map(Into::into),
                _ => None,
            });
            Some(ignored_path(&traversal.expr)?.into_iter().chain(steps).collect())
        }
        _ => None,
    }
}
