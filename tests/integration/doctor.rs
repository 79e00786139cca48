//! `driftwire doctor`, on states and their code.

use std::fs;

use serde_json::{Value, json};

use crate::plan::folder;
use crate::run::{Folder, NETWORK, lines};

/// The problems of one check.
fn found(folder: &Folder, arguments: &str, check: &str) -> Vec<Value> {
    let run = folder.run(&format!("doctor --format json {arguments}"));
    assert_eq!(run.status, if run.stdout.is_empty() { 0 } else { 2 }, "{}", run.stderr);
    lines(&run.stdout).into_iter().filter(|it| it["check"] == check).collect()
}

fn addresses(folder: &Folder, arguments: &str, check: &str) -> Vec<String> {
    let mut all: Vec<_> =
        found(folder, arguments, check).iter().map(|it| text(it, "address")).collect();
    all.sort();
    all
}

fn text(problem: &Value, field: &str) -> String {
    problem[field].as_str().unwrap().into()
}

fn recode(folder: &Folder, old: &str, new: &str) {
    let code = fs::read_to_string(folder.path("before/main.tf")).unwrap();
    assert!(code.contains(old), "{old}");
    folder.write("before/main.tf", code.replacen(old, new, 1));
}

/// A state of another lineage, with those resources of the first that `keep` leaves.
fn split(folder: &Folder, name: &str, keep: impl Fn(&str) -> bool) {
    let mut state: Value =
        serde_json::from_slice(&fs::read(folder.path("refreshed.tfstate")).unwrap()).unwrap();
    state["lineage"] = name.into();
    state["resources"].as_array_mut().unwrap().retain(|it| keep(it["type"].as_str().unwrap()));
    folder.write(&format!("split/{name}.tfstate"), state.to_string());
}

const BEFORE: &str = "--state before.tfstate --source before";
const NONE: [Value; 0] = [];

#[test]
fn the_entries_of_an_old_import_are_named_with_their_fix() {
    let folder = Folder::new();
    folder.write("old.tfstate", include_str!("samples/imported-v3/terraform.tfstate"));
    folder.write("old/main.tf", include_str!("samples/imported-v3/source/main.tf"));
    let entries = ["", "-1", "-2"].map(|number| format!("aws_security_group_rule.servers{number}"));
    let run = folder.run("doctor --state old.tfstate --source old --format json");
    assert_eq!(run.says(2, "3 problems in 1 state").field("address"), entries);
    assert_eq!(run.field("fix"), entries.map(|it| format!("terraform state rm {it}")));
    assert!(run.field("message").iter().all(|it| it.contains("the next plan destroys it")));
    let inferred = found(&folder, "--state old.tfstate", "orphaned-rule");
    assert_eq!(inferred.iter().map(|it| &it["inferred"]).collect::<Vec<_>>(), [true; 3]);
    let run = |format| {
        folder.run(&format!("doctor --state old.tfstate --source old --format {format}")).stdout
    };
    insta::assert_snapshot!(run("text") + &run("markdown"));
}

#[test]
fn styles_are_mixed_only_where_the_code_has_both() {
    let folder = folder();
    for states in [BEFORE, "--state refreshed.tfstate --source before", "--state refreshed.tfstate"]
    {
        assert_eq!(found(&folder, states, "mixed-styles"), NONE, "{states}");
    }
    let (group, role) = ("name = \"separate\"", "resource \"aws_iam_role\" \"app\" {");
    recode(&folder, group, &format!("{group}\ningress = []"));
    recode(&folder, role, &format!("{role}\nmanaged_policy_arns = []"));
    assert_eq!(
        addresses(&folder, BEFORE, "mixed-styles"),
        ["aws_iam_role.app", "aws_security_group.separate"]
    );
    recode(&folder, group, &format!("{group}\nlifecycle {{ ignore_changes = [ingress] }}"));
    assert_eq!(addresses(&folder, BEFORE, "mixed-styles"), ["aws_iam_role.app"]);
}

#[test]
fn an_object_in_two_states_is_told_once_and_its_pieces_are_no_managers() {
    let folder = folder();
    let is_piece = |kind: &str| kind.contains("_rule") || kind.contains("_attachment");
    split(&folder, "a", |kind| !is_piece(kind));
    split(&folder, "b", is_piece);
    assert_eq!(found(&folder, "--state split", "managed-twice"), NONE);
    assert_eq!(
        addresses(&folder, "--state split", "stray-member"),
        addresses(&folder, "--state refreshed.tfstate", "stray-member")[..4]
    );

    split(&folder, "c", |kind| kind == "aws_iam_role");
    let [problem] = &found(&folder, "--state split", "managed-twice")[..] else { panic!() };
    assert_eq!(
        [text(problem, "address"), text(problem, "state")],
        ["aws_iam_role.app", "split/a.tfstate"]
    );
    assert!(text(problem, "message").contains("aws_iam_role.app in split/c.tfstate"));

    let copy = fs::read_to_string(folder.path("split/c.tfstate")).unwrap();
    folder.write("split/c.tfstate", copy.replace("123456789012", "210987654321"));
    assert_eq!(found(&folder, "--state split", "managed-twice"), NONE);
}

