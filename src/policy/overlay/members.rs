//! The members of other sets: attachments, inline policies, routes.

use serde_json::{Value as Json, json};

use super::values::put;
use super::{Layer, is_plain_list, list, place};
use crate::model::{DeclaredAs, Item, MANAGED_POLICIES, Peer, Set};

const INLINE_POLICIES: &str = "inline_policy";
const ROUTE: &str = "route";
const DESTINATIONS: [&str; 3] = ["cidr_block", "ipv6_cidr_block", "destination_prefix_list_id"];
/// A route's argument for each kind of target. The last takes the rest.
const TARGETS: [(&str, &str); 10] = [
    ("nat-", "nat_gateway_id"),
    ("eni-", "network_interface_id"),
    ("tgw-", "transit_gateway_id"),
    ("vpce-", "vpc_endpoint_id"),
    ("pcx-", "vpc_peering_connection_id"),
    ("eigw-", "egress_only_gateway_id"),
    ("cagw-", "carrier_gateway_id"),
    ("lgw-", "local_gateway_id"),
    ("arn:", "core_network_arn"),
    ("", "gateway_id"),
];

impl Layer<'_> {
    /// With no value, the member is gone.
    pub(super) fn keyed(&mut self, name: &str, key: &str, value: Option<&str>) -> bool {
        let (mut shown, mut has_resource) = (false, false);
        let separate = value.and_then(|value| self.resource_for(name, key, value));
        for (address, set) in self.homes(name) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            let holds = set.members.iter().any(|it| it.member.item == Item::Key(key.into()));
            if !set.declared_as.is_separate() {
                let members = place(&mut instance.values, set.argument, "");
                shown |= members.and_then(|it| edit(it, set, key, value)).is_some();
            } else if holds && value.is_none() {
                self.leave(address, set, key);
                shown = true;
            } else if let Some((_, Json::Object(new))) = separate.as_ref().filter(|_| holds) {
                let values = instance.values.as_object_mut().into_iter().flatten();
                values.for_each(|(name, old)| *old = new.get(name).unwrap_or(old).clone());
                (shown, has_resource) = (true, true);
            }
        }
        // A route table with inline routes has no others. An attachment is looked for on its own.
        let is_wanted = !has_resource && (name != ROUTE || self.kin().is_some());
        separate.filter(|_| is_wanted).is_some_and(|(kind, values)| self.invent(&kind, values))
            || shown
    }

    /// A separate resource loses a member: from its lists if it has more, or else altogether.
    fn leave(&mut self, address: &str, set: &Set, key: &str) {
        let subject = self.details.property.subject.id.as_str();
        let Some(instance) = self.instances.get_mut(address) else { return };
        // Some list the members of one object, and some the objects that have one member.
        let named = if set.members.len() > 1 { key } else { subject };
        let values = instance.values.as_object_mut().into_iter().flatten();
        let mut lists: Vec<_> = values.filter_map(|(_, it)| it.as_array_mut()).collect();
        let was_listed = lists.iter().any(|list| list.iter().any(|it| it == named));
        lists.iter_mut().for_each(|list| list.retain(|it| it != named));
        if !was_listed || lists.iter().all(|list| list.is_empty()) {
            self.instances.remove(address);
        }
    }

    /// The type and values of the resource that declares such a member alone.
    fn resource_for(&self, set: &str, key: &str, value: &str) -> Option<(String, Json)> {
        let subject = &self.details.property.subject;
        let (noun, id) = (subject.noun(), self.spelling());
        Some(match set {
            MANAGED_POLICIES => {
                (format!("aws_iam_{noun}_policy_attachment"), json!({noun: id, "policy_arn": key}))
            }
            INLINE_POLICIES => {
                (format!("aws_iam_{noun}_policy"), json!({noun: id, "name": key, "policy": value}))
            }
            ROUTE => {
                let prefixed =
                    |name: &str| format!("destination_{}", name.trim_start_matches("destination_"));
                let mut values = route(key, value, prefixed);
                values["route_table_id"] = id.into();
                ("aws_route".into(), values)
            }
            _ => return None,
        })
    }

    /// The object's name as the state spells it, since the ledger folds the case of some.
    fn spelling(&self) -> String {
        let id = &self.details.property.subject.id;
        let instances = self.holders.iter().filter_map(|it| self.instances.get(&it.owner.address));
        let values = instances.filter_map(|it| it.values.as_object()).flat_map(|it| it.values());
        values.filter_map(Json::as_str).find(|it| it.eq_ignore_ascii_case(id)).unwrap_or(id).into()
    }
}

/// Edits the attribute that holds the whole set.
fn edit(members: &mut Json, set: &Set, key: &str, value: Option<&str>) -> Option<()> {
    if members.is_object() {
        return put(members, key, value);
    }
    let members = list(members)?;
    let lists_names = matches!(&set.declared_as, DeclaredAs::Exclusive { .. });
    match set.name {
        ROUTE => {
            let leads_there =
                |it: &Json| it.as_str().is_some_and(|it| Peer::parse(it) == Peer::parse(key));
            members.retain(|route| !DESTINATIONS.iter().any(|name| leads_there(&route[name])));
            members.extend(value.map(|target| route(key, target, str::to_owned)));
        }
        INLINE_POLICIES if !lists_names => {
            members.retain(|it| it["name"] != key);
            members.extend(value.map(|policy| json!({"name": key, "policy": policy})));
        }
        _ if is_plain_list(members, set.argument)
            && (lists_names || value.is_none_or(str::is_empty)) =>
        {
            members.retain(|it| it != key);
            members.extend(value.map(|_| key.into()));
        }
        // The ledger only sums up the blocks of other sets.
        _ => return None,
    }
    Some(())
}

fn route(destination: &str, target: &str, spell: impl Fn(&str) -> String) -> Json {
    let own =
        if destination.starts_with("pl-") { 2 } else { usize::from(destination.contains(':')) };
    let via = TARGETS.iter().position(|(prefix, _)| target.starts_with(prefix));
    let to = DESTINATIONS
        .iter()
        .enumerate()
        .map(|(at, name)| (spell(name), if at == own { destination } else { "" }));
    let through = TARGETS
        .iter()
        .enumerate()
        .map(|(at, it)| (it.1.to_owned(), if Some(at) == via { target } else { "" }));
    to.chain(through).collect()
}
