//! From the body of a resource or provider to its facts.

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

/// No catalogued argument lies in more blocks than this.
const MAX_DEPTH: usize = 3;

pub fn code(env: &Env, body: &Body, keep: impl Fn(&str) -> bool) -> Code {
    let mut arguments = BTreeMap::new();
    for name in names(body).into_iter().filter(|name| !META_ARGUMENTS.contains(name)) {
        let Some((binding, maybe)) = evaluate(env, body, name) else { continue };
        note(&mut arguments, name, &binding, maybe, &keep);
    }
    let ignored = body.block("lifecycle").and_then(|it| it.attributes.get("ignore_changes"));
    Code { arguments, ignore_changes: ignored.map(ignored_paths).unwrap_or_default() }
}

/// Notes an argument, and those in the blocks under it.
fn note(
    arguments: &mut BTreeMap<String, Argument>,
    path: &str,
    binding: &Binding,
    maybe: bool,
    keep: &impl Fn(&str) -> bool,
) {
    // JSON syntax writes a block as an attribute, so attributes at the top are looked into as well.
    let depth = path.matches('.').count();
    let has_blocks = depth == 0 || depth < MAX_DEPTH && matches!(binding.value, Val::List(_));
    if has_blocks && !path.ends_with("tags") {
        for (inner, value) in nested(&binding.value) {
            let binding = Binding { value, assumed: binding.assumed };
            note(arguments, &format!("{path}.{inner}"), &binding, maybe, keep);
        }
    }
    arguments.insert(path.into(), argument(binding, maybe, keep(path)));
}

pub fn provider(env: &Env, body: &Body) -> Provider {
    let inner = |block, name| match evaluate(env, body, block) {
        None => Binding { value: Val::Null, assumed: false },
        Some((Binding { value, assumed }, _)) => {
            let absent = if blocks(&value).1 { Val::Unknown } else { Val::Null };
            Binding { value: nested(&value).remove(name).unwrap_or(absent), assumed }
        }
    };
    let strings = |name| match inner("ignore_tags", name).value {
        Val::Null => (Vec::new(), false),
        list => (list.elements().0.iter().filter_map(Val::text).collect(), !list.is_known()),
    };
    let ((keys, more_keys), (key_prefixes, more_prefixes)) =
        (strings("keys"), strings("key_prefixes"));
    let region = evaluate(env, body, "region").filter(|(region, _)| !region.assumed);
    let tags = Some(inner("default_tags", "tags")).filter(|tags| tags.value != Val::Null);
    Provider {
        region: region.and_then(|(region, _)| region.value.text()),
        default_tags: tags.map(|tags| argument(&tags, false, true)),
        ignore_tags: IgnoreTags { keys, key_prefixes, partial: more_keys || more_prefixes },
    }
}

fn names(body: &Body) -> BTreeSet<&str> {
    body.attributes
        .keys()
        .map(String::as_str)
        .chain(body.blocks.iter().map(Block::argument))
        .collect()
}

/// An argument's value, and whether its blocks may come to none. Blocks evaluate to a list of
/// maps. Null, or no blocks at all, is an argument not set; `name = []` is set.
fn evaluate(env: &Env, body: &Body, name: &str) -> Option<(Binding, bool)> {
    let written = body.blocks.iter().filter(|block| block.argument() == name);
    let expanded = env.watch(|| join_lists(written.map(|block| expand(env, block))));
    let Some(attribute) = body.attributes.get(name) else {
        let (known, more) = expanded.value.elements();
        return (more || !known.is_empty()).then_some((expanded, known.is_empty()));
    };
    let mut binding = env.watch(|| env.eval(attribute));
    if expanded.value != Val::List(Vec::new()) {
        // In JSON, static blocks are an attribute beside the dynamic ones.
        binding.value = join_lists([blocks(&binding.value), expanded.value.elements()].into_iter());
        binding.assumed |= expanded.assumed;
    }
    (binding.value != Val::Null).then_some((binding, false))
}

/// The blocks that `block` comes to, and whether there may be more.
fn expand(env: &Env, block: &Block) -> (Vec<Val>, bool) {
    let fields = |env: &Env, body: &Body| {
        let field = |name: &str| Some((name.into(), env.read(&evaluate(env, body, name)?.0)));
        Val::Map(names(body).into_iter().filter_map(field).collect())
    };
    if block.kind != "dynamic" {
        return (vec![fields(env, &block.body)], false);
    }
    let (Some(for_each), Some(content)) =
        (block.body.attributes.get("for_each"), block.body.block("content"))
    else {
        return (Vec::new(), true);
    };
    let iterator = block.body.attributes.get("iterator").and_then(Expression::as_variable);
    let iterator = iterator.map_or(block.argument(), |name| name.as_str());
    let (entries, more) = env.eval(for_each).entries();
    let each = |entry| fields(&env.with_entry(iterator, entry, false), content);
    (entries.into_iter().map(each).collect(), more)
}

fn blocks(value: &Val) -> (Vec<Val>, bool) {
    match value {
        Val::Map(_) => (vec![value.clone()], false),
        list => list.elements(),
    }
}

/// The arguments inside a kind of block: what holds of each in every one of the blocks.
fn nested(value: &Val) -> BTreeMap<String, Val> {
    let blocks = blocks(value).0;
    let keys =
        blocks.iter().filter(|block| matches!(block, Val::Map(_))).flat_map(|it| it.entries().0);
    let everywhere = |(key, _): (Val, Val)| {
        let values = blocks.iter().map(|block| match block.index(&key) {
            Val::Error => Val::Null,
            value => value,
        });
        Some((key.text()?, values.reduce(Val::either).filter(|value| *value != Val::Null)?))
    };
    keys.filter_map(everywhere).collect()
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
        entries.iter().filter_map(|(key, it)| Some((key.text(), it.json()?))).collect();
    let (is_partial, known) = (known.len() < entries.len(), known.into_iter());
    let part = match value {
        Val::Partial(inner) => return (known_part(inner).0, true),
        Val::Map(_) => known.filter_map(|(key, element)| Some((key?, element))).collect(),
        Val::List(_) | Val::Set(_) => known.map(|(_, element)| element).collect(),
        scalar => return (scalar.json(), false),
    };
    (Some(part), is_partial)
}

fn ignored_paths(list: &Expression) -> Vec<Vec<String>> {
    match list {
        Expression::Array(paths) => paths.iter().filter_map(ignored_path).collect(),
        _ => vec![Vec::new()],
    }
}

fn ignored_path(expression: &Expression) -> Option<Vec<String>> {
    match expression {
        // The spellings of Terraform 0.11, and of JSON.
        Expression::String(text) if text.as_str() == "*" => Some(Vec::new()),
        Expression::String(text) => {
            ignored_path(&parse_expression(text).filter(|it| it.as_str().is_none())?)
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
