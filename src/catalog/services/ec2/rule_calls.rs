//! Decodes the calls on security group rules. Each change is to one rule with one peer, which is a
//! CIDR block, a prefix list or another group.

use crate::catalog::Exchange;
use crate::catalog::node::Node;
use crate::model::{Change, EGRESS, INGRESS, Item, Member, Op, Peer, ResourceId, Rule, Selector};

/// The lists of peers in a permission, and the keys that may name the peer in an element.
const PEER_LISTS: [(&str, &[&str]); 5] = [
    ("ipRanges", &["cidrIp"]),
    ("ipv6Ranges", &["cidrIpv6"]),
    ("prefixListIds", &["prefixListId"]),
    ("groups", &["groupId", "groupName"]),
    ("userIdGroupPairs", &["groupId", "groupName"]),
];

/// Where a rule with one peer names that peer: in a response, an edit, or the flat form of a
/// request.
const PEERS: [&str; 7] = [
    "cidrIpv4",
    "cidrIpv6",
    "cidrIp",
    "prefixListId",
    "referencedGroupId",
    "referencedGroupInfo.groupId",
    "sourceSecurityGroupName",
];

/// The lists in which a response gives the rules that were created or revoked, with their ids.
const CREATED: &str = "securityGroupRuleSet";
const REVOKED: &str = "revokedSecurityGroupRuleSet";

/// Handles a `DeleteSecurityGroup` that gives the group's name instead of its id.
pub fn delete_by_name(exchange: &Exchange, changes: &mut Vec<Change>) {
    if changes.is_empty() {
        changes.extend(on_group(exchange, vec![Op::Delete]).into_iter().flatten());
    }
}

/// Decodes `AuthorizeSecurityGroupIngress` and `AuthorizeSecurityGroupEgress`.
pub fn authorize(exchange: &Exchange) -> Option<Vec<Change>> {
    let add = |member| Op::Add { set: direction(exchange), member };
    on_group(exchange, rules(exchange, CREATED).into_iter().map(add).collect())
}

/// Decodes `RevokeSecurityGroupIngress` and `RevokeSecurityGroupEgress`, which name rules by
/// content or by id.
pub fn revoke(exchange: &Exchange) -> Option<Vec<Change>> {
    // In a default VPC, a permission that matches no rule is no error. The response lists it.
    let unmatched = permissions(exchange.response, "unknownIpPermissionSet");
    let mut revoked = rules(exchange, REVOKED);
    revoked.retain(|member| {
        member.id.is_some() || unmatched.iter().all(|unknown| unknown.item != member.item)
    });
    let mut ids = exchange.request.ids("securityGroupRuleIds", "securityGroupRuleId");
    ids.retain(|id| revoked.iter().all(|member| member.id.as_ref() != Some(id)));
    if revoked.is_empty() && ids.is_empty() && !unmatched.is_empty() {
        return Some(Vec::new());
    }

    let by_content =
        revoked.into_iter().map(|rule| Selector { item: Some(rule.item), id: rule.id });
    let by_id = ids.into_iter().map(|id| Selector { item: None, id: Some(id) });
    let remove = |which| Op::Remove { set: direction(exchange), which, only_if: None };
    on_group(exchange, by_content.chain(by_id).map(remove).collect())
}

/// Decodes `ModifySecurityGroupRules`, which rewrites rules by id.
pub fn modify(exchange: &Exchange) -> Option<Vec<Change>> {
    let edit = |update: Node| {
        let member = update.field("securityGroupRule").and_then(single);
        match update.text("securityGroupRuleId").zip(member) {
            Some((id, member)) => Op::Edit { id, member },
            None => Op::Touch { attribute: None },
        }
    };
    on_group(
        exchange,
        either_list(exchange.request, "securityGroupRule").into_iter().map(edit).collect(),
    )
}

