//! Tags: the two calls that change them, and their homes in a state.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::groups::one_or_many;
use crate::catalog::declare::Declarer;
use crate::catalog::request::{Node, is_masked};
use crate::catalog::row::Exchange;
use crate::drift::change::{Change, Op, Selector};
use crate::drift::holding::{Held, Holding, Home, KeyPattern, Role, Set, Told};
use crate::drift::object::Name;
use crate::drift::verdict::{Basis, Plan, Reason, Verdict};
use crate::shape::{Item, Member, TAGS, is_aws_tag, scalar};

const TAGS_ALL: &str = "tags_all";
const VOLUME_TAGS: &str = "volume_tags";
pub const OWN: [&str; 2] = [TAGS, TAGS_ALL];

type Tags = BTreeMap<String, String>;

pub fn create(exchange: &Exchange) -> Option<Vec<Change>> {
    on_resources(exchange, Op::Touch { attribute: Some(TAGS.into()) }, |key, value| match value {
        Some(value) if is_masked(&value) => Op::Touch { attribute: Some(TAGS.into()) },
        value => {
            Op::Add { set: TAGS.into(), member: Member::keyed(key, value.unwrap_or_default()) }
        }
    })
}

/// A tag given with a value goes only if it has that value. With no tags given, all go.
pub fn delete(exchange: &Exchange) -> Option<Vec<Change>> {
    on_resources(exchange, Op::Replace { set: TAGS.into(), members: Vec::new() }, |key, value| {
        let which = Selector { item: Some(Item::Key(key)), id: None };
        Op::Remove { set: TAGS.into(), which, only_if: value.map(Into::into) }
    })
}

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
    let subjects: Vec<_> =
        exchange.request.ids("resourcesSet", "resourceId").into_iter().map(Name::ec2).collect();
    let changes =
        subjects.iter().flat_map(|it| ops.iter().map(move |op| Change::new(it, op.clone())));
    (!subjects.is_empty()).then(|| changes.collect())
}

/// A resource's own tags, which with the provider's default tags make up `tags_all`.
pub fn own(declarer: &Declarer) -> Set {
    let resource = declarer.resource;
    let own = map(&resource.get(TAGS));
    let all = map(&resource.get(TAGS_ALL)).into_iter().chain(own.clone()).collect();
    // Every edit shows in `tags`, but for the removal of a default tag, which shows in `tags_all`.
    // The provider sends only what differs in the latter.
    let removed = |key: &str| {
        (!own.contains_key(key)).then(|| declarer.unless_ignored(&[TAGS_ALL, key], Reason::Tags))
    };
    let reason = if declarer.ignores(&[TAGS_ALL]) { Reason::ProposedOnly } else { Reason::Tags };
    tag_set(declarer, TAGS, all, reason, removed)
}

/// `aws_ec2_tag`.
pub fn separate(declarer: &Declarer) -> Option<Vec<Holding>> {
    let resource = declarer.resource;
    let key = resource.text("key")?;
    let member = |value: &Json| Member::keyed(&key, scalar(value).unwrap_or_default());
    let changed = declarer.unless_ignored(&["value"], Reason::Argument);
    let held = Held {
        member: member(&resource.get("value")),
        changed,
        removed: declarer.plan(Reason::Recreates),
    };
    let set = Set {
        name: TAGS,
        argument: "value",
        home: Home::Separate,
        members: vec![held],
        plan: changed,
        exceptions: Vec::new(),
        code: declarer.told("value").map(|told| told.map(|value| vec![member(value)])),
    };
    Some(vec![Holding {
        sets: vec![set],
        ..declarer.holding(&resource.text("resource_id")?, Role::Piece)
    }])
}

