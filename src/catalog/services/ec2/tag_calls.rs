//! Decodes `CreateTags` and `DeleteTags`, which serve all of EC2's resource types.

use crate::catalog::Exchange;
use crate::catalog::node::{Node, is_masked};
use crate::model::{Change, Item, Member, Op, ResourceId, Selector, TAGS, is_aws_tag};

pub fn create(exchange: &Exchange) -> Option<Vec<Change>> {
    on_resources(exchange, Op::Touch { attribute: Some(TAGS.into()) }, |key, value| match value {
        Some(value) if is_masked(&value) => Op::Touch { attribute: Some(TAGS.into()) },
        value => {
            Op::Add { set: TAGS.into(), member: Member::keyed(key, value.unwrap_or_default()) }
        }
    })
}

/// A tag that is given with a value is deleted only if it has that value. A call with no tags
/// deletes them all.
pub fn delete(exchange: &Exchange) -> Option<Vec<Change>> {
    on_resources(exchange, Op::Replace { set: TAGS.into(), members: Vec::new() }, |key, value| {
        let which = Selector::of(Item::Key(key));
        Op::Remove { set: TAGS.into(), which, only_if: value.map(Into::into) }
    })
}

/// Applies `op` to each tag on each resource of the call, or `without_tags` if it lists no tags.
fn on_resources(
    exchange: &Exchange,
    without_tags: Op,
    op: impl Fn(String, Option<String>) -> Op,
) -> Option<Vec<Change>> {
    let op = |tag: &Node| match tag.text("key") {
        Some(key) if is_aws_tag(&key) => None,
        Some(key) => Some(op(key, tag.text("value"))),
        None => Some(Op::Touch { attribute: Some(TAGS.into()) }),
    };
    let ops = match &exchange.request.all("tagSet")[..] {
        [] => vec![without_tags],
        tags => tags.iter().filter_map(op).collect(),
    };
    let subjects: Vec<_> = exchange
        .request
        .ids("resourcesSet", "resourceId")
        .into_iter()
        .map(ResourceId::ec2)
        .collect();
    let changes = subjects
        .iter()
        .flat_map(|subject| ops.iter().map(move |op| Change::new(subject, op.clone())));
    (!subjects.is_empty()).then(|| changes.collect())
}
