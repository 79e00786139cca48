//! Declares the resources of `awscc`, HashiCorp's Cloud Control provider.
//!
//! Its types and attributes are CloudFormation's, which the tables do not list. So only existence,
//! tags and security group rules are compared, and any other write touches the resource.

use serde_json::Value as Json;

use super::{guards_access, own_arn, stem};
use crate::catalog::declare::Declarer;
use crate::catalog::names::{self, looks_like_ec2_id, squash};
use crate::catalog::tags;
use crate::model::{
    Declaration, DeclaredAs, EGRESS, INGRESS, Member, Peer, Reason, ResourceId, Role, Rule, Set,
    TAGS, is_aws_tag, scalar,
};
use crate::terraform::state::Resource;

/// Each set of rules, with its name as an attribute of a group and as the end of a rule's type.
const RULES: [(&str, &str); 2] =
    [(INGRESS, "security_group_ingress"), (EGRESS, "security_group_egress")];

/// The attributes that name a rule's peer.
#[rustfmt::skip]
const PEERS: [&str; 6] = [
    "cidr_ip", "cidr_ipv_6", "source_security_group_id", "source_prefix_list_id",
    "destination_security_group_id", "destination_prefix_list_id",
];

/// The declaration of a resource such as `awscc_iam_role`, whose `id` is CloudFormation's primary
/// identifier.
pub fn declaration(declarer: &Declarer) -> Option<Declaration> {
    let resource = declarer.resource;
    let (service, noun) = declarer.kind.strip_prefix("awscc_")?.split_once('_')?;
    if let Some((set, _)) = RULES.iter().find(|(_, name)| service == "ec2" && *name == noun) {
        return separate_rule(declarer, set);
    }
    let (name, aliases) = names_of(resource, service, &squash(noun))?;
    // Most of this provider's arguments are optional and computed, and its code is not read.
    let plan = declarer.plan(Reason::MaybeSet);
    let mut sets = Vec::new();
    if resource.has(TAGS) {
        sets.push(Set::new(TAGS, TAGS, DeclaredAs::Attribute, read_tags(resource), plan));
    }
    if declarer.kind == "awscc_ec2_security_group" && !has_secrets(resource) {
        sets.extend(RULES.map(|(set, argument)| {
            let blocks = resource.get(argument);
            let rules = blocks.as_array().into_iter().flatten().filter_map(read_rule);
            Set::new(set, argument, DeclaredAs::InlineOrMirror, rules, plan)
        }));
    }
    Some(Declaration {
        aliases,
        sets,
        guards_access: guards_access(declarer.kind),
        ..declarer.declaration(name, Role::Primary)
    })
}

/// The object's name, and the other names that a call may use for it.
fn names_of(
    resource: &Resource,
    service: &str,
    noun: &str,
) -> Option<(ResourceId, Vec<ResourceId>)> {
    let id = resource.text("id")?;
    if service == "ec2" {
        // The id of an Elastic IP is `ADDRESS|ALLOCATION`. Other ids in parts name only a parent.
        let id = if noun == "eip" { id.rsplit('|').next()? } else { &id };
        return looks_like_ec2_id(id).then(|| (ResourceId::ec2(id), Vec::new()));
    }
    // A resource that cannot be tagged may have its parent's ARN.
    let is_own =
        |name: &ResourceId| tags::is_taggable(resource) || noun.ends_with(name.resource_type());
    let by_arn = own_arn(resource).map(|arn| names::name("", &arn)).filter(is_own);
    let service = by_arn.as_ref().map_or(service, ResourceId::service);
    let id = names::name("", &id).id.replace('|', "/");
    let named = |noun| names::name(&format!("{service}:{noun}"), &id);
    let mut aliases = vec![named(noun), named(stem(noun))];
    aliases.extend(tags::is_taggable(resource).then(|| named("resource")));
    let name = by_arn.clone().unwrap_or_else(|| named(noun));
    aliases.retain(|alias| *alias != name);
    aliases.dedup();
    Some((name, aliases))
}

/// The declaration of an `awscc_ec2_security_group_ingress` or its egress counterpart.
fn separate_rule(declarer: &Declarer, set: &'static str) -> Option<Declaration> {
    let resource = declarer.resource;
    let group = ResourceId::ec2(resource.text("group_id")?);
    let rule = read_rule(&resource.all()).filter(|_| !has_secrets(resource))?;
    let plan = declarer.plan(Reason::Recreates);
    Some(Declaration {
        sets: vec![Set::new(set, set, DeclaredAs::Separate, [rule], plan)],
        guards_access: true,
        ..declarer.declaration(group, Role::Separate)
    })
}

/// Whether anything but a tag is sensitive. Only the tags of these types can be hashed.
fn has_secrets(resource: &Resource) -> bool {
    resource.secrets().any(|(attribute, _)| attribute != TAGS)
}

fn read_rule(block: &Json) -> Option<Member> {
    let text = |key: &str| scalar(&block[key]).filter(|text| !text.is_empty());
    let port = |key| text(key)?.parse().ok();
    let peer = Peer::parse(&PEERS.into_iter().find_map(text)?);
    let rule = Rule::new(&text("ip_protocol")?, port("from_port"), port("to_port"), peer);
    Some(Member::rule(rule, text("description")))
}

/// Most types have a list of `key` and `value`, and some have a map.
fn read_tags(resource: &Resource) -> Vec<Member> {
    let tags = resource.get(TAGS);
    let listed = tags.as_array().into_iter().flatten();
    let listed = listed.filter_map(|tag| Some((tag["key"].as_str()?, &tag["value"])));
    let mapped = tags.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let own = listed.chain(mapped).filter(|(key, _)| !is_aws_tag(key));
    own.map(|(key, value)| Member::keyed(key, scalar(value).unwrap_or_default())).collect()
}
