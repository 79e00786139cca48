//! Decodes the tag calls of every service except EC2. They have some sixty different forms, which
//! all add, remove or replace tags.

use serde_json::Value as Json;

use super::subjects::{Key, keys};
use crate::catalog::Exchange;
use crate::catalog::names::squash;
use crate::catalog::node::{Node, is_masked};
use crate::model::{Change, Item, Member, Op, Selector, TAGS, is_aws_tag, scalar};

/// A tag's key, and its value if the call gives one.
type Tag = (String, Option<String>);

/// Whether the name is that of a tag call, such as `TagRole`, `AddTagsToResource` or
/// `PutBucketTagging`.
pub fn is_tagging(event: &str) -> bool {
    let precedes_tags =
        |verb: &&str| event.strip_prefix(*verb).is_some_and(|rest| rest.starts_with("Tags"));
    event.starts_with("Tag")
        || event.starts_with("Untag")
        || event.ends_with("Tagging")
        || ["Add", "Remove", "Create", "Delete", "Update", "Change", "Set"]
            .iter()
            .any(precedes_tags)
}

/// The changes to the tags of each object that the call names. Returns `None` if it names none.
pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let Exchange { service, event, request, response, .. } = *exchange;
    // The Resource Groups Tagging API takes ARNs of any service, and lists those it failed to tag.
    let mut keys = keys(request, Some(service).filter(|service| *service != "tag"));
    // Prefer a key such as `resourceArn`, and then any other key with an ARN.
    keys.sort_by_key(|key| (!key.noun.starts_with("resource"), !key.values[0].starts_with("arn:")));
    let failed = |value: &&String| {
        response
            .field("failedResourcesMap")
            .is_some_and(|failures| failures.json().get(value).is_some())
    };
    let key: &Key = keys.first()?;
    let noun = request.text("resourceType").map_or(key.noun.clone(), |name| squash(&name));

    let ops = ops(event, request);
    let mut changes = Vec::new();
    for value in key.values.iter().filter(|value| !failed(value)) {
        let names = key.names(service, &[&noun, "resource"], value);
        let change =
            |op: &Op| Change::first_known(names.iter().map(|name| Change::new(name, op.clone())));
        changes.extend(ops.iter().filter_map(change));
    }
    Some(changes)
}

/// What the call does to the tags. If they cannot be read, it only touches them.
fn ops(event: &str, request: Node) -> Vec<Op> {
    let removes = |name: &str| ["untag", "remove", "delete"].iter().any(|verb| name.contains(verb));
    let mut added = Vec::new();
    let mut ops = Vec::new();
    let mut listed = false;
    for (name, node) in request.fields().map(|(name, node)| (squash(name), node)) {
        let lists_tags = name.contains("tag") && !name.contains("stage") || name == "keys";
        if !lists_tags || node.json() == "" {
            continue;
        }
        let Some(tags) = tags(node.json(), true) else { return vec![touch_tags()] };
        listed = true;
        for (key, value) in tags.into_iter().filter(|(key, _)| !is_aws_tag(key)) {
            if removes(&event.to_lowercase()) || removes(&name) {
                ops.push(Selector::of(Item::Key(key)).removal(TAGS));
            } else {
                added.push(Member::keyed(key, value.unwrap_or_default()));
            }
        }
    }
    // The calls of S3 and Inspector replace the whole set.
    if event.starts_with("Delete") && event.ends_with("Tagging")
        || listed && (event.ends_with("Tagging") || event.starts_with("SetTags"))
    {
        return vec![Op::Replace { set: TAGS.into(), members: added }];
    }
    ops.extend(added.into_iter().map(|member| Op::Add { set: TAGS.into(), member }));
    if listed { ops } else { vec![touch_tags()] }
}

fn touch_tags() -> Op {
    Op::Touch { attribute: Some(TAGS.into()) }
}

/// Reads tags from a map, a list of keys or a list of key-value objects, inside any wrappers.
/// Returns `None` if a tag is masked.
///
/// Only the top-level object can be a map of tags. There, `Key` is a tag's key like any other.
fn tags(json: &Json, is_top: bool) -> Option<Vec<Tag>> {
    let node = Node::new(json);
    let nested = |children: Vec<&Json>| {
        children.into_iter().map(|child| tags(child, false)).collect::<Option<Vec<_>>>()
    };
    let tags = match json {
        Json::Array(elements) => nested(elements.iter().collect())?.concat(),
        Json::Object(entries) => {
            let entries = entries.iter().filter(|(key, _)| *key != "xmlns");
            let map = entries.clone().map(|(key, value)| Some((key.clone(), Some(scalar(value)?))));
            match (node.text("key|tagKey"), map.collect::<Option<Vec<_>>>()) {
                (_, Some(map)) if is_top && !map.iter().any(|(key, _)| key == "TagSet") => map,
                (Some(key), Some(_)) => vec![(key, node.text("value|tagValue"))],
                _ => nested(entries.map(|(_, inner)| inner).collect())?.concat(),
            }
        }
        single => scalar(single)
            .filter(|key| !key.is_empty())
            .map(|key| (key, None))
            .into_iter()
            .collect(),
    };
    let is_hidden = |(key, value): &Tag| is_masked(key) || value.as_deref().is_some_and(is_masked);
    (!tags.iter().any(is_hidden)).then_some(tags)
}
