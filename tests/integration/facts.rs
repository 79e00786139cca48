//! `driftwire facts` with a plan, variables files and workspaces, and facts of version 1.

use serde_json::{Value, json};

use crate::run::Folder;

const CODE: &str = r#"
variable "ports" { default = [] }
variable "password" {}
resource "aws_security_group" "web" {
  description = var.password
  tags        = { Stage = terraform.workspace }
  dynamic "ingress" {
    for_each = var.ports
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = ["10.0.0.0/8"]
    }
  }
}
"#;

fn state(id: &str) -> String {
    let rule =
        json!({"protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_blocks": ["10.0.0.0/8"]});
    let instance = json!({"attributes": {"id": id, "ingress": [rule], "tags_all": {}}});
    let group = json!({"mode": "managed", "type": "aws_security_group", "name": "web", "instances": [instance]});
    json!({"version": 4, "lineage": id, "serial": 1, "resources": [group]}).to_string()
}

fn plan(address: &str, id: &str) -> String {
    let change = json!({"actions": ["no-op"], "before": {"id": id}, "after": {"id": id}});
    let provider = json!({"name": "aws", "expressions": {
        "secret_key": {"constant_value": "CANARY"},
        "ignore_tags": [{"key_prefixes": {"constant_value": ["scan:"]}}],
    }});
    json!({
        "format_version": "1.2",
        "variables": {"ports": {"value": [22]}, "password": {"value": "CANARY"}},
        "resource_changes": [{"address": address, "mode": "managed", "type": "aws_security_group", "name": "web", "change": change}],
        "configuration": {"provider_config": {"aws": provider}},
    })
    .to_string()
}

/// A root module with two workspaces, a plan of `prod`, and two edits of that workspace's group.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("web/main.tf", CODE);
    folder.write("web/terraform.tfstate.d/prod/terraform.tfstate", state("sg-1"));
    folder.write("web/terraform.tfstate.d/test/terraform.tfstate", state("sg-2"));
    folder.write("plan.json", plan("aws_security_group.web", "sg-1"));
    let event = |name: &str, request: Value| json!({"eventID": name, "eventTime": "2026-01-01T00:00:00Z", "eventSource": "ec2.amazonaws.com", "eventName": name, "awsRegion": "us-east-1", "recipientAccountId": "123456789012", "requestParameters": request});
    let rule = json!({"ipProtocol": "tcp", "fromPort": 22, "toPort": 22, "ipRanges": {"items": [{"cidrIp": "10.0.0.0/8"}]}});
    let revoke = event(
        "RevokeSecurityGroupIngress",
        json!({"groupId": "sg-1", "ipPermissions": {"items": [rule]}}),
    );
    let tag = event(
        "CreateTags",
        json!({"resourcesSet": {"items": [{"resourceId": "sg-1"}]}, "tagSet": {"items": [{"key": "scan:at", "value": "1"}]}}),
    );
    folder.write("edits.jsonl", format!("{revoke}\n{tag}\n"));
    folder
}

const PROD: &str = "web/terraform.tfstate.d/prod/terraform.tfstate";

/// The verdicts on the revoked rule and on the added tag.
fn verdicts(folder: &Folder, flags: &str) -> Vec<String> {
    folder.run(&format!("replay --state {PROD} --format json {flags} edits.jsonl")).field("plan")
}

