//! Finds the tags that a state declares: a resource's own, those that are resources themselves, and
//! those of an instance's volumes.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::catalog::declare::Declarer;
use crate::catalog::names;
use crate::catalog::node::Node;
use crate::model::{
    Basis, Declaration, DeclaredAs, DeclaredMember, FromCode, KeyPattern, Member, PlanOutcome,
    Reason, Role, Set, TAGS, Verdict, is_aws_tag, scalar,
};
use crate::terraform::facts::Provider;
use crate::terraform::state::Resource;

const TAGS_ALL: &str = "tags_all";
const VOLUME_TAGS: &str = "volume_tags";

/// The types that declare a single tag, each with the kind of object that it tags and the argument
/// that names the object.
const SEPARATE: [(&str, &str, &str); 6] = [
    ("aws_ec2_tag", "ec2:resource", "resource_id"),
    ("aws_dynamodb_tag", "dynamodb:table", "resource_arn"),
    ("aws_ecs_tag", "ecs:resource", "resource_arn"),
    ("aws_organizations_tag", "organizations:resource", "resource_id"),
    ("aws_secretsmanager_tag", "secretsmanager:secret", "secret_id"),
    ("aws_transfer_tag", "transfer:resource", "resource_arn"),
];

type Tags = BTreeMap<String, String>;

/// Whether this argument of this resource type holds tags, or the value of one.
pub fn is_catalogued(kind: &str, path: &str) -> bool {
    [TAGS, TAGS_ALL].contains(&path)
        || path == "value" && SEPARATE.iter().any(|(name, ..)| *name == kind)
}

pub fn is_taggable(resource: &Resource) -> bool {
    resource.has(TAGS_ALL) || resource.has(TAGS)
}

/// A resource's tags, including the provider's default tags.
pub fn own(declarer: &Declarer) -> Set {
    let resource = declarer.resource;
    let own = read_tags(&resource.get(TAGS));
    let all = read_tags(&resource.get(TAGS_ALL)).into_iter().chain(own.clone()).collect();
    // A plan shows every edit in `tags`, except the removal of a default tag, which it shows in
    // `tags_all`. An apply sends only what differs in `tags_all`.
    let removed = |key: &str| {
        (!own.contains_key(key)).then(|| declarer.unless_ignored(&[TAGS_ALL, key], Reason::Tags))
    };
    let reason = if declarer.ignores(&[TAGS_ALL]) { Reason::ProposedOnly } else { Reason::Tags };
    tag_set(declarer, TAGS, all, reason, removed)
}

/// The declaration of a resource that is a single tag, such as `aws_ec2_tag`.
pub fn separate(declarer: &Declarer) -> Option<Declaration> {
    let resource = declarer.resource;
    let (_, kind, id) = SEPARATE.iter().find(|(name, ..)| *name == declarer.kind)?;
    let key = resource.text("key")?;
    let member = |value: &Json| Member::keyed(&key, scalar(value).unwrap_or_default());
    let changed = declarer.unless_ignored(&["value"], Reason::Argument);
    let removed = declarer.plan(Reason::Recreates);
    let set = Set {
        members: vec![DeclaredMember { member: member(&resource.get("value")), changed, removed }],
        code: declarer
            .code_value("value")
            .map(|from_code| from_code.map(|value| vec![member(value)])),
        ..Set::new(TAGS, "value", DeclaredAs::Separate, [], changed)
    };
    let name = names::name(kind, &resource.text(id)?);
    Some(Declaration { sets: vec![set], ..declarer.declaration(name, Role::Separate) })
}

/// The id and tags of each of an instance's volumes. The tags come from `volume_tags` if the
/// instance has any, and otherwise from the volume's own block.
pub fn volumes(declarer: &Declarer) -> impl Iterator<Item = (String, Set)> {
    let resource = declarer.resource;
    let volume_tags = read_tags(&resource.get(VOLUME_TAGS));
    let root = resource.get("root_block_device");
    let mut others = resource.get("ebs_block_device");
    // If the code has no `ebs_block_device`, the state only mirrors the volumes attached later.
    if volume_tags.is_empty() && declarer.ownership("ebs_block_device") == Reason::Omitted {
        others = Json::Null;
    }
    let root = Node::new(&root).elements();
    let others = Node::new(&others).elements();
    let has_several = root.len() + others.len() > 1;
    let own = read_tags(&resource.get(TAGS));
    let mut defaults = read_tags(&resource.get(TAGS_ALL));
    defaults.retain(|key, _| !own.contains_key(key) && !volume_tags.contains_key(key));

    let volume = |block: &Json, argument| {
        let set = if volume_tags.is_empty() {
            let tags =
                read_tags(&block[TAGS_ALL]).into_iter().chain(read_tags(&block[TAGS])).collect();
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
            let tags = defaults.clone().into_iter().chain(volume_tags.clone()).collect();
            let removed = |key: &str| {
                defaults.contains_key(key).then(|| declarer.plan(Reason::NeverCompared))
            };
            let mut set = tag_set(declarer, VOLUME_TAGS, tags, Reason::Tags, removed);
            let plans = set
                .members
                .iter_mut()
                .flat_map(|declared| [&mut declared.changed, &mut declared.removed]);
            for plan in plans.filter(|plan| has_several && plan.verdict() == Verdict::Reverts) {
                *plan = plan.with_reason(Reason::Merged);
            }
            set
        };
        Some((scalar(&block["volume_id"])?, set))
    };
    let root = root.iter().filter_map(|block| volume(block.json(), "root_block_device.tags"));
    let others = others.iter().filter_map(|block| volume(block.json(), "ebs_block_device.tags"));
    root.chain(others).collect::<Vec<_>>().into_iter()
}

