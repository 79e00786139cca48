//! Decodes the calls on security groups into changes of one rule and one peer each.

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

/// Where a rule with one peer names it: in a response, an edit, or the flat form of a request.
const PEERS: [&str; 7] = [
    "cidrIpv4",
    "cidrIpv6",
    "cidrIp",
    "prefixListId",
    "referencedGroupId",
    "referencedGroupInfo.groupId",
    "sourceSecurityGroupName",
];

const CREATED: &str = "securityGroupRuleSet";
const REVOKED: &str = "revokedSecurityGroupRuleSet";

pub fn delete_by_name(exchange: &Exchange, changes: &mut Vec<Change>) {
    if changes.is_empty() {
        changes.extend(on_group(exchange, vec![Op::Delete]).into_iter().flatten());
    }
}

pub fn authorize(exchange: &Exchange) -> Option<Vec<Change>> {
    let add = |member| Op::Add { set: direction(exchange), member };
    on_group(exchange, rules(exchange, CREATED).into_iter().map(add).collect())
}

pub fn revoke(exchange: &Exchange) -> Option<Vec<Change>> {
    // In a default VPC, a permission that matches no rule is returned and is no error.
    let unmatched = permissions(exchange.response, "unknownIpPermissionSet");
    let mut revoked = rules(exchange, REVOKED);
    revoked
        .retain(|member| member.id.is_some() || unmatched.iter().all(|it| it.item != member.item));
    let mut ids = exchange.request.ids("securityGroupRuleIds", "securityGroupRuleId");
    ids.retain(|id| revoked.iter().all(|member| member.id.as_ref() != Some(id)));
    if revoked.is_empty() && ids.is_empty() && !unmatched.is_empty() {
        return Some(Vec::new());
    }

    let by_content = revoked.into_iter().map(|it| Selector { item: Some(it.item), id: it.id });
    let by_id = ids.into_iter().map(|id| Selector { item: None, id: Some(id) });
    let remove = |which| Op::Remove { set: direction(exchange), which, only_if: None };
    on_group(exchange, by_content.chain(by_id).map(remove).collect())
}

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

pub fn describe(exchange: &Exchange) -> Option<Vec<Change>> {
    let by_content = permissions(exchange.request, "ipPermissions").into_iter();
    let by_content = by_content.map(|it| (Selector { item: Some(it.item), id: None }, it.value));
    let by_id = either_list(exchange.request, "securityGroupRuleDescription")
        .into_iter()
        .filter_map(|it| {
            let which = Selector { item: None, id: Some(it.text("securityGroupRuleId")?) };
            Some((which, it.text("description").unwrap_or_default().into()))
        });
    let describe = |(which, value)| Op::Describe { set: direction(exchange), which, value };
    on_group(exchange, by_content.chain(by_id).map(describe).collect())
}

/// A call with a rule that is not understood still touched its group.
fn on_group(exchange: &Exchange, mut ops: Vec<Op>) -> Option<Vec<Change>> {
    let Exchange { request, response, .. } = exchange;
    let paths = ["groupId".into(), format!("{CREATED}.groupId"), format!("{REVOKED}.groupId")];
    let id = request.text("groupId").or_else(|| paths.iter().find_map(|path| response.text(path)));
    let group = id
        .map(ResourceId::ec2)
        .or_else(|| request.text("groupName").map(ResourceId::group_named))?;
    let answered = [CREATED, REVOKED].iter().any(|list| response.field(list).is_some());
    let obscure = request.all("ipPermissions").into_iter().any(|it| permission(it).is_empty());
    if ops.is_empty() || obscure && !answered {
        ops.push(Op::Touch { attribute: None });
    }
    Some(ops.into_iter().map(|op| Change::new(&group, op)).collect())
}

fn direction(exchange: &Exchange) -> String {
    if exchange.event.ends_with("Egress") { EGRESS } else { INGRESS }.into()
}

/// The rules of a call: those that the response lists with their ids, and any others in the request.
fn rules(exchange: &Exchange, response_list: &str) -> Vec<Member> {
    let mut rules: Vec<_> =
        exchange.response.all(response_list).into_iter().filter_map(single).collect();
    let answered = !rules.is_empty();
    for asked in
        permissions(exchange.request, "ipPermissions").into_iter().chain(single(exchange.request))
    {
        // The response gives by its id a peer that the request gave by name.
        let by_name = matches!(&asked.item, Item::Rule(Rule { peer: Peer::GroupName(_), .. }));
        match rules.iter_mut().find(|rule| rule.item == asked.item) {
            Some(rule) if rule.value.is_empty() => rule.value = asked.value,
            None if !(by_name && answered) => rules.push(asked),
            _ => {}
        }
    }
    rules
}

fn permissions(parent: Node, list: &str) -> Vec<Member> {
    parent.all(list).into_iter().flat_map(permission).collect()
}

fn permission(node: Node) -> Vec<Member> {
    let rules =
        |(peers, keys)| node.all(peers).into_iter().filter_map(move |peer| rule(node, peer, keys));
    PEER_LISTS.into_iter().flat_map(rules).collect()
}

pub fn single(node: Node) -> Option<Member> {
    Some(rule(node, node, &PEERS)?.with_id(node.text("securityGroupRuleId")))
}

fn rule(traffic: Node, peer: Node, peer_keys: &[&str]) -> Option<Member> {
    let name = peer_keys.iter().find_map(|key| peer.text(key).filter(|it| !it.is_empty()))?;
    let (from, to) = (traffic.number("fromPort"), traffic.number("toPort"));
    let rule = Rule::new(&traffic.text("ipProtocol")?, from, to, Peer::parse(&name));
    let needs_ports = matches!(rule.protocol.as_str(), "tcp" | "udp");
    (!needs_ports || from.and(to).is_some()).then(|| Member::rule(rule, peer.text("description")))
}

/// A list under the API's singular name, or under the plural that the older encoding gives it.
fn either_list<'a>(request: Node<'a>, singular: &str) -> Vec<Node<'a>> {
    ["", "s", "Set"].iter().flat_map(|suffix| request.all(&format!("{singular}{suffix}"))).collect()
}