/// The id and tags of each of an instance's volumes.
pub fn volumes(declarer: &Declarer) -> impl Iterator<Item = (String, Set)> {
    let resource = declarer.resource;
    let shared = map(&resource.get(VOLUME_TAGS));
    let (root, mut others) = (resource.get("root_block_device"), resource.get("ebs_block_device"));
    // Where the code has no such block, it mirrors whatever has been attached since.
    if shared.is_empty() && declarer.ownership("ebs_block_device") == Reason::Omitted {
        others = Json::Null;
    }
    let (root, others) = (one_or_many(&root), one_or_many(&others));
    let several = root.len() + others.len() > 1;
    let own = map(&resource.get(TAGS));
    let mut defaults = map(&resource.get(TAGS_ALL));
    defaults.retain(|key, _| !own.contains_key(key) && !shared.contains_key(key));

    let volume = |block: &Json, argument| {
        let set = if shared.is_empty() {
            let tags = map(&block[TAGS_ALL]).into_iter().chain(map(&block[TAGS])).collect();
            let reason = match declarer.ownership(argument) {
                _ if argument.starts_with("ebs") => Reason::NeverCompared,
                Reason::Argument | Reason::Default => Reason::Tags,
                other => other,
            };
            let is_default = |key: &str| reason == Reason::Tags && block[TAGS][key].is_null();
            tag_set(declarer, argument, tags, reason, |key| {
                is_default(key).then(|| declarer.plan(Reason::NeverCompared))
            })
        } else {
            let tags = defaults.clone().into_iter().chain(shared.clone()).collect();
            let removed = |key: &str| {
                defaults.contains_key(key).then(|| declarer.plan(Reason::NeverCompared))
            };
            let mut set = tag_set(declarer, VOLUME_TAGS, tags, Reason::Tags, removed);
            let plans =
                set.members.iter_mut().flat_map(|held| [&mut held.changed, &mut held.removed]);
            for plan in plans.filter(|plan| several && plan.verdict() == Verdict::Reverts) {
                *plan = plan.because(Reason::Merged);
            }
            set
        };
        Some((scalar(&block["volume_id"])?, set))
    };
    let root = root.iter().filter_map(|block| volume(block, "root_block_device.tags"));
    let others = others.iter().filter_map(|block| volume(block, "ebs_block_device.tags"));
    root.chain(others).collect::<Vec<_>>().into_iter()
}

/// `removed` gives the verdict on removing a tag, where that differs from changing it.
fn tag_set(
    declarer: &Declarer,
    argument: &'static str,
    tags: Tags,
    reason: Reason,
    removed: impl Fn(&str) -> Option<Plan>,
) -> Set {
    let path: Vec<_> = argument.split('.').collect();
    let mut exceptions = Vec::new();
    let mut plan = declarer.unless_ignored(&path, reason);
    if let Some(ignored) = declarer.provider.map(|provider| &provider.ignore_tags) {
        let keys = ignored.keys.iter().cloned().map(KeyPattern::Exact);
        let patterns = keys.chain(ignored.key_prefixes.iter().cloned().map(KeyPattern::Prefix));
        let unseen = Plan { reason: Reason::IgnoreTags, basis: Basis::Source };
        exceptions.extend(patterns.map(|pattern| (pattern, unseen)));
        if ignored.partial && plan.verdict() == Verdict::Reverts {
            plan = plan.because(Reason::MaybeIgnored);
        }
    }
    let ignored =
        declarer.code.iter().flat_map(|code| &code.ignore_changes).filter_map(|it| it.split_last());
    for (key, _) in ignored.filter(|(_, parent)| *parent == path) {
        exceptions.push((KeyPattern::Exact(key.clone()), plan.because(Reason::IgnoreChanges)));
    }

    let code = told(declarer, argument);
    let mut set = Set {
        name: TAGS,
        argument,
        home: Home::Attribute,
        members: Vec::new(),
        plan,
        exceptions,
        code,
    };
    for (key, value) in tags {
        // A tag that reached the state is not among those that the provider ignores.
        let changed = match set.plan_for(&key) {
            plan if plan.reason == Reason::MaybeIgnored => plan.because(reason),
            plan => plan,
        };
        let removed = removed(&key).unwrap_or(changed);
        set.members.push(Held { member: Member::keyed(key, value), changed, removed });
    }
    set
}

/// The tags that the code asks for: the provider's defaults under the resource's own.
fn told(declarer: &Declarer, argument: &str) -> Option<Told<Vec<Member>>> {
    declarer.code?;
    // With no provider block in sight, it may be generated, and have default tags.
    let (mut tags, mut assumed, mut partial) = (Tags::new(), false, declarer.provider.is_none());
    let defaults = declarer.provider.and_then(|provider| provider.default_tags.as_ref());
    for layer in defaults.into_iter().chain(declarer.argument(argument)) {
        if layer.partial || layer.maybe || layer.value.is_none() {
            tags.clear();
            partial = true;
        }
        tags.extend(layer.value.iter().flat_map(map));
        assumed |= layer.assumed;
    }
    let value = tags.into_iter().map(|(key, value)| Member::keyed(key, value)).collect();
    Some(Told { value, assumed, partial })
}

fn map(json: &Json) -> Tags {
    let entries = json.as_object().into_iter().flatten().filter(|(key, _)| !is_aws_tag(key));
    entries.filter_map(|(key, value)| Some((key.clone(), scalar(value)?))).collect()
}
