//! Declares security group rules, in each way that Terraform can: inline blocks, either kind of
//! rule resource, or an exclusive resource.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::catalog::declare::Declarer;
use crate::model::{
    Declaration, DeclaredAs, DeclaredMember, EGRESS, FromCode, INGRESS, Member, Peer, PlanOutcome,
    Reason, ResourceId, Role, Rule, Set, scalar,
};
use crate::terraform::state::Resource;

pub const SETS: [&str; 2] = [INGRESS, EGRESS];

/// The arguments that make up an `aws_vpc_security_group_ingress_rule` or its egress counterpart.
#[rustfmt::skip]
pub const BOUND_RULE: [&str; 8] = [
    "ip_protocol", "from_port", "to_port", "description",
    "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
];

/// The arguments that make up an `aws_security_group_rule`.
#[rustfmt::skip]
pub const LEGACY_RULE: [&str; 9] = [
    "protocol", "from_port", "to_port", "description",
    "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "source_security_group_id", "self",
];

/// The arguments that name a rule's peers, in an inline block or either kind of rule resource.
#[rustfmt::skip]
const PEERS: [&str; 9] = [
    "cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups", "source_security_group_id",
    "cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id",
];

/// The id of an `aws_vpc`, unless its CIDR block suggests that it is an imported default VPC.
pub fn custom_vpc(resource: &Resource) -> Option<String> {
    let is_custom = resource.kind == "aws_vpc"
        && resource.text("cidr_block").as_deref() != Some("172.31.0.0/16");
    is_custom.then(|| resource.text("id"))?
}

/// Declares a group's `ingress` and `egress`, which are inline rules or only a mirror.
pub fn group(declarer: &Declarer, mut group: Declaration) -> Vec<Declaration> {
    let resource = declarer.resource;
    // Calls can refer to a group by name only in a default VPC.
    if resource.text("vpc_id").is_none_or(|vpc| !declarer.custom_vpcs.contains(&vpc)) {
        group.aliases.extend(resource.text("name").map(ResourceId::group_named));
    }
    let id = group.name.id.clone();
    let rules = |blocks: &Json| {
        let rules =
            one_or_many(blocks).iter().flat_map(|block| members(|key| block[key].clone(), &id));
        rules.collect::<Vec<_>>()
    };
    for name in SETS.into_iter().filter(|_| !declarer.names_only) {
        let (declared_as, reason) = declarer.inline_or_mirror(name, declarer.ownership(name));
        let plan = declarer.unless_ignored(&[name], reason);
        // Without source facts, a member that counts as declared is assumed to be inline.
        let member_plan = if plan.reason == Reason::NoSource {
            PlanOutcome::inferred(Reason::Inline)
        } else {
            plan
        };
        let code = declarer.code_value(name).map(|from_code| from_code.map(rules));
        group.sets.push(Set {
            code,
            ..set(name, declared_as, rules(&resource.get(name)), plan, member_plan, member_plan)
        });
    }
    vec![group]
}

/// Declares an `aws_vpc_security_group_*_rule`, which is bound to its rule by id. It is both a
/// member of its group and an object with tags of its own.
pub fn bound_rule(declarer: &Declarer, mut rule: Declaration) -> Vec<Declaration> {
    let resource = declarer.resource;
    let Some(group) = resource.text("security_group_id") else { return vec![rule] };
    let name = if resource.kind.contains(EGRESS) { EGRESS } else { INGRESS };
    let with_id = |members: Vec<Member>| {
        members
            .into_iter()
            .map(|member| member.with_id(Some(rule.name.id.clone())))
            .collect::<Vec<_>>()
    };
    let ignored = BOUND_RULE.iter().filter(|field| declarer.ignores(&[field]));
    let declared_as =
        DeclaredAs::TrackedById { ignored: ignored.map(|field| (*field).into()).collect() };

    let follows_cloud = BOUND_RULE.iter().any(|argument| declarer.follows_cloud(argument));
    let changed =
        declarer.plan(if follows_cloud { Reason::FollowsCloud } else { Reason::Argument });
    let removed = declarer.plan(Reason::Recreates);
    let declared = with_id(members(|key| resource.get(key), &group));
    let code = rules_in_code(declarer, &group).map(|from_code| from_code.map(with_id));
    let set = Set { code, ..set(name, declared_as, declared, changed, changed, removed) };
    rule.parent = Some(ResourceId::ec2(&group));
    let group_part = declarer.declaration(ResourceId::ec2(&group), Role::Separate);
    vec![Declaration { sets: vec![set], guards_access: true, ..group_part }, rule]
}

