//! Overlays drift in the sets whose members have a key: policy attachments, inline policies and
//! routes.

use serde_json::{Value as Json, json};

use super::values::set_key;
use super::{Overlay, is_plain_list, list_mut, value_at_mut};
use crate::model::{DeclaredAs, Item, MANAGED_POLICIES, Peer, Set};

const INLINE_POLICIES: &str = "inline_policy";
const ROUTE: &str = "route";
const DESTINATIONS: [&str; 3] = ["cidr_block", "ipv6_cidr_block", "destination_prefix_list_id"];
/// The route argument for each prefix of a target's id. The last one matches any other id.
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

impl Overlay<'_> {
    /// Sets the member `key` of the set `name`, or removes it if there is no value.
    pub(super) fn apply_keyed_member(
        &mut self,
        name: &str,
        key: &str,
        value: Option<&str>,
    ) -> bool {
        let mut shown = false;
        let mut has_resource = false;
        let separate = value.and_then(|value| self.separate_resource(name, key, value));
        for (address, set) in self.sets_named(name) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            let has_member =
                set.members.iter().any(|declared| declared.member.item == Item::Key(key.into()));
            if !set.declared_as.has_own_resource() {
                let members = value_at_mut(&mut instance.values, set.argument, "");
                shown |=
                    members.and_then(|members| edit_attribute(members, set, key, value)).is_some();
            } else if has_member && value.is_none() {
                self.remove_from_resource(address, set, key);
                shown = true;
            } else if let Some((_, Json::Object(new))) = separate.as_ref().filter(|_| has_member) {
                let values = instance.values.as_object_mut().into_iter().flatten();
                for (name, old) in values {
                    *old = new.get(name).unwrap_or(old).clone();
                }
                shown = true;
                has_resource = true;
            }
        }
        // Policies look for an attachment or an inline policy as a resource of its own, so add one.
        // Add an `aws_route` only if the table's other routes are separate resources too.
        let needs_resource = !has_resource && (name != ROUTE || self.separate_type().is_some());
        separate
            .filter(|_| needs_resource)
            .is_some_and(|(kind, values)| self.add_resource(&kind, values))
            || shown
    }

    /// Removes a member from a separate resource's lists, and the resource itself if that was its
    /// last or only member.
    fn remove_from_resource(&mut self, address: &str, set: &Set, key: &str) {
        let subject = self.details.property.subject.id.as_str();
        let Some(instance) = self.instances.get_mut(address) else { return };
        // Some resources list the members of one object, such as a group's users. Others list the
        // objects that share one member, such as the `roles` of an `aws_iam_policy_attachment`.
        let to_remove = if set.members.len() > 1 { key } else { subject };
        let values = instance.values.as_object_mut().into_iter().flatten();
        let mut lists: Vec<_> = values.filter_map(|(_, value)| value.as_array_mut()).collect();
        let was_listed = lists.iter().any(|list| list.iter().any(|name| name == to_remove));
        lists.iter_mut().for_each(|list| list.retain(|name| name != to_remove));
        if !was_listed || lists.iter().all(|list| list.is_empty()) {
            self.instances.remove(address);
        }
    }

    /// The type and values of a resource that would declare only this member.
    fn separate_resource(&self, set: &str, key: &str, value: &str) -> Option<(String, Json)> {
        let subject = &self.details.property.subject;
        let noun = subject.resource_type();
        let id = self.id_in_state();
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
                let mut values = route_values(key, value, prefixed);
                values["route_table_id"] = id.into();
                ("aws_route".into(), values)
            }
            _ => return None,
        })
    }

    /// The object's name as the state spells it. The ledger folds the case of some names.
    fn id_in_state(&self) -> String {
        let id = &self.details.property.subject.id;
        self.declarations
            .iter()
            .filter_map(|declaration| self.instances.get(&declaration.owner.address))
            .filter_map(|instance| instance.values.as_object())
            .flat_map(|values| values.values())
            .filter_map(Json::as_str)
            .find(|text| text.eq_ignore_ascii_case(id))
            .unwrap_or(id)
            .into()
    }
}

/// Sets or removes a member in the attribute that has the whole set. Returns `None` if it cannot.
fn edit_attribute(members: &mut Json, set: &Set, key: &str, value: Option<&str>) -> Option<()> {
    if members.is_object() {
        return set_key(members, key, value);
    }
    let members = list_mut(members)?;
    let lists_names = matches!(&set.declared_as, DeclaredAs::Exclusive { .. });
    match set.name {
        ROUTE => {
            let is_destination = |field: &Json| {
                field.as_str().is_some_and(|text| Peer::parse(text) == Peer::parse(key))
            };
            members.retain(|route| !DESTINATIONS.iter().any(|name| is_destination(&route[name])));
            members.extend(value.map(|target| route_values(key, target, str::to_owned)));
        }
        INLINE_POLICIES if !lists_names => {
            members.retain(|block| block["name"] != key);
            members.extend(value.map(|policy| json!({"name": key, "policy": policy})));
        }
        _ if is_plain_list(members, set.argument)
            && (lists_names || value.is_none_or(str::is_empty)) =>
        {
            members.retain(|member| member != key);
            members.extend(value.map(|_| key.into()));
        }
        // The ledger has only a summary of other blocks, which is too little to rebuild them.
        _ => return None,
    }
    Some(())
}

/// A route's arguments, with `""` for those that it does not use. `rename` gives the name of each
/// destination argument, which differs between a `route` block and an `aws_route`.
fn route_values(destination: &str, target: &str, rename: impl Fn(&str) -> String) -> Json {
    let destination_index =
        if destination.starts_with("pl-") { 2 } else { usize::from(destination.contains(':')) };
    let target_index = TARGETS.iter().position(|(prefix, _)| target.starts_with(prefix));
    let destinations = DESTINATIONS.iter().enumerate().map(|(index, name)| {
        (rename(name), if index == destination_index { destination } else { "" })
    });
    let targets = TARGETS.iter().enumerate().map(|(index, &(_, name))| {
        (name.to_owned(), if Some(index) == target_index { target } else { "" })
    });
    destinations.chain(targets).collect()
}