#[test]
fn a_blind_set_comes_with_its_exclusive_resource() {
    let folder = folder();
    let blind = [
        "aws_iam_role.app",
        "aws_security_group.duplicate",
        "aws_security_group.imported",
        "aws_security_group.separate",
    ];
    for (states, inferred) in [(BEFORE, false), ("--state before.tfstate", true)] {
        let problems = found(&folder, states, "blind-set");
        assert_eq!(problems.iter().map(|it| text(it, "address")).collect::<Vec<_>>(), blind);
        assert!(problems.iter().all(|it| it["inferred"] == inferred));
        assert!(text(&problems[0], "fix").contains("aws_iam_role_policy_attachments_exclusive"));
        assert!(text(&problems[1], "fix").contains("aws_vpc_security_group_rules_exclusive"));
    }
}

#[test]
fn ignore_changes_counts_only_over_what_guards_access() {
    let folder = folder();
    let ignore = |head: &str, list: &str| {
        recode(&folder, head, &format!("{head}\nlifecycle {{ ignore_changes = {list} }}"))
    };
    ignore("\"aws_security_group\" \"inline\" {", "[tags, description]");
    ignore("\"aws_security_group\" \"separate\" {", "[ingress]");
    ignore("\"aws_vpc_security_group_ingress_rule\" \"revoked\" {", "[description]");
    assert_eq!(addresses(&folder, BEFORE, "ignored-guard"), ["aws_security_group.ignored"]);
    ignore("\"aws_vpc_security_group_ingress_rule\" \"edited\" {", "[cidr_ipv4]");
    ignore("\"aws_iam_policy\" \"stray\" {", "all");
    assert_eq!(
        addresses(&folder, BEFORE, "ignored-guard"),
        [
            "aws_iam_policy.stray",
            "aws_security_group.ignored",
            "aws_vpc_security_group_ingress_rule.edited"
        ]
    );
}

#[test]
fn strays_show_once_a_refresh_has_copied_them() {
    let folder = folder();
    assert_eq!(found(&folder, BEFORE, "stray-member"), NONE);
    let problems = found(&folder, "--state refreshed.tfstate --source before", "stray-member");
    let groups = ["duplicate", "exclusive", "imported", "separate"]
        .map(|it| format!("aws_security_group.{it}"));
    let (role, rules) = problems.split_last().unwrap();
    assert_eq!(rules.iter().map(|it| text(it, "address")).collect::<Vec<_>>(), groups);
    assert!(rules.iter().all(|it| it["severity"] == "critical"
        && text(it, "message").contains("tcp 8080 from 0.0.0.0/0")));
    assert!(text(role, "message").contains("policy/stray"));
}

#[test]
fn a_sensitive_rule_in_a_mirror_is_no_stray_and_is_not_shown() {
    let folder = folder();
    let mut state: Value = serde_json::from_str(include_str!("plans/refreshed.tfstate")).unwrap();
    for rule in state["resources"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|it| it["type"] == "aws_vpc_security_group_ingress_rule")
    {
        rule["instances"][0]["sensitive_attributes"] =
            json!([[{"type": "get_attr", "value": "cidr_ipv4"}]]);
    }
    folder.write("sealed.tfstate", state.to_string());
    let problems = found(&folder, "--state sealed.tfstate --source before", "stray-member");
    assert_eq!(problems.len(), 5);
    assert!(!json!(problems).to_string().contains("10.0.0.0"));
}

#[test]
fn facts_can_be_missing_or_stale() {
    let folder = folder();
    assert_eq!(addresses(&folder, "--state before.tfstate", "missing-facts"), ["before.tfstate"]);
    folder.run("facts before --state before.tfstate").says(0, "wrote");
    for states in [BEFORE, "--state before.tfstate"] {
        folder
            .run(&format!("doctor {states} --skip blind-set,ignored-guard --format json"))
            .says(0, "0 problems");
    }
    recode(&folder, "retention_in_days = 7", "retention_in_days = 14");
    let [problem] = &found(&folder, BEFORE, "stale-facts")[..] else { panic!() };
    assert!(text(problem, "fix").ends_with("driftwire facts DIR --state before.tfstate"));

    folder.run("facts after --state before.tfstate").says(0, "wrote");
    let [problem] = &found(&folder, "--state before.tfstate", "stale-facts")[..] else { panic!() };
    assert!(text(problem, "message").contains("aws_security_group.destroyed"));
}

#[test]
fn what_cannot_be_read_is_an_error_and_the_rest_is_examined() {
    let mut folder = Folder::new();
    folder.write("states/sealed.tfstate", include_str!("samples/encrypted/terraform.tfstate"));
    folder.write("states/broken.tfstate", &NETWORK[..200]);
    let run = folder.run("doctor --state states --format json");
    run.says(1, "broken.tfstate").says(1, "in 2 states, but not everything could be checked");
    assert!(run.field("check").contains(&"blind-set".into()));
    folder.passphrase = Some("sample-passphrase-not-secret");
    folder
        .run("doctor --state states/sealed.tfstate --skip missing-facts --format json")
        .says(0, "0 problems in 1 state");
    folder.run("doctor").says(1, "no states: give --state");
    folder.run("doctor --state states --skip typo").says(1, "blind-set");
}
