//! Builds CloudTrail records for tests.
//!
//! `second` is the time of the call, as for [`time`]. By default a person makes the call in the
//! console, on the security group `sg-1` or the instance `i-1`.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::util::text::digest;

pub const WORLD: &str = "0.0.0.0/0";
pub const LAN: &str = "10.0.0.0/8";

/// The time this many seconds after the start of a test.
pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// A record of an EC2 call. Its event id is a digest of the arguments, so equal calls are repeats.
pub fn call(second: i64, event: &str, request: Value) -> Value {
    json!({
        "eventID": digest([second.to_string(), event.into(), request.to_string()]),
        "eventTime": time(second), "eventSource": "ec2.amazonaws.com", "eventName": event,
        "awsRegion": "us-east-1", "recipientAccountId": "123456789012", "userAgent": "Mozilla/5.0",
        "userIdentity": {"arn": "arn:aws:sts::123456789012:assumed-role/admin/oncall"},
        "requestParameters": request,
    })
}

/// Adds the fields of `more` to `base`, replacing any that have the same name.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// The same record, but made by Terraform in a pipeline.
pub fn terraform(record: Value) -> Value {
    let identity = json!({"arn": "arn:aws:sts::123456789012:assumed-role/deploy/pipeline"});
    with(record, json!({"userAgent": "HashiCorp/1.0 Terraform/1.15.5", "userIdentity": identity}))
}

/// The request parameters that name one TCP rule of `sg-1`.
pub fn permission(port: u16, cidr: &str) -> Value {
    let permission = json!({"ipProtocol": "tcp", "fromPort": port, "toPort": port, "ipRanges": {"items": [{"cidrIp": cidr}]}});
    json!({"groupId": "sg-1", "ipPermissions": {"items": [permission]}})
}

/// Adds an ingress rule, to which AWS gives the rule id `id`.
pub fn authorize(second: i64, port: u16, cidr: &str, id: &str) -> Value {
    let rule = json!({"securityGroupRuleId": id, "ipProtocol": "tcp", "fromPort": port, "toPort": port, "cidrIpv4": cidr});
    let response = json!({"responseElements": {"securityGroupRuleSet": {"items": [rule]}}});
    with(call(second, "AuthorizeSecurityGroupIngress", permission(port, cidr)), response)
}

pub fn revoke(second: i64, port: u16, cidr: &str) -> Value {
    call(second, "RevokeSecurityGroupIngress", permission(port, cidr))
}

pub fn revoke_id(second: i64, id: &str) -> Value {
    call(
        second,
        "RevokeSecurityGroupIngress",
        json!({"groupId": "sg-1", "securityGroupRuleIds": {"items": [id]}}),
    )
}

/// Edits the rule with this id in place.
pub fn edit(second: i64, id: &str, port: u16, cidr: &str) -> Value {
    let rule = json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIpv4": cidr});
    let request = json!({"GroupId": "sg-1", "SecurityGroupRule": {"SecurityGroupRuleId": id, "SecurityGroupRule": rule}});
    call(second, "ModifySecurityGroupRules", json!({"ModifySecurityGroupRulesRequest": request}))
}

/// A `CreateTags` or `DeleteTags` call on the resource `id`.
pub fn tagging(second: i64, event: &str, id: &str, tags: Value) -> Value {
    call(
        second,
        event,
        json!({"resourcesSet": {"items": [{"resourceId": id}]}, "tagSet": {"items": tags}}),
    )
}

pub fn tag(second: i64, id: &str, key: &str, value: &str) -> Value {
    tagging(second, "CreateTags", id, json!([{"key": key, "value": value}]))
}

pub fn untag(second: i64, id: &str, key: &str) -> Value {
    tagging(second, "DeleteTags", id, json!([{"key": key}]))
}

pub fn modify(second: i64, fields: Value) -> Value {
    call(second, "ModifyInstanceAttribute", with(json!({"instanceId": "i-1"}), fields))
}

pub fn resize(second: i64, size: &str) -> Value {
    modify(second, json!({"instanceType": {"value": size}}))
}

pub fn terminate(second: i64) -> Value {
    call(second, "TerminateInstances", json!({"instancesSet": {"items": [{"instanceId": "i-1"}]}}))
}

/// A call to any service. `name` is `SERVICE:EVENT`, such as `iam:AttachRolePolicy`.
pub fn api(second: i64, name: &str, request: Value) -> Value {
    let (service, event) = name.split_once(':').unwrap();
    with(call(second, event, request), json!({"eventSource": format!("{service}.amazonaws.com")}))
}

/// The same record, with these `responseElements`.
pub fn with_response(record: Value, response: Value) -> Value {
    with(record, json!({"responseElements": response}))
}

pub fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:us-east-1:123456789012:{resource}")
}