#[test]
fn a_plans_facts_go_only_beside_its_own_state_and_keep_none_of_its_secrets() {
    let folder = folder();
    let run = folder.run("facts web --plan plan.json --state web");
    run.says(0, "wrote web/terraform.tfstate.d/prod/")
        .says(0, "test/terraform.tfstate: it belongs to another run");
    assert!(!folder.path("web/terraform.tfstate.d/test/terraform.tfstate.driftwire.json").exists());
    let facts = std::fs::read_to_string(folder.path(format!("{PROD}.driftwire.json"))).unwrap();
    assert!(facts.contains(r#"{"Stage":"prod"}"#) && !facts.contains("CANARY"), "{facts}");
    assert_eq!(verdicts(&folder, ""), ["reverts", "ignored"]);
    // The code alone knows less than those facts, which does not make them stale.
    let doctor =
        || folder.run(&format!("doctor --state {PROD} --source web --format json")).field("check");
    assert!(!doctor().contains(&"stale-facts".into()));
    folder.write(
        "web/main.tf",
        CODE.replace("  tags ", "  lifecycle { ignore_changes = all }\n  tags "),
    );
    assert!(doctor().contains(&"stale-facts".into()));
}

#[test]
fn a_variables_file_is_for_one_state() {
    let folder = folder();
    folder.write("prod.tfvars", "\u{feff}ports = [22]\r\n");
    folder.run("facts web --var-file prod.tfvars --state web").says(1, "a run has one state");
    folder.run("facts web --var-file prod.tfvars").says(0, "give --workspace");
    folder.run("facts web --var-file prod.tfvars --workspace prod --state web").says(0, "wrote");
    assert_eq!(verdicts(&folder, ""), ["reverts", "reverts"]);
}

#[test]
fn a_wrong_plan_or_variables_file_is_refused() {
    let folder = folder();
    folder.write("other.json", plan("aws_security_group.other", "sg-9"));
    folder
        .run("facts web --plan other.json")
        .says(1, "other.json: most of its resources are not in web");
    folder.run(&format!("facts web --plan {PROD}")).says(1, "this is a state");
    folder.run("facts web --var-file missing.tfvars").says(1, "missing.tfvars: ");
    folder
        .run("facts web --var-file web/main.tf")
        .says(1, "web/main.tf: a variables file has only");
}

#[test]
fn under_terragrunt_a_missing_provider_block_may_ignore_any_tag() {
    let folder = folder();
    assert_eq!(verdicts(&folder, "--source web"), ["unknown", "reverts"]);
    folder.write("root.hcl", "");
    assert_eq!(verdicts(&folder, "--source web"), ["unknown", "unknown"]);
}

#[test]
fn a_broken_file_is_an_error_but_the_rest_of_the_code_counts() {
    let folder = Folder::new();
    folder.write("network/more.tf", "\nresource {{");
    let run = folder.replay("--source network friday.jsonl");
    assert_eq!(
        run.says(1, "network/more.tf:2: ").field("plan_basis"),
        ["source", "source", "state", "state"]
    );
}

/// These are the facts that the first release wrote when `ports` and the ignored prefixes had
/// defaults that the run overrode.
#[test]
fn facts_of_version_1_excuse_nothing_and_doctor_asks_for_new_ones() {
    let folder = folder();
    let facts = json!({
        "driftwire_facts": 1,
        "providers": {"aws": {"ignore_tags": {"keys": [], "key_prefixes": ["scan:"], "partial": false}}},
        "resources": {"aws_security_group.web": [{"addresses": ["aws_security_group.web"], "arguments": {}}]},
        "opaque": [],
    });
    folder.write(&format!("{PROD}.driftwire.json"), facts.to_string());
    assert_eq!(verdicts(&folder, ""), ["reverts", "unknown"]);
    assert!(folder.run(&format!("doctor --state {PROD}")).stdout.contains("version 1"));
}

#[test]
fn one_runs_facts_are_not_used_for_another_workspace() {
    let folder = folder();
    folder.write("test.tfvars", "ports = []");
    folder
        .run("facts web --var-file test.tfvars --workspace test --state web -o test.json")
        .says(0, "wrote");
    folder.run("facts web --var-file test.tfvars -o unbound.json").says(0, "wrote");
    for flags in
        [format!("--state {PROD} --source test.json"), "--state web --source unbound.json".into()]
    {
        let run = folder.run(&format!("replay --format json {flags} edits.jsonl"));
        assert_eq!(run.says(2, "has the facts of one run").field("kind"), ["removed", "added"]);
    }
}
