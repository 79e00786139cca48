//! What the code adds to a verdict, and what it must not be trusted for.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

#[test]
fn a_rule_from_outside_is_declared_whatever_the_default_is() {
    let state = [group(&[block(443, LAN), block(5432, LAN)])];
    let world = World::new(&state, &group_code_with_variable("[]"));
    world.send(&[revoke(1, 5432, LAN), authorize(2, 22, LAN, "sgr-1")]).expect(&[
        "group: added ingress _ > tcp 22 from 10.0.0.0/8; open high unknown",
        "group: removed ingress tcp 5432 from 10.0.0.0/8 > _; open medium unknown",
    ]);
}

#[test]
fn a_default_counts_once_the_state_bears_it_out() {
    let verdict = |state: &[Value], default| {
        let finding = World::new(state, &group_code_with_variable(default))
            .send(&[authorize(1, 22, LAN, "sgr-1")])
            .only();
        json!([finding.plan, finding.plan_basis])
    };
    let has_https = group(&[block(443, LAN)]);
    assert_eq!(verdict(std::slice::from_ref(&has_https), "[443]"), json!(["reverts", "state"]));
    assert_eq!(
        verdict(&[has_https, rule("https", "sgr-2", 443, LAN)], "[443]"),
        json!(["blind", "state"])
    );
    assert_eq!(verdict(&[group(&[])], "[]"), json!(["blind", "source"]));
    assert_eq!(verdict(&[group(&[])], "[443]"), json!(["unknown", "source"]));

    for (default, verdict) in [(false, "reverts"), (true, "unknown")] {
        let code = format!(
            "variable on {{ default = {default} }}
"
        ) + &instance_code("disable_api_termination = var.on");
        let protect = modify(1, json!({"disableApiTermination": {"value": true}}));
        assert_eq!(json!(World::new(&sized("small"), &code).send(&[protect]).only().plan), verdict);
    }
}

#[test]
fn a_default_does_not_adopt_a_change() {
    let code = "variable size { default = \"large\" }\n".to_owned()
        + &instance_code("instance_type = var.size");
    let mut world = World::new(&sized("small"), &code);
    world.send(&[resize(1, "large")]);
    world.write("main", &sized("large"), &code);
    world.expect(&["host: changed instance_type small > large; absorbed medium reverts"]);
}

#[test]
fn a_value_that_follows_the_cloud_has_no_certain_verdict() {
    let code = "data aws_instance live {}\nresource aws_instance host {\n\
                instance_type = data.aws_instance.live.instance_type\n\
                tags = { Role = \"app\", Image = data.aws_instance.live.ami }\n}";
    let events = [resize(1, "large"), tag(2, "i-1", "Image", "b"), tag(3, "i-1", "Role", "db")];
    World::new(&sized("small"), code).send(&events).expect(&[
        "host: added tags.Image _ > b; open low unknown",
        "host: changed instance_type small > large; open medium unknown",
        "host: changed tags.Role app > db; open low reverts",
    ]);
}

#[test]
fn a_data_source_in_the_state_reveals_drift_that_a_refresh_has_recorded() {
    let policy = |principal| {
        json!({"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": principal}}]}).to_string()
    };
    let role = resource(
        "aws_iam_role",
        "role",
        json!({"id": "app", "name": "app", "assume_role_policy": policy("*")}),
    );
    let document =
        resource("aws_iam_policy_document", "trust", json!({"json": policy("123456789012")}));
    let code = "data aws_iam_policy_document trust {}\n\
                resource aws_iam_role role { assume_role_policy = data.aws_iam_policy_document.trust.json }";
    let mut world = World::default().at(100);
    world.write("main", &[role, with(document, json!({"mode": "data"}))], code);
    let widened = api(
        1,
        "iam:UpdateAssumeRolePolicy",
        json!({"roleName": "app", "policyDocument": policy("*")}),
    );
    assert!(world.send(&[widened]).only().expected.unwrap().contains("123456789012"));
}

#[test]
fn numbers_in_jsonencode_stay_numbers() {
    let pattern = r#"{"detail":{"readOnly":[false],"total":[100]}}"#;
    let rule = resource(
        "aws_cloudwatch_event_rule",
        "r",
        json!({"id": "r", "name": "r", "event_bus_name": "default", "state": "ENABLED", "event_pattern": pattern}),
    );
    let code = "resource aws_cloudwatch_event_rule r {\n\
                event_pattern = jsonencode({ detail = { total = [100], readOnly = [false] } })\n}";
    let mut world = World::default().at(100);
    world.write("main", &[rule], code);
    let save = |second, pattern| {
        api(second, "events:PutRule", json!({"name": "r", "eventPattern": pattern}))
    };
    world.send(&[save(1, pattern)]).expect(&[]);
    assert_eq!(world.send(&[save(2, "{\"source\":[\"a\"]}")]).findings().len(), 1);
}

