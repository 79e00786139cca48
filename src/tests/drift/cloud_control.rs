//! Resources of the `awscc` provider.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const GROUP: &str = "sg-0123456789abcdef0";

fn on_group(record: Value) -> Value {
    serde_json::from_str(&record.to_string().replace("sg-1", GROUP)).unwrap()
}

fn by_cloud_control(mut record: Value) -> Value {
    record["userIdentity"]["invokedBy"] = "cloudformation.amazonaws.com".into();
    record
}

fn web() -> Value {
    let rule = json!({"ip_protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_ip": LAN});
    let tags = json!([{"key": "Team", "value": "blue"}]);
    let attributes = json!({"id": GROUP, "security_group_ingress": [rule], "tags": tags});
    resource("awscc_ec2_security_group", "web", attributes)
}

#[test]
fn a_groups_rules_and_tags_are_compared() {
    // The code's facts have only the `aws` provider's resources.
    let mut world = World::new(&[web(), instance(json!({}))], &instance_code(""));
    let calls = [authorize(1, 22, WORLD, "sgr-9"), tag(2, "sg-1", "Team", "red")];
    world.send(&calls.map(on_group)).send(&[on_group(authorize(3, 443, LAN, "sgr-1"))]);
    let drift = [
        "web: added security_group_ingress _ > tcp 22 from 0.0.0.0/0; open critical unknown",
        "web: changed tags.Team blue > red; open low unknown",
    ];
    world.expect(&drift);
    world.write("main", &[instance(json!({}))], &instance_code(""));
    world.expect(&drift);
}

#[test]
fn any_type_is_found_by_its_arn_or_its_identifier() {
    let role = json!({"id": "app", "arn": "arn:aws:iam::123456789012:role/team/app", "tags": null});
    let queue = json!({"id": "https://sqs.us-east-1.amazonaws.com/123456789012/jobs"});
    for (kind, attributes, deletion, request) in [
        ("awscc_iam_role", role, "iam:DeleteRole", json!({"roleName": "app"})),
        ("awscc_s3_bucket", json!({"id": "app"}), "s3:DeleteBucket", json!({"bucketName": "app"})),
        (
            "awscc_logs_log_group",
            json!({"id": "a"}),
            "logs:DeleteLogGroup",
            json!({"logGroupName": "a"}),
        ),
        ("awscc_sqs_queue", queue.clone(), "sqs:DeleteQueue", json!({"queueUrl": queue["id"]})),
    ] {
        let world = World::new(&[resource(kind, "one", attributes)], "");
        let finding = world.send(&[api(1, deletion, request)]).only();
        assert_eq!(finding.address, Some(format!("{kind}.one")));
    }
}

#[test]
fn what_cloud_control_does_to_such_a_resource_is_terraforms_call() {
    let world = World::new(&[web(), instance(json!({}))], "").at(2);
    let calls = [on_group(authorize(1, 8443, LAN, "sgr-2")), resize(1, "large")];
    world.send(&calls.map(by_cloud_control));
    world.expect(&["host: changed instance_type small > large; open medium reverts"]);
}
