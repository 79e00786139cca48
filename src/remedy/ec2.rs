//! Builds the calls that restore a security group rule, an EC2 tag, or an attribute of an instance
//! or a network interface.

use serde_json::{Value as Json, json};

use super::{AwsCall, Difference, Undo};
use crate::model::PropertyValue::{self, Absent, Described, Hidden, Present};
use crate::model::{ANOTHER_ID, Item, Op, Peer, PropertyPath, Rule, SECURITY_GROUPS, TAGS, Value};

pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<Undo> {
    let subject = &difference.property.subject;
    if subject.service() != "ec2" || matches!(difference.cause.actual, Hidden | Described(_)) {
        return None;
    }
    match &difference.property.path {
        PropertyPath::Value(attribute)
            if difference.cause.call().event.starts_with("ModifyInstance")
                || subject.id.starts_with("eni-") =>
        {
            undo_setting(difference, attribute, expected)
        }
        PropertyPath::Member(_, Item::Rule(rule)) => undo_rule(difference, rule, expected),
        PropertyPath::Member(set, Item::Key(key)) if set == TAGS => {
            undo_tag(difference, key, expected).map(Undo::from)
        }
        PropertyPath::Member(set, Item::Key(group)) if set == SECURITY_GROUPS => {
            undo_attachment(difference, group).map(Undo::from)
        }
        _ => None,
    }
}

fn undo_setting(
    difference: &Difference,
    attribute: &str,
    expected: &PropertyValue,
) -> Option<Undo> {
    let Present { value: Value::Text(value), .. } = expected else { return None };
    let id = &difference.property.subject.id;
    let option = attribute.rsplit('.').next()?.replace('_', "-");
    if attribute.starts_with("metadata_options.") {
        let call = difference.call("ec2", "modify-instance-metadata-options");
        return (!value.is_empty())
            .then(|| call.text("instance-id", id).text(&option, value).into());
    }
    let modify = modify_attribute(difference);
    let modify = match value.as_str() {
        "true" => modify.flag(&option),
        "false" => modify.flag(&format!("no-{option}")),
        "" if attribute != "description" => return None,
        _ => modify.json(&option, json!({"Value": value})),
    };
    // These two can be changed only while the instance is stopped.
    if !["instance_type", "ebs_optimized"].contains(&attribute) {
        return Some(modify.into());
    }
    let on_instance = |operation| difference.call("ec2", operation).list("instance-ids", [id]);
    Some(Undo::Calls(vec![
        on_instance("stop-instances"),
        on_instance("wait instance-stopped"),
        modify,
        on_instance("start-instances"),
    ]))
}

/// Undoes attaching or detaching a security group. An interface's groups can only be set all at
/// once, so this repeats the call that changed them, with this one group taken out or put back.
fn undo_attachment(difference: &Difference, group: &str) -> Option<AwsCall> {
    let Op::Replace { members, .. } = &difference.cause.observation.change.op else { return None };
    let mut groups: Vec<_> = members.iter().map(|member| member.item.describe("")).collect();
    match groups.iter().position(|attached| attached == group) {
        Some(position) => drop(groups.remove(position)),
        None => groups.push(group.into()),
    }
    (!groups.is_empty()).then(|| modify_attribute(difference).list("groups", groups))
}

fn undo_tag(difference: &Difference, key: &str, expected: &PropertyValue) -> Option<AwsCall> {
    let (operation, tags) = match expected {
        Present { value, .. } => ("create-tags", json!([{"Key": key, "Value": value.text()?}])),
        _ => ("delete-tags", json!([{"Key": key}])),
    };
    let id = &difference.property.subject.id;
    Some(difference.call("ec2", operation).list("resources", [id]).json("tags", tags))
}

