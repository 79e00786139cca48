//! The tag calls of every service but EC2. They have some sixty spellings, and one meaning.

use serde_json::Value as Json;

use crate::catalog::Exchange;
use crate::catalog::fallback::{Key, keys};
use crate::catalog::names::squash;
use crate::catalog::node::{Node, is_masked};
use crate::model::{Change, Item, Member, Op, Selector, TAGS, is_aws_tag, scalar};

/// A tag's key, and its value if the call gives one.
type Tag = (String, Option<String>);

pub fn is_tagging(event: &str) -> bool {
    let after =
        |verb: &&str| event.strip_prefix(*verb).is_some_and(|rest| rest.starts_with("Tags"));
    event.starts_with("Tag")
        || event.starts_with("Untag")
        || event.ends_with("Tagging")
        || ["Add", "Remove", "Create", "Delete", "Update", "Change", "Set"].iter().any(after)
}

pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let Exchange { service, event, request, response, .. } = *exchange;
    // The tagging API works across services, and lists what it failed to tag.
    let mut keys = keys(request, Some(service).filter(|it| *it != "tag"));
    keys.sort_by_key(|key| (!key.noun.starts_with("resource"), !key.values[0].starts_with("arn:")));
    let failed = |value: &&String| {
        response.field("failedResourcesMap").is_some_and(|it| it.json().get(value).is_some())
    };
    let key: &Key = keys.first()?;
    let noun = request.text("resourceType").map_or(key.noun.clone(), |it| squash(&it));

    let ops = ops(event, request);
    let mut changes = Vec::new();
    for value in key.values.iter().filter(|it| !failed(it)) {
        let names = key.names(service, &[&noun, "resource"], value);
        let change =
            |op: &Op| Change::first_known(names.iter().map(|it| Change::new(it, op.clone())));
        changes.extend(ops.iter().filter_map(change));
    }
    Some(changes)
}

fn ops(event: &str, request: Node) -> Vec<Op> {
    let removes = |name: &str| ["untag", "remove", "delete"].iter().any(|it| name.contains(it));
    let (mut added, mut ops, mut listed) = (Vec::new(), Vec::new(), false);
    for (name, node) in request.fields().map(|(name, node)| (squash(name), node)) {
        let lists_tags = name.contains("tag") && !name.contains("stage") || name == "keys";
        if !lists_tags || node.json() == "" {
            continue;
        }
        let Some(tags) = tags(node.json(), true) else { return vec![unknown()] };
        listed = true;
        for (key, value) in tags.into_iter().filter(|(key, _)| !is_aws_tag(key)) {
            if removes(&event.to_lowercase()) || removes(&name) {
                ops.push(Selector::of(Item::Key(key)).removal(TAGS));
            } else {
                added.push(Member::keyed(key, value.unwrap_or_default()));
            }
        }
    }
    // S3 and Inspector take the whole set.
    if event.starts_with("Delete") && event.ends_with("Tagging")
        || listed && (event.ends_with("Tagging") || event.starts_with("SetTags"))
    {
        return vec![Op::Replace { set: TAGS.into(), members: added }];
    }
    ops.extend(added.into_iter().map(|member| Op::Add { set: TAGS.into(), member }));
    if listed { ops } else { vec![unknown()] }
}

fn unknown() -> Op {
    Op::Touch { attribute: Some(TAGS.into()) }
}

/// Only at the top can an object be a map of tags, whose keys may be anything, `Key` included.
fn tags(json: &Json, is_top: bool) -> Option<Vec<Tag>> {
    let node = Node::new(json);
    let each =
        |all: Vec<&Json>| all.into_iter().map(|it| tags(it, false)).collect::<Option<Vec<_>>>();
    let tags = match json {
        Json::Array(elements) => each(elements.iter().collect())?.concat(),
        Json::Object(entries) => {
            let entries = entries.iter().filter(|(key, _)| *key != "xmlns");
            let map = entries.clone().map(|(key, value)| Some((key.clone(), Some(scalar(value)?))));
            match (node.text("key|tagKey"), map.collect::<Option<Vec<_>>>()) {
                (_, Some(map)) if is_top && !map.iter().any(|(key, _)| key == "TagSet") => map,
                (Some(key), Some(_)) => vec![(key, node.text("value|tagValue"))],
                _ => each(entries.map(|(_, inner)| inner).collect())?.concat(),
            }
        }
        one => {
            scalar(one).filter(|key| !key.is_empty()).map(|key| (key, None)).into_iter().collect()
        }
    };
    let is_hidden = |(key, value): &Tag| is_masked(key) || value.as_deref().is_some_and(is_masked);
    (!tags.iter().any(is_hidden)).then_some(tags)
}