/// Declares an `aws_security_group_rule`. The state has the rule's id only if it has one peer.
pub fn legacy_rule(declarer: &Declarer, group_part: Declaration) -> Vec<Declaration> {
    let resource = declarer.resource;
    let group = group_part.name.id.clone();
    let name = if resource.text("type").as_deref() == Some(EGRESS) { EGRESS } else { INGRESS };
    let mut declared = members(|key| resource.get(key), &group);
    if let [only] = &mut declared[..] {
        only.id = resource.text("security_group_rule_id");
    }
    let changed = declarer.unless_ignored(&["description"], Reason::Default);
    let set = set(
        name,
        DeclaredAs::Separate,
        declared,
        changed,
        changed,
        declarer.plan(Reason::Recreates),
    );
    vec![Declaration {
        sets: vec![Set { code: rules_in_code(declarer, &group), ..set }],
        ..group_part
    }]
}

/// Declares an `aws_vpc_security_group_rules_exclusive`, which lists the ids of all the group's
/// rules.
pub fn exclusive(declarer: &Declarer, group_part: Declaration) -> Vec<Declaration> {
    let sets =
        [(INGRESS, "ingress_rule_ids"), (EGRESS, "egress_rule_ids")].map(|(name, argument)| {
            let ids =
                one_or_many(&declarer.resource.get(argument)).iter().filter_map(scalar).collect();
            let plan = declarer.unless_ignored(&[argument], Reason::Exclusive);
            set(name, DeclaredAs::Exclusive { ids }, Vec::new(), plan, plan, plan)
        });
    vec![Declaration { sets: sets.into(), ..group_part }]
}

/// A set of rules. `plan` is the verdict on adding a rule, and `changed` and `removed` are the
/// verdicts for the declared ones.
fn set(
    name: &'static str,
    declared_as: DeclaredAs,
    members: Vec<Member>,
    plan: PlanOutcome,
    changed: PlanOutcome,
    removed: PlanOutcome,
) -> Set {
    let members =
        members.into_iter().map(|member| DeclaredMember { member, changed, removed }).collect();
    Set { members, ..Set::new(name, name, declared_as, [], plan) }
}

/// The rules that a rule resource's code asks for, if all of it can be evaluated.
fn rules_in_code(declarer: &Declarer, group: &str) -> Option<FromCode<Vec<Member>>> {
    declarer.knows_all(BOUND_RULE.into_iter().chain(LEGACY_RULE)).then_some(())?;
    let get = |key: &str| {
        declarer.code_value(key).map(|from_code| from_code.value.clone()).unwrap_or_default()
    };
    Some(FromCode { value: members(get, group), assumed: false, partial: false })
}

/// One member for each peer of an inline block or a rule resource, whose fields `get` reads.
fn members(get: impl Fn(&str) -> Json, group: &str) -> Vec<Member> {
    let text = |key| scalar(&get(key)).filter(|text| !text.is_empty());
    let port = |key| text(key)?.parse().ok();
    let Some(protocol) = text("protocol").or_else(|| text("ip_protocol")) else {
        return Vec::new();
    };
    let peers = PEERS
        .iter()
        .flat_map(|key| one_or_many(&get(key)).to_vec())
        .filter_map(|peer| scalar(&peer));
    let own = (text("self").as_deref() == Some("true")).then(|| group.to_owned());
    let peers: BTreeSet<_> =
        peers.chain(own).filter(|peer| !peer.is_empty()).map(|peer| Peer::parse(&peer)).collect();
    let rule = |peer| Rule::new(&protocol, port("from_port"), port("to_port"), peer);
    peers.into_iter().map(|peer| Member::rule(rule(peer), text("description"))).collect()
}

fn one_or_many(json: &Json) -> &[Json] {
    match json {
        Json::Array(elements) => elements,
        Json::Null => &[],
        one => std::slice::from_ref(one),
    }
}
