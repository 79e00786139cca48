//! The commands that put back a rule, an EC2 tag, or an attribute of an instance or interface.

use serde_json::{Value as Json, json};

use super::{APPLY, Difference, command};
use crate::model::{
    ANOTHER_ID, Item, Op, Peer, PropertyPath, PropertyValue, Rule, SECURITY_GROUPS, TAGS, Value,
};

pub fn undo(difference: &Difference, expected: &PropertyValue) -> Option<String> {
    let subject = &difference.property.subject;
    match (&difference.property.path, &difference.cause.actual) {
        _ if subject.service() != "ec2" => None,
        (_, PropertyValue::Hidden | PropertyValue::Described(_)) => None,
        (PropertyPath::Value(attribute), _)
            if difference.cause.call().event.starts_with("ModifyInstance")
                || subject.id.starts_with("eni-") =>
        {
            undo_setting(difference, attribute, expected)
        }
        (PropertyPath::Member(_, Item::Rule(rule)), _) => undo_rule(difference, rule, expected),
        (PropertyPath::Member(set, Item::Key(key)), _) if set == TAGS => {
            undo_tag(difference, key, expected)
        }
        (PropertyPath::Member(set, Item::Key(group)), _) if set == SECURITY_GROUPS => {
            undo_attachment(difference, group)
        }
        _ => None,
    }
}

fn undo_setting(
    difference: &Difference,
    attribute: &str,
    expected: &PropertyValue,
) -> Option<String> {
    let PropertyValue::Present { value: Value::Text(value), .. } = expected else { return None };
    let id = &difference.property.subject.id;
    let flag = attribute.rsplit('.').next()?.replace('_', "-");
    let (set, unset, wrapped) =
        (format!("--{flag}"), format!("--no-{flag}"), json!({"Value": value}).to_string());
    if attribute.starts_with("metadata_options.") {
        let arguments = ["--instance-id", id, &set, value];
        return (!value.is_empty())
            .then(|| aws(difference, "modify-instance-metadata-options", &arguments));
    }
    let modify = match value.as_str() {
        "true" => modify(difference, &[&set]),
        "false" => modify(difference, &[&unset]),
        "" if attribute != "description" => return None,
        _ => modify(difference, &[&set, &wrapped]),
    };
    if !["instance_type", "ebs_optimized"].contains(&attribute) {
        return Some(modify);
    }
    let instance = |verb| aws(difference, verb, &["--instance-ids", id]);
    let steps = [
        instance("stop-instances"),
        instance("wait instance-stopped"),
        modify,
        instance("start-instances"),
    ];
    Some(steps.join(" && "))
}

fn undo_attachment(difference: &Difference, group: &str) -> Option<String> {
    let Op::Replace { members, .. } = &difference.cause.observation.change.op else { return None };
    let mut groups: Vec<_> = members.iter().map(|member| member.item.describe("")).collect();
    match groups.iter().position(|it| it == group) {
        Some(position) => drop(groups.remove(position)),
        None => groups.push(group.into()),
    }
    let arguments: Vec<_> =
        ["--groups"].into_iter().chain(groups.iter().map(String::as_str)).collect();
    (!groups.is_empty()).then(|| modify(difference, &arguments))
}

fn undo_tag(difference: &Difference, key: &str, expected: &PropertyValue) -> Option<String> {
    let (verb, tag) = match expected {
        PropertyValue::Present { value, .. } => {
            ("create-tags", json!([{"Key": key, "Value": value.text()?}]))
        }
        _ => ("delete-tags", json!([{"Key": key}])),
    };
    Some(aws(
        difference,
        verb,
        &["--resources", &difference.property.subject.id, "--tags", &tag.to_string()],
    ))
}