/// Builds the set of tags in `argument`, applying `ignore_tags` and `ignore_changes`.
///
/// `removed` gives the verdict on removing a tag, if that differs from the verdict on changing it.
fn tag_set(
    declarer: &Declarer,
    argument: &'static str,
    tags: Tags,
    reason: Reason,
    removed: impl Fn(&str) -> Option<PlanOutcome>,
) -> Set {
    let path: Vec<_> = argument.split('.').collect();
    let mut exceptions = Vec::new();
    let mut plan = declarer.unless_ignored(&path, reason);
    let reverts = plan.verdict() == Verdict::Reverts;
    if let Some(Provider { ignore_tags, assumes_defaults, .. }) = declarer.provider {
        let keys = ignore_tags.keys.iter().cloned().map(KeyPattern::Exact);
        let patterns = keys.chain(ignore_tags.key_prefixes.iter().cloned().map(KeyPattern::Prefix));
        let reason =
            if *assumes_defaults && reverts { Reason::MaybeIgnored } else { Reason::IgnoreTags };
        exceptions.extend(
            patterns.map(|pattern| (pattern, PlanOutcome { reason, basis: Basis::Source })),
        );
    }
    for key in declarer.ignored_keys(&path) {
        exceptions.push((KeyPattern::Exact(key.clone()), declarer.plan(Reason::IgnoreChanges)));
    }
    let prefix = format!("{argument}.");
    for (path, _) in declarer
        .code
        .iter()
        .flat_map(|code| &code.arguments)
        .filter(|(_, tag)| tag.follows_cloud && reverts)
    {
        let key = path.strip_prefix(&prefix).map(|key| KeyPattern::Exact(key.into()));
        exceptions.extend(key.map(|key| (key, declarer.plan(Reason::FollowsCloud))));
    }
    if reverts && may_ignore_any_tag(declarer) {
        plan = plan.with_reason(Reason::MaybeIgnored);
    }

    let code = code_value(declarer, argument);
    let mut set =
        Set { exceptions, code, ..Set::new(TAGS, argument, DeclaredAs::Attribute, [], plan) };
    for (key, value) in tags {
        // A tag that is in the state cannot be one that the provider ignores.
        let changed = match set.plan_for(&key) {
            plan if plan.reason == Reason::MaybeIgnored => plan.with_reason(reason),
            plan => plan,
        };
        let removed = removed(&key).unwrap_or(changed);
        set.members.push(DeclaredMember { member: Member::keyed(key, value), changed, removed });
    }
    set
}

/// Whether the provider's `ignore_tags` is not wholly known.
fn may_ignore_any_tag(declarer: &Declarer) -> bool {
    let Declarer { resource, code, provider, .. } = declarer;
    // With no provider block there is nothing to ignore, unless the state shows that there was one:
    // it names an alias, or has default tags.
    let had_provider_block = || {
        let own = read_tags(&resource.get(TAGS));
        let has_default_tags =
            read_tags(&resource.get(TAGS_ALL)).keys().any(|key| !own.contains_key(key));
        resource.provider.contains("aws.") || has_default_tags
    };
    match provider {
        Some(provider) => provider.ignore_tags.partial,
        None => code.is_some() && !resource.provider.is_empty() && had_provider_block(),
    }
}

/// The tags that the code asks for: the provider's default tags, overridden by the resource's own.
fn code_value(declarer: &Declarer, argument: &str) -> Option<FromCode<Vec<Member>>> {
    let code = declarer.code?;
    let mut tags = Tags::new();
    // If no provider block was found, it may be generated, and may have default tags.
    let mut partial = declarer.provider.is_none() || code.assumes_defaults;
    let defaults = declarer.provider.and_then(|provider| provider.default_tags.as_ref());
    for layer in defaults.into_iter().chain(declarer.argument(argument)) {
        let known = layer.value.as_ref().filter(|_| !layer.assumed && !layer.maybe);
        // A layer that is not fully known may override any tag from the one before.
        if layer.partial || known.is_none() {
            tags.clear();
            partial = true;
        }
        tags.extend(known.into_iter().flat_map(read_tags));
    }
    let value = tags.into_iter().map(|(key, value)| Member::keyed(key, value)).collect();
    Some(FromCode { value, assumed: false, partial })
}

/// Reads a JSON map of tags, except those that AWS manages.
fn read_tags(json: &Json) -> Tags {
    let entries = json.as_object().into_iter().flatten().filter(|(key, _)| !is_aws_tag(key));
    entries.filter_map(|(key, value)| Some((key.clone(), scalar(value)?))).collect()
}