/// Decodes the two `UpdateSecurityGroupRuleDescriptions` calls.
pub fn describe(exchange: &Exchange) -> Option<Vec<Change>> {
    let by_content = permissions(exchange.request, "ipPermissions").into_iter();
    let by_content =
        by_content.map(|rule| (Selector { item: Some(rule.item), id: None }, rule.value));
    let by_id = either_list(exchange.request, "securityGroupRuleDescription")
        .into_iter()
        .filter_map(|update| {
            let which = Selector { item: None, id: Some(update.text("securityGroupRuleId")?) };
            Some((which, update.text("description").unwrap_or_default().into()))
        });
    let describe = |(which, value)| Op::Describe { set: direction(exchange), which, value };
    on_group(exchange, by_content.chain(by_id).map(describe).collect())
}

/// Applies the operations to the group that the call names. If a rule was not understood, the group
/// is marked as touched.
fn on_group(exchange: &Exchange, mut ops: Vec<Op>) -> Option<Vec<Change>> {
    let Exchange { request, response, .. } = exchange;
    let paths = ["groupId".into(), format!("{CREATED}.groupId"), format!("{REVOKED}.groupId")];
    let id = request.text("groupId").or_else(|| paths.iter().find_map(|path| response.text(path)));
    let group = id
        .map(ResourceId::ec2)
        .or_else(|| request.text("groupName").map(ResourceId::group_named))?;
    let response_has_rules = [CREATED, REVOKED].iter().any(|list| response.field(list).is_some());
    let has_unreadable =
        request.all("ipPermissions").into_iter().any(|node| permission(node).is_empty());
    if ops.is_empty() || has_unreadable && !response_has_rules {
        ops.push(Op::Touch { attribute: None });
    }
    Some(ops.into_iter().map(|op| Change::new(&group, op)).collect())
}

fn direction(exchange: &Exchange) -> String {
    if exchange.event.ends_with("Egress") { EGRESS } else { INGRESS }.into()
}

/// The rules of a call: those that the response lists with their ids, and any others in the
/// request.
fn rules(exchange: &Exchange, response_list: &str) -> Vec<Member> {
    let mut rules: Vec<_> =
        exchange.response.all(response_list).into_iter().filter_map(single).collect();
    let response_has_rules = !rules.is_empty();
    for requested in
        permissions(exchange.request, "ipPermissions").into_iter().chain(single(exchange.request))
    {
        // If the request names a peer group by name, the response has the same rule with its id.
        let by_name = matches!(&requested.item, Item::Rule(Rule { peer: Peer::GroupName(_), .. }));
        match rules.iter_mut().find(|rule| rule.item == requested.item) {
            Some(rule) if rule.value.is_empty() => rule.value = requested.value,
            None if !(by_name && response_has_rules) => rules.push(requested),
            _ => {}
        }
    }
    rules
}

fn permissions(parent: Node, list: &str) -> Vec<Member> {
    parent.all(list).into_iter().flat_map(permission).collect()
}

/// One rule for each peer of an `IpPermission`.
fn permission(node: Node) -> Vec<Member> {
    let rules =
        |(peers, keys)| node.all(peers).into_iter().filter_map(move |peer| rule(node, peer, keys));
    PEER_LISTS.into_iter().flat_map(rules).collect()
}

/// Reads a rule that has one peer, with its id if it has one.
pub fn single(node: Node) -> Option<Member> {
    Some(rule(node, node, &PEERS)?.with_id(node.text("securityGroupRuleId")))
}

/// Reads the protocol and ports from `traffic`, and the peer and description from `peer`.
fn rule(traffic: Node, peer: Node, peer_keys: &[&str]) -> Option<Member> {
    let name = peer_keys.iter().find_map(|key| peer.text(key).filter(|name| !name.is_empty()))?;
    let from = traffic.number("fromPort");
    let to = traffic.number("toPort");
    let rule = Rule::new(&traffic.text("ipProtocol")?, from, to, Peer::parse(&name));
    let needs_ports = matches!(rule.protocol.as_str(), "tcp" | "udp");
    (!needs_ports || from.and(to).is_some()).then(|| Member::rule(rule, peer.text("description")))
}

/// The elements of a list, which may be under the API's singular name or the older encoding's
/// plural.
fn either_list<'a>(request: Node<'a>, singular: &str) -> Vec<Node<'a>> {
    ["", "s", "Set"].iter().flat_map(|suffix| request.all(&format!("{singular}{suffix}"))).collect()
}
