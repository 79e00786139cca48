//! Resources that AWS identifies by name. Unlike an id, a name can be used again after a deletion,
//! and in other regions and accounts.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn logs(second: i64, event: &str) -> Value {
    api(second, &format!("logs:{event}"), json!({"logGroupName": "app"}))
}

fn retain(second: i64, days: u32) -> Value {
    api(second, "logs:PutRetentionPolicy", json!({"logGroupName": "app", "retentionInDays": days}))
}

fn world() -> World {
    World::new(&[log_group(json!({})), role()], "")
}

#[test]
fn terraform_replacing_an_object_within_one_second_raises_nothing() {
    let calls = [logs(1, "DeleteLogGroup"), logs(1, "CreateLogGroup"), retain(1, 30)];
    world().send(&calls.map(terraform)).expect(&[]);
}

#[test]
fn terraform_recreating_an_object_resolves_a_deletion_and_the_drift_before_it() {
    let world = world();
    world
        .send(&[retain(1, 1), logs(2, "DeleteLogGroup")])
        .expect(&["group: deleted _ app > _; open high reverts"]);
    world.send(&[terraform(logs(3, "CreateLogGroup"))]).expect(&[]);
}

#[test]
fn a_copy_made_by_hand_is_not_the_declared_object() {
    world()
        .send(&[logs(1, "DeleteLogGroup"), logs(2, "CreateLogGroup")])
        .expect(&["group: touched _ _ > _; open low unknown"]);
}

#[test]
fn creating_a_queue_that_is_there_hides_nothing() {
    let queue = taggable("aws_sqs_queue", "q", arn("sqs", "q"), json!({"delay_seconds": 0}));
    let delay = json!({"queueUrl": "https://sqs.us-east-1.amazonaws.com/123456789012/q", "attributes": {"DelaySeconds": "9"}});
    World::new(&[queue], "")
        .send(&[
            api(1, "sqs:SetQueueAttributes", delay),
            api(2, "sqs:CreateQueue", json!({"queueName": "q"})),
        ])
        .expect(&["queue: changed delay_seconds 0 > 9; open medium reverts"]);
}

#[test]
fn a_role_is_the_same_in_every_region_but_not_in_another_account() {
    let attach = api(1, "iam:AttachRolePolicy", json!({"roleName": "app", "policyArn": "p"}));
    let elsewhere = with(
        log_group(json!({})),
        json!({"provider": "provider[\"registry.terraform.io/hashicorp/aws\"]"}),
    );
    let role = with(role(), json!({"provider": elsewhere["provider"]}));
    let world = || World::new(&[elsewhere.clone(), role.clone()], "");
    world()
        .send(&[with(attach.clone(), json!({"awsRegion": "cn-north-1"}))])
        .expect(&["role: added managed_policy_arns _ > p; open high unknown"]);
    world()
        .send(&[with(attach, json!({"recipientAccountId": "111122223333"}))])
        .expect(&["_: unmanaged managed_policy_arns _ > p; open high blind"]);
}