fn undo_rule(difference: &Difference, rule: &Rule, expected: &PropertyValue) -> Option<String> {
    let Difference { set, cause, property, .. } = difference;
    let on_group = |verb: &str, option, value: &str| {
        let group =
            if property.subject.id.starts_with("sg-") { "--group-id" } else { "--group-name" };
        Some(aws(difference, verb, &[group, &property.subject.id, option, value]))
    };
    let by_content = |verb: &str, description: &str| {
        on_group(
            &format!("{verb}-{set}"),
            "--ip-permissions",
            &permission(rule, description)?.to_string(),
        )
    };
    let revoke = || match cause.actual.id().filter(|id| *id != ANOTHER_ID) {
        Some(id) => {
            on_group(&format!("revoke-security-group-{set}"), "--security-group-rule-ids", id)
        }
        None => by_content("revoke-security-group", ""),
    };
    match (expected, &cause.actual) {
        (PropertyValue::Absent, _) => revoke(),
        // A copy made by hand would have another id, which Terraform would not know.
        (PropertyValue::Present { id: Some(_), .. }, PropertyValue::Absent) => None,
        (PropertyValue::Present { id: Some(id), value }, actual)
            if actual.id().is_none_or(|it| it == id) =>
        {
            let update = json!([{"SecurityGroupRuleId": id, "SecurityGroupRule": flat(rule, value.text()?)?}]);
            on_group("modify-security-group-rules", "--security-group-rules", &update.to_string())
        }
        (PropertyValue::Present { id: Some(_), .. }, _) => {
            Some(format!("{} && {APPLY}", revoke()?))
        }
        (PropertyValue::Present { value, .. }, PropertyValue::Absent) => {
            by_content("authorize-security-group", value.text()?)
        }
        (PropertyValue::Present { value, .. }, _) => {
            by_content("update-security-group-rule-descriptions", value.text()?)
        }
        _ => None,
    }
}

fn permission(rule: &Rule, description: &str) -> Option<Json> {
    let (list, key) = match &rule.peer {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => ("IpRanges", "CidrIp"),
        Peer::Cidr(_) => ("Ipv6Ranges", "CidrIpv6"),
        Peer::PrefixList(_) => ("PrefixListIds", "PrefixListId"),
        Peer::Group(_) => ("UserIdGroupPairs", "GroupId"),
        Peer::GroupName(_) => ("UserIdGroupPairs", "GroupName"),
        Peer::Hashed(_) => return None,
    };
    let mut permission = traffic(rule);
    permission[list] = json!([described(json!({key: rule.peer.to_string()}), description)]);
    Some(json!([permission]))
}

fn flat(rule: &Rule, description: &str) -> Option<Json> {
    let key = match &rule.peer {
        Peer::Cidr(cidr) if cidr.addr().is_ipv4() => "CidrIpv4",
        Peer::Cidr(_) => "CidrIpv6",
        Peer::PrefixList(_) => "PrefixListId",
        Peer::Group(_) => "ReferencedGroupId",
        Peer::GroupName(_) | Peer::Hashed(_) => return None,
    };
    let mut flat = traffic(rule);
    flat[key] = rule.peer.to_string().into();
    Some(described(flat, description))
}

fn traffic(rule: &Rule) -> Json {
    match rule.ports {
        Some((from, to)) => json!({"IpProtocol": rule.protocol, "FromPort": from, "ToPort": to}),
        None => json!({"IpProtocol": rule.protocol}),
    }
}

fn described(mut object: Json, description: &str) -> Json {
    if !description.is_empty() {
        object["Description"] = description.into();
    }
    object
}

fn modify(difference: &Difference, arguments: &[&str]) -> String {
    let id = difference.property.subject.id.as_str();
    let kind = if id.starts_with("eni-") { "network-interface" } else { "instance" };
    aws(
        difference,
        &format!("modify-{kind}-attribute"),
        &[&[&format!("--{kind}-id"), id], arguments].concat(),
    )
}

fn aws(difference: &Difference, verb: &str, arguments: &[&str]) -> String {
    command(difference, &format!("ec2 {verb}"), arguments)
}
