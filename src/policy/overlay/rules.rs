//! Security group rules, in each of their three forms.

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::{Layer, list};
use crate::model::{DeclaredAs, Member, Peer, Rule, scalar};

const LEGACY: &str = "aws_security_group_rule";
const PEER_LISTS: [&str; 4] =
    ["cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups"];
/// The same four in `aws_vpc_security_group_*_rule`.
const PEERS: [&str; 4] =
    ["cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id"];
const SOURCE_GROUP: &str = "source_security_group_id";

impl Layer<'_> {
    /// A group's own attribute shows every rule, as after a refresh. Where the rules are separate
    /// resources, policies look at those, so a new rule becomes one too.
    pub(super) fn rule(&mut self, set: &str, old: &Rule, new: Option<&Member>) -> bool {
        let group = self.details.property.subject.id.as_str();
        let new = new.and_then(|it| Some((it.item.rule()?, it.value.text()?, it.id.as_deref())));
        if new.iter().map(|it| it.0).chain([old]).any(|it| matches!(it.peer, Peer::Hashed(_))) {
            return false;
        }
        let (mut shown, mut has_resource) = (false, false);
        for (address, declared_as) in self.homes(set) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            let values = &mut instance.values;
            let holds =
                |rule| declared_as.members.iter().any(|it| it.member.item.rule() == Some(rule));
            match (&declared_as.declared_as, new) {
                (DeclaredAs::Exclusive { .. }, _) => continue,
                (DeclaredAs::Bound { .. } | DeclaredAs::Separate, _) if !holds(old) => {
                    has_resource |= new.is_some_and(|it| holds(it.0));
                    continue;
                }
                (DeclaredAs::Bound { .. }, Some((rule, description, _))) => {
                    merge(values, bound(rule, description));
                    has_resource = true;
                }
                (DeclaredAs::Separate, Some((rule, description, _))) if rule == old => {
                    values["description"] = description.into();
                    has_resource = true;
                }
                (DeclaredAs::Separate, _) if strip(values, old, group) => {}
                (DeclaredAs::Bound { .. } | DeclaredAs::Separate, _) => {
                    drop(self.instances.remove(address))
                }
                _ => {
                    let Some(blocks) = list(&mut values[set]) else { continue };
                    for rule in new.iter().map(|it| it.0).chain([old]) {
                        blocks.retain_mut(|block| strip(block, rule, group));
                    }
                    blocks
                        .extend(new.map(|(rule, description, _)| block(rule, description, group)));
                }
            }
            shown = true;
        }
        let Some(((rule, description, id), kin)) = new.zip(self.kin()).filter(|_| !has_resource)
        else {
            return shown || has_resource;
        };
        let (kind, mut values) = match kin {
            LEGACY => (LEGACY.into(), legacy(rule, description, set, group)),
            _ => (format!("aws_vpc_security_group_{set}_rule"), bound(rule, description)),
        };
        merge(
            &mut values,
            json!({"id": id, "security_group_id": group, "security_group_rule_id": id}),
        );
        self.invent(&kind, values) || shown
    }
}

/// Takes a rule out of a block or an `aws_security_group_rule`. Returns whether any peer is left.
fn strip(block: &mut Json, rule: &Rule, group: &str) -> bool {
    let port = |key| scalar(&block[key])?.parse().ok();
    let protocol = scalar(&block["protocol"]).unwrap_or_default();
    if Rule::new(&protocol, port("from_port"), port("to_port"), rule.peer.clone()) != *rule {
        return true;
    }
    let is_other =
        |it: &Json| it.as_str().is_some_and(|it| !it.is_empty() && Peer::parse(it) != rule.peer);
    let mut is_left = is_other(&block[SOURCE_GROUP]);
    for name in PEER_LISTS {
        if let Some(peers) = block.get_mut(name).and_then(Json::as_array_mut) {
            peers.retain(is_other);
            is_left |= !peers.is_empty();
        }
    }
    if let Some(own) = block.get_mut("self").filter(|it| **it == true) {
        *own = is_other(&group.into()).into();
        is_left |= *own == true;
    }
    is_left
}

fn block(rule: &Rule, description: &str, group: &str) -> Json {
    let (from, to) = rule.ports.unwrap_or_default();
    let is_own = rule.peer == Peer::Group(group.into());
    let mut block = json!({
        "protocol": rule.protocol, "from_port": from, "to_port": to,
        "description": description, "self": is_own,
    });
    for (position, name) in PEER_LISTS.into_iter().enumerate() {
        block[name] = peer(rule, position).filter(|_| !is_own).into_iter().collect();
    }
    block
}

fn legacy(rule: &Rule, description: &str, set: &str, group: &str) -> Json {
    let mut values = block(rule, description, group);
    let groups = values.as_object_mut().and_then(|it| it.remove(PEER_LISTS[3])).unwrap_or_default();
    merge(&mut values, json!({"type": set, SOURCE_GROUP: groups[0]}));
    values
}

fn bound(rule: &Rule, description: &str) -> Json {
    let (from, to) = rule.ports.unzip();
    let description = Some(description).filter(|it| !it.is_empty());
    let mut values = json!({
        "ip_protocol": rule.protocol, "from_port": from, "to_port": to, "description": description,
    });
    for (position, name) in PEERS.into_iter().enumerate() {
        values[name] = peer(rule, position).into();
    }
    values
}

/// The rule's peer, if it belongs at this position of [`PEERS`].
fn peer(rule: &Rule, position: usize) -> Option<String> {
    let own = match rule.peer {
        Peer::Cidr(IpNet::V4(_)) => 0,
        Peer::Cidr(IpNet::V6(_)) => 1,
        Peer::PrefixList(_) => 2,
        _ => 3,
    };
    (own == position).then(|| rule.peer.to_string())
}

fn merge(values: &mut Json, more: Json) {
    if let (Json::Object(values), Json::Object(more)) = (values, more) {
        values.extend(more);
    }
}