/// Undoes a change to a security group rule. An expected value has an id if Terraform tracks the
/// rule by id, as `aws_vpc_security_group_ingress_rule` does.
fn undo_rule(difference: &Difference, rule: &Rule, expected: &PropertyValue) -> Option<Undo> {
    let Difference { set: direction, cause, property, .. } = difference;
    let on_group = |operation: &str| {
        let group = &property.subject.id;
        let option = if group.starts_with("sg-") { "group-id" } else { "group-name" };
        difference.call("ec2", operation).text(option, group)
    };
    let call_with_rule = |verb: &str, description: &str| {
        let call = on_group(&format!("{verb}-{direction}"));
        Some(call.json("ip-permissions", ip_permissions(rule, description)?))
    };
    let revoke = || match cause.actual.id().filter(|id| *id != ANOTHER_ID) {
        Some(id) => {
            let call = on_group(&format!("revoke-security-group-{direction}"));
            Some(call.list("security-group-rule-ids", [id]))
        }
        None => call_with_rule("revoke-security-group", ""),
    };
    let call = match (expected, &cause.actual) {
        (Absent, _) => revoke()?,
        // Authorizing the rule again would give it a new id, which Terraform would not know.
        (Present { id: Some(_), .. }, Absent) => return None,
        // The rule was edited in place.
        (Present { id: Some(id), value }, actual)
            if actual.id().is_none_or(|actual_id| actual_id == id) =>
        {
            let rule = rule_request(rule, value.text()?)?;
            let update = json!([{"SecurityGroupRuleId": id, "SecurityGroupRule": rule}]);
            on_group("modify-security-group-rules").json("security-group-rules", update)
        }
        // The rule was recreated by hand with a new id, and that copy would make an apply fail.
        (Present { id: Some(_), .. }, _) => return revoke().map(Undo::CallThenApply),
        (Present { value, .. }, Absent) => {
            call_with_rule("authorize-security-group", value.text()?)?
        }
        (Present { value, .. }, _) => {
            call_with_rule("update-security-group-rule-descriptions", value.text()?)?
        }
        _ => return None,
    };
    Some(call.into())
}

/// Starts `modify-instance-attribute` or `modify-network-interface-attribute`.
fn modify_attribute(difference: &Difference) -> AwsCall {
    let id = difference.property.subject.id.as_str();
    let kind = if id.starts_with("eni-") { "network-interface" } else { "instance" };
    difference.call("ec2", &format!("modify-{kind}-attribute")).text(&format!("{kind}-id"), id)
}

/// A rule in the form that `--ip-permissions` takes. There is none if its peer is a hashed secret.
fn ip_permissions(rule: &Rule, description: &str) -> Option<Json> {
    let (list, key) = match &rule.peer {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => ("IpRanges", "CidrIp"),
        Peer::Cidr(_) => ("Ipv6Ranges", "CidrIpv6"),
        Peer::PrefixList(_) => ("PrefixListIds", "PrefixListId"),
        Peer::Group(_) => ("UserIdGroupPairs", "GroupId"),
        Peer::GroupName(_) => ("UserIdGroupPairs", "GroupName"),
        Peer::Hashed(_) => return None,
    };
    let mut permission = protocol_and_ports(rule);
    permission[list] = json!([with_description(json!({key: rule.peer.to_string()}), description)]);
    Some(json!([permission]))
}

/// A rule in the form that `modify-security-group-rules` takes, which cannot refer to a group by
/// name.
fn rule_request(rule: &Rule, description: &str) -> Option<Json> {
    let key = match &rule.peer {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => "CidrIpv4",
        Peer::Cidr(_) => "CidrIpv6",
        Peer::PrefixList(_) => "PrefixListId",
        Peer::Group(_) => "ReferencedGroupId",
        Peer::GroupName(_) | Peer::Hashed(_) => return None,
    };
    let mut request = protocol_and_ports(rule);
    request[key] = rule.peer.to_string().into();
    Some(with_description(request, description))
}

fn protocol_and_ports(rule: &Rule) -> Json {
    match rule.ports {
        Some((from, to)) => json!({"IpProtocol": rule.protocol, "FromPort": from, "ToPort": to}),
        None => json!({"IpProtocol": rule.protocol}),
    }
}

fn with_description(mut object: Json, description: &str) -> Json {
    if !description.is_empty() {
        object["Description"] = description.into();
    }
    object
}
