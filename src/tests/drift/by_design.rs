//! Calls by AWS services and controllers. Routine work, such as autoscaling, is ignored. A change
//! that a service makes on someone's behalf, as CloudFormation does, is drift.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn by_service(record: Value, service: &str, role: &str) -> Value {
    let host = format!("{service}.amazonaws.com");
    let arn = format!("arn:aws:sts::123456789012:assumed-role/{role}/session");
    with(record, json!({"userAgent": host, "userIdentity": {"arn": arn, "invokedBy": host}}))
}

fn by_controller(record: Value) -> Value {
    with(record, json!({"userAgent": "elbv2.k8s.aws/v2.13.0"}))
}

#[test]
fn scaling_is_ignored_with_a_reason_and_cloudformation_is_drift() {
    let service = json!({"cluster": arn("ecs", "cluster/main"), "name": "web", "desired_count": 2});
    let world = || World::new(&[resource("aws_ecs_service", "web", service.clone())], "").at(1);
    let scale = || {
        api(1, "ecs:UpdateService", json!({"cluster": "main", "service": "web", "desiredCount": 9}))
    };

    let scaled = world();
    scaled.send(&[by_service(
        scale(),
        "ecs.application-autoscaling",
        "AWSServiceRoleForApplicationAutoScaling_ECSService",
    )]);
    scaled.expect(&["web: changed desired_count 2 > 9; ignored medium reverts"]);
    assert!(scaled.only().ignored_because.unwrap().contains("by design"));
    assert_eq!(scaled.alerts(), []);

    for (service, role) in
        [("cloudformation", "admin"), ("ssm", "AWSServiceRoleForConfigRemediation")]
    {
        world()
            .send(&[by_service(scale(), service, role)])
            .expect(&["web: changed desired_count 2 > 9; open medium reverts"]);
    }
}

#[test]
fn targets_that_a_service_or_controller_registers_are_not_stored() {
    let group = arn("elasticloadbalancing", "targetgroup/web/1");
    let world =
        World::new(&[taggable("aws_lb_target_group", &group, group.clone(), json!({}))], "");
    let register = api(
        1,
        "elasticloadbalancing:RegisterTargets",
        json!({"targetGroupArn": group, "targets": [{"id": "i-1"}]}),
    );
    world.send(&[by_service(register.clone(), "ecs", "ecs-role"), by_controller(register.clone())]);
    assert_eq!(world.stored(), [""; 0]);
    world.send(&[register]).expect(&["group: added target _ > i-1; open medium blind"]);
}

#[test]
fn only_the_load_balancer_controllers_routine_changes_are_ignored() {
    let world = || World::new(&[group(&[block(22, LAN)]), role()], "");
    world()
        .send(&[by_controller(authorize(1, 8080, LAN, "sgr-2"))])
        .expect(&["group: added ingress _ > tcp 8080 from 10.0.0.0/8; ignored high reverts"]);
    let attach = api(1, "iam:AttachRolePolicy", json!({"roleName": "app", "policyArn": "p"}));
    for call in [authorize(1, 22, WORLD, "sgr-2"), revoke(1, 22, LAN), attach] {
        assert!(world().send(&[by_controller(call)]).unresolved()[0].contains("; open"));
    }
}
