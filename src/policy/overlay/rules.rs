//! Overlays drift in security group rules. A rule can be an inline `ingress` or `egress` block, an
//! `aws_security_group_rule`, or an `aws_vpc_security_group_*_rule`.

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::{Overlay, list_mut};
use crate::model::{DeclaredAs, Member, Peer, Rule, scalar};

const LEGACY_TYPE: &str = "aws_security_group_rule";
/// The arguments of an inline block that list its peers.
const PEER_LISTS: [&str; 4] =
    ["cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups"];
/// The matching arguments of an `aws_vpc_security_group_*_rule`, in the same order.
const VPC_RULE_PEERS: [&str; 4] =
    ["cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id"];
const SOURCE_GROUP: &str = "source_security_group_id";

impl Overlay<'_> {
    /// Replaces the rule `old` with `new`, or removes it.
    ///
    /// The group's own `ingress` or `egress` shows every rule, as it would after a refresh. If the
    /// rules are separate resources, policies look at those, so a new rule gets a resource too.
    pub(super) fn apply_rule(&mut self, set: &str, old: &Rule, new: Option<&Member>) -> bool {
        let group = self.details.property.subject.id.as_str();
        let new = new.and_then(|member| {
            Some((member.item.rule()?, member.value.text()?, member.id.as_deref()))
        });
        if new
            .iter()
            .map(|&(rule, _, _)| rule)
            .chain([old])
            .any(|rule| matches!(rule.peer, Peer::Hashed(_)))
        {
            return false;
        }
        let mut shown = false;
        let mut has_resource = false;
        for (address, declared_set) in self.sets_named(set) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            let values = &mut instance.values;
            let has_rule = |rule| {
                declared_set
                    .members
                    .iter()
                    .any(|declared| declared.member.item.rule() == Some(rule))
            };
            match (&declared_set.declared_as, new) {
                (DeclaredAs::Exclusive { .. }, _) => continue,
                (DeclaredAs::TrackedById { .. } | DeclaredAs::Separate, _) if !has_rule(old) => {
                    has_resource |= new.is_some_and(|(rule, _, _)| has_rule(rule));
                    continue;
                }
                (DeclaredAs::TrackedById { .. }, Some((rule, description, _))) => {
                    merge(values, vpc_rule_values(rule, description));
                    has_resource = true;
                }
                (DeclaredAs::Separate, Some((rule, description, _))) if rule == old => {
                    values["description"] = description.into();
                    has_resource = true;
                }
                (DeclaredAs::Separate, _) if remove_rule(values, old, group) => {}
                (DeclaredAs::TrackedById { .. } | DeclaredAs::Separate, _) => {
                    self.instances.remove(address);
                }
                _ => {
                    let Some(blocks) = list_mut(&mut values[set]) else { continue };
                    for rule in new.iter().map(|&(rule, _, _)| rule).chain([old]) {
                        blocks.retain_mut(|block| remove_rule(block, rule, group));
                    }
                    blocks.extend(
                        new.map(|(rule, description, _)| inline_block(rule, description, group)),
                    );
                }
            }
            shown = true;
        }
        let Some(((rule, description, id), separate_type)) =
            new.zip(self.separate_type()).filter(|_| !has_resource)
        else {
            return shown || has_resource;
        };
        let (kind, mut values) = match separate_type {
            LEGACY_TYPE => (LEGACY_TYPE.into(), legacy_rule_values(rule, description, set, group)),
            _ => (format!("aws_vpc_security_group_{set}_rule"), vpc_rule_values(rule, description)),
        };
        merge(
            &mut values,
            json!({"id": id, "security_group_id": group, "security_group_rule_id": id}),
        );
        self.add_resource(&kind, values) || shown
    }
}

/// Removes a rule's peer from an inline block or an `aws_security_group_rule`, if the protocol and
/// ports match. Returns false if that leaves it with no peers.
fn remove_rule(block: &mut Json, rule: &Rule, group: &str) -> bool {
    let port = |key| scalar(&block[key])?.parse().ok();
    let protocol = scalar(&block["protocol"]).unwrap_or_default();
    if Rule::new(&protocol, port("from_port"), port("to_port"), rule.peer.clone()) != *rule {
        return true;
    }
    let is_other = |peer: &Json| {
        peer.as_str().is_some_and(|peer| !peer.is_empty() && Peer::parse(peer) != rule.peer)
    };
    let mut has_peers = is_other(&block[SOURCE_GROUP]);
    for name in PEER_LISTS {
        if let Some(peers) = block.get_mut(name).and_then(Json::as_array_mut) {
            peers.retain(is_other);
            has_peers |= !peers.is_empty();
        }
    }
    if let Some(allows_self) = block.get_mut("self").filter(|flag| **flag == true) {
        *allows_self = is_other(&group.into()).into();
        has_peers |= *allows_self == true;
    }
    has_peers
}

fn inline_block(rule: &Rule, description: &str, group: &str) -> Json {
    let (from, to) = rule.ports.unwrap_or_default();
    let is_self = rule.peer == Peer::Group(group.into());
    let mut block = json!({
        "protocol": rule.protocol, "from_port": from, "to_port": to,
        "description": description, "self": is_self,
    });
    for (position, name) in PEER_LISTS.into_iter().enumerate() {
        block[name] = peer_at(rule, position).filter(|_| !is_self).into_iter().collect();
    }
    block
}

/// The values of an `aws_security_group_rule`.
fn legacy_rule_values(rule: &Rule, description: &str, set: &str, group: &str) -> Json {
    let mut values = inline_block(rule, description, group);
    let groups =
        values.as_object_mut().and_then(|fields| fields.remove(PEER_LISTS[3])).unwrap_or_default();
    merge(&mut values, json!({"type": set, SOURCE_GROUP: groups[0]}));
    values
}

/// The values of an `aws_vpc_security_group_*_rule`.
fn vpc_rule_values(rule: &Rule, description: &str) -> Json {
    let (from, to) = rule.ports.unzip();
    let description = Some(description).filter(|text| !text.is_empty());
    let mut values = json!({
        "ip_protocol": rule.protocol, "from_port": from, "to_port": to, "description": description,
    });
    for (position, name) in VPC_RULE_PEERS.into_iter().enumerate() {
        values[name] = peer_at(rule, position).into();
    }
    values
}

/// The rule's peer, if it belongs in the argument at this position of [`VPC_RULE_PEERS`].
fn peer_at(rule: &Rule, position: usize) -> Option<String> {
    let own_position = match rule.peer {
        Peer::Cidr(IpNet::V4(_)) => 0,
        Peer::Cidr(IpNet::V6(_)) => 1,
        Peer::PrefixList(_) => 2,
        _ => 3,
    };
    (own_position == position).then(|| rule.peer.to_string())
}

fn merge(values: &mut Json, more: Json) {
    if let (Json::Object(values), Json::Object(more)) = (values, more) {
        values.extend(more);
    }
}