#[test]
fn ignore_changes_holds_inside_a_block() {
    let arn = arn("elasticloadbalancing", "listener/app/front/1/2");
    let verdict = |declared: Value, ignored: &str, actions: Value| {
        let listener = resource(
            "aws_lb_listener",
            "web",
            json!({"id": arn, "arn": arn, "default_action": [declared]}),
        );
        let code = format!(
            "resource aws_lb_listener web {{\ndefault_action {{ type = \"forward\" }}\nlifecycle {{ ignore_changes = [{ignored}] }}\n}}"
        );
        let request = json!({"listenerArn": arn, "defaultActions": actions});
        let world = World::new(&[listener], &code);
        json!(world.send(&[api(1, "elasticloadbalancing:ModifyListener", request)]).only().plan)
    };
    let single = || json!({"type": "forward", "target_group_arn": "arn:blue", "forward": [{"target_group": [{"arn": "arn:blue"}]}]});
    let green = json!({"type": "forward", "targetGroupArn": "arn:green"});
    let target = "default_action[0].target_group_arn";
    assert_eq!(verdict(single(), target, json!([green])), "ignored");
    assert_eq!(verdict(single(), "default_action[0]", json!([green])), "ignored");
    assert_eq!(verdict(single(), "default_action[0].order", json!([green])), "reverts");
    assert_eq!(verdict(single(), "default_action[1]", json!([green])), "reverts");
    assert_eq!(verdict(single(), target, json!([{"type": "fixed-response"}])), "reverts");
    assert_eq!(verdict(single(), target, json!([{"type": "authenticate-oidc"}, green])), "unknown");

    let weighted = json!({"type": "forward", "forward": [{"target_group": [{"arn": "arn:blue", "weight": 100}, {"arn": "arn:green", "weight": 0}]}]});
    let shifted = json!([{"targetGroupArn": "arn:blue", "weight": 10}, {"targetGroupArn": "arn:green", "weight": 90}]);
    let shifted = json!([{"type": "forward", "forwardConfig": {"targetGroups": shifted}}]);
    assert_eq!(verdict(weighted, "default_action[0].forward", shifted), "ignored");
}

#[test]
fn ignore_changes_holds_on_another_name_for_the_value() {
    for (ignored, verdict) in [("insecure_value", "ignored"), ("value", "unknown")] {
        let parameter =
            resource("aws_ssm_parameter", "p", json!({"id": "p", "name": "p", "type": "String"}));
        let code = format!(
            "resource aws_ssm_parameter p {{\ninsecure_value = \"unset\"\nlifecycle {{ ignore_changes = [{ignored}] }}\n}}"
        );
        let put = api(1, "ssm:PutParameter", json!({"name": "p", "overwrite": true}));
        assert_eq!(json!(World::new(&[parameter], &code).send(&[put]).only().plan), verdict);
    }
}

#[test]
fn default_tags_in_the_state_show_that_a_provider_block_is_missing() {
    let mut host = instance(json!({"tags_all": {"Role": "app", "Team": "core"}}));
    host["provider"] = json!("provider[\"registry.terraform.io/hashicorp/aws\"]");
    for (provider, verdict) in [("", "unknown"), ("provider aws {}\n", "reverts")] {
        let world =
            World::new(std::slice::from_ref(&host), &(provider.to_owned() + &instance_code("")));
        assert_eq!(json!(world.send(&[tag(1, "i-1", "scan:at", "now")]).only().plan), verdict);
    }
}

#[test]
fn an_empty_state_does_not_tell_null_from_an_empty_list() {
    let code = "variable rules { default = null }\nresource aws_security_group group { ingress = var.rules }";
    assert_eq!(
        json!(World::new(&[group(&[])], code).send(&[authorize(1, 22, LAN, "sgr-1")]).only().plan),
        "unknown"
    );
}

#[test]
fn a_description_that_follows_the_cloud_leaves_the_verdict_on_rules_certain() {
    for (argument, verdict) in [("description", "reverts"), ("from_port", "unknown")] {
        let code = format!(
            "data http live {{}}\nresource aws_security_group group {{\ningress {{ {argument} = data.http.live.body }}\n}}"
        );
        assert_eq!(
            json!(
                World::new(&[group(&[])], &code)
                    .send(&[authorize(1, 22, LAN, "sgr-1")])
                    .only()
                    .plan
            ),
            verdict
        );
    }
}

#[test]
fn an_empty_string_does_not_set_a_computed_argument() {
    let arn = arn("sns", "news");
    let topic = resource("aws_sns_topic", "t", json!({"id": arn, "arn": arn, "policy": ""}));
    let policy =
        json!({"Statement": [{"Effect": "Allow", "Action": "sns:Publish", "Principal": "*"}]});
    let request =
        json!({"topicArn": arn, "attributeName": "Policy", "attributeValue": policy.to_string()});
    let world = World::new(&[topic], "resource aws_sns_topic t { policy = \"\" }");
    assert_eq!(
        json!(world.send(&[api(1, "sns:SetTopicAttributes", request)]).only().plan),
        "blind"
    );
}
