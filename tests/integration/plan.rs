//! `driftwire plan`, on real plans from Terraform and OpenTofu. `make plans` rebuilds `plans/`.

use std::collections::BTreeMap;
use std::fs;
use std::io::read_to_string;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::run::{Folder, Run, lines};

const SECRET: &str = "CANARY-7f3a91";
/// An IP address that the fixtures mark as sensitive.
const SECRET_IP: &str = "198.51.100.0";
const SAMPLE: &str = include_str!("samples/plan/plan.json");

/// What applying the code in `plans/after` does to the manual change on each resource.
#[rustfmt::skip]
const FATES: [(&str, &str); 25] = [
    ("aws_cloudwatch_log_group.adopted", "adopted"),
    ("aws_cloudwatch_log_group.deleted", "reverted"),
    ("aws_cloudwatch_log_group.dropped", "adopted"),
    ("aws_cloudwatch_log_group.ignored", "remains"),
    ("aws_cloudwatch_log_group.leak", "reverted"),
    ("aws_cloudwatch_log_group.overwritten", "reverted"),
    ("aws_cloudwatch_log_group.reverted", "reverted"),
    ("aws_cloudwatch_log_group.unknown", "reverted"),
    ("aws_iam_role.app", "remains"),
    ("aws_iam_role_policy_attachment.app", "reverted"),
    ("aws_security_group.adopted", "adopted"),
    ("aws_security_group.destroyed", "reverted"),
    ("aws_security_group.duplicate", "remains"),
    ("aws_security_group.exclusive", "reverted"),
    ("aws_security_group.ignored", "remains"),
    ("aws_security_group.imported", "adopted"),
    ("aws_security_group.inline", "reverted"),
    ("aws_security_group.replaced", "reverted"),
    ("aws_security_group.sensitive", "reverted"),
    ("aws_security_group.separate", "remains"),
    ("aws_ssm_parameter.changed", "reverted"),
    ("aws_ssm_parameter.rewritten", "remains"),
    ("aws_vpc_security_group_ingress_rule.dropped", "adopted"),
    ("aws_vpc_security_group_ingress_rule.edited", "reverted"),
    ("aws_vpc_security_group_ingress_rule.revoked", "reverted"),
];

/// Makes a folder with all of `plans/`, unzipped, and with `samples/plan` as `sample/`.
pub fn folder() -> Folder {
    let folder = Folder::new();
    let tests = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/integration");
    for (from, to) in [
        ("plans", ""),
        ("plans/before", "before/"),
        ("plans/after", "after/"),
        ("samples/plan", "sample/"),
    ] {
        for file in fs::read_dir(tests.join(from)).unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            let path = file.path();
            match name.strip_suffix(".gz") {
                Some(name) => folder.write(
                    name,
                    read_to_string(GzDecoder::new(fs::File::open(path).unwrap())).unwrap(),
                ),
                None if path.is_file() => {
                    folder.write(&format!("{to}{name}"), fs::read(path).unwrap())
                }
                None => {}
            }
        }
    }
    folder
}

fn with_ledger() -> Folder {
    let folder = folder();
    folder.run("replay --state before.tfstate --ledger l.db events.jsonl").says(2, "");
    folder
}

fn with_sample_ledger() -> Folder {
    let folder = folder();
    folder
        .run("replay --state sample/terraform.tfstate --ledger l.db sample/events.jsonl")
        .says(2, "");
    folder
}

fn review(folder: &Folder, arguments: &str) -> Value {
    let run = folder.run(&format!("plan --format json {arguments}"));
    assert_ne!(run.status, 1, "{}", run.stderr);
    assert_eq!(run.stdout.lines().count(), 1);
    lines(&run.stdout).remove(0)
}

/// Maps the address of each element in a JSON array to one of its fields.
fn by_address<'a>(list: &'a Value, field: &str) -> BTreeMap<&'a str, &'a str> {
    let pair = |element: &'a Value| Some((element["address"].as_str()?, element[field].as_str()?));
    list.as_array().unwrap().iter().filter_map(pair).collect()
}

fn edit(folder: &Folder, name: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_slice(&fs::read(folder.path(name)).unwrap()).unwrap();
    change(&mut json);
    folder.write(name, json.to_string());
}

/// Judges the ledger again with this state, and returns its findings.
fn rejudge(folder: &Folder, state: &str) -> Value {
    lines(&folder.run(&format!("replay --state {state} --ledger l.db --format json")).stdout).into()
}

fn counts(review: &Value) -> [u64; 5] {
    ["import", "add", "change", "destroy", "forget"].map(|name| review[name].as_u64().unwrap())
}

#[track_caller]
fn assert_no_secrets(Run { stdout, stderr, .. }: &Run) {
    for secret in [SECRET, SECRET_IP] {
        assert!(!stdout.contains(secret) && !stderr.contains(secret), "{stdout}{stderr}");
    }
}

#[test]
fn the_sample_is_counted_and_joined() {
    let folder = with_sample_ledger();
    let review = review(&folder, "sample/plan.json --ledger l.db");
    assert_eq!(counts(&review), [1, 3, 2, 3, 1]);
    assert_eq!([&review["replace"], &review["move"]], [2, 1]);
    let fates =
        [("aws_security_group.inline", "reverted"), ("aws_security_group.separate", "remains")];
    assert_eq!(by_address(&review["drift"], "after_apply"), fates.into());
    assert!(
        by_address(&review["drift"], "actual")
            .values()
            .all(|actual| *actual == "tcp 8080 from 0.0.0.0/0")
    );
    assert_eq!(review["drift"][0]["actor"]["person"], "oncall@example.com");
    assert_eq!(review["unrecorded"], json!([]));
    let table = &review["resources"][0];
    assert_eq!(
        (&table["address"], &table["holds_data"]),
        (&json!("aws_dynamodb_table.orders"), &json!(true))
    );
    assert_eq!(
        table["forced_by"],
        json!([{"attribute": "hash_key", "before": "id", "after": "order_id"}])
    );

    assert!(SAMPLE.contains(SECRET));
    let run =
        |format| folder.run(&format!("plan sample/plan.json --ledger l.db --format {format}"));
    ["text", "json", "markdown"].map(run).iter().for_each(assert_no_secrets);
    insta::assert_snapshot!(run("text").says(2, "").stdout.clone() + &run("markdown").stdout);
}

#[test]
fn counts_match_the_summaries_of_terraform_and_opentofu() {
    let folder = folder();
    let summaries: BTreeMap<String, Option<String>> =
        serde_json::from_str(include_str!("plans/summaries.json")).unwrap();
    for (name, summary) in summaries {
        let run = folder.run(&format!("plan {name}.json"));
        let summary = summary.unwrap_or("Plan: 0 to add, 0 to change, 0 to destroy.".into());
        // OpenTofu's summary counts the resources to forget, but Terraform's does not.
        let summary = if name.starts_with("terraform-") {
            summary.replace('.', ", 1 to forget.")
        } else {
            summary
        };
        assert_eq!(run.stdout.lines().next(), Some(summary.as_str()), "{name}");
    }
    // These are written by hand, because the releases that made the fixtures cannot plan them.
    for actions in [["create", "forget"], ["forget", "create"]] {
        let change = json!({"address": "a_b.c", "type": "a_b", "change": {"actions": actions}});
        folder
            .write("p", json!({"format_version": "1.2", "resource_changes": [change]}).to_string());
        assert_eq!(counts(&review(&folder, "p")), [0, 1, 0, 0, 1]);
    }
}

#[test]
fn the_plans_values_decide_what_the_apply_does_to_each_finding() {
    let folder = with_ledger();
    let ledger = fs::read(folder.path("l.db")).unwrap();
    for plan in ["full.json", "tofu-full.json", "absorbed.json", "full.json --source after"] {
        let review = review(&folder, &format!("{plan} --ledger l.db"));
        assert_eq!(by_address(&review["drift"], "after_apply"), FATES.into(), "{plan}");
        assert_eq!(
            (&review["scope"], &review["unrecorded"]),
            (&json!("full"), &json!([])),
            "{plan}"
        );
    }
    assert!(fs::read(folder.path("l.db")).unwrap() == ledger);
}

#[test]
fn a_deletion_is_matched_even_after_the_state_has_dropped_the_resource() {
    let folder = with_ledger();
    rejudge(&folder, "refreshed.tfstate");
    let review = review(&folder, "absorbed.json --ledger l.db");
    assert_eq!(by_address(&review["drift"], "after_apply"), FATES.into());
}

#[test]
fn drift_that_a_plan_does_not_compare_remains() {
    let folder = with_ledger();
    for (plan, scope, reverted) in [
        ("refresh-only", "refresh-only", None),
        ("unrefreshed", "full", None),
        ("targeted", "partial", Some("aws_security_group.inline")),
        ("tofu-targeted", "partial", Some("aws_security_group.inline")),
    ] {
        let review = review(&folder, &format!("{plan}.json --ledger l.db"));
        let fates = FATES.map(|(address, _)| {
            (address, if Some(address) == reverted { "reverted" } else { "remains" })
        });
        assert_eq!(by_address(&review["drift"], "after_apply"), fates.into(), "{plan}");
        assert_eq!(review["scope"], scope);
    }
    assert!(folder.run("plan targeted.json").stdout.contains("This plan is incomplete"));
}

#[test]
fn another_workspace_with_the_same_addresses_shares_no_finding() {
    let folder = with_ledger();
    for plan in ["full.json", "absorbed.json"] {
        let text = fs::read_to_string(folder.path(plan)).unwrap();
        folder.write("other.json", text.replace("123456789012", "210987654321"));
        assert_eq!(review(&folder, "other.json --ledger l.db")["drift"], json!([]), "{plan}");
    }
    // The sample is in the same account and has two of the same addresses, for other groups.
    folder.run("plan sample/plan.json --ledger l.db").says(0, "");
}

#[test]
fn recording_resolves_or_reopens_absorbed_and_touched_findings() {
    let folder = with_ledger();
    let log_group = |name| format!("aws_cloudwatch_log_group.{name}");
    let watched = [
        log_group("reverted"),
        log_group("adopted"),
        log_group("ignored"),
        "aws_ssm_parameter.rewritten".into(),
        "aws_ssm_parameter.changed".into(),
    ];
    let statuses = || {
        let findings = rejudge(&folder, "refreshed.tfstate");
        watched.clone().map(|address| by_address(&findings, "status")[address.as_str()].to_owned())
    };
    let unchanged = ["absorbed", "absorbed", "absorbed", "open", "open"];
    assert_eq!(statuses(), unchanged);

    folder.write("old.json", fs::read(folder.path("absorbed.json")).unwrap());
    edit(&folder, "old.json", |plan| plan["timestamp"] = "2020-01-01T00:00:00Z".into());
    for plan in ["old.json", "refresh-only.json", "targeted.json"] {
        review(&folder, &format!("{plan} --ledger l.db --record"));
        assert_eq!(statuses(), unchanged, "{plan}");
    }
    folder.run("plan unrefreshed.json --ledger l.db --record").says(2, "so it settles nothing");
    assert_eq!(statuses(), unchanged);

    let review = review(&folder, "absorbed.json --ledger l.db --record");
    let recorded = by_address(&review["drift"], "recorded");
    assert_eq!(
        [recorded[watched[0].as_str()], recorded[watched[1].as_str()]],
        ["reopened", "resolved"]
    );
    assert_eq!(statuses(), ["open", "resolved", "absorbed", "resolved", "open"]);
}

#[test]
fn recording_finds_the_drift_that_events_would_have_and_no_noise() {
    let by_events = rejudge(&with_ledger(), "before.tfstate");
    let by_events = by_address(&by_events, "id");
    let mut wanted: BTreeMap<_, _> =
        FATES.into_iter().filter(|(_, fate)| *fate != "adopted").collect();
    wanted.retain(|address, _| {
        !address.ends_with("log_group.ignored") && !address.ends_with(".rewritten")
    });
    for states in ["", "--state before.tfstate"] {
        let folder = folder();
        assert_eq!(
            by_address(
                &review(&folder, &format!("full.json {states}"))["unrecorded"],
                "after_apply"
            ),
            wanted
        );
        let command = format!("full.json --ledger l.db --record {states}");
        let first = review(&folder, &command);
        assert_eq!(by_address(&first["drift"], "after_apply"), wanted);
        // A value that holds a secret is recorded only as touched.
        let kinds = by_address(&first["drift"], "kind");
        for (address, id) in by_address(&first["drift"], "id") {
            assert!(kinds[address] == "touched" || by_events[address] == id, "{address}");
        }
        let ledger = fs::read(folder.path("l.db")).unwrap();
        assert_eq!(by_address(&review(&folder, &command)["drift"], "recorded"), [].into());
        assert!(fs::read(folder.path("l.db")).unwrap() == ledger);
        let ledger = String::from_utf8_lossy(&ledger);
        assert!(!ledger.contains(SECRET) && !ledger.contains(SECRET_IP));
        assert_eq!(
            by_address(&rejudge(&folder, "before.tfstate"), "id"),
            by_address(&first["drift"], "id")
        );
    }
    let folder = folder();
    let review = review(&folder, "sample/plan.json --ledger l.db --record");
    assert_eq!(
        by_address(&review["drift"], "plan"),
        [("aws_security_group.inline", "reverts"), ("aws_security_group.separate", "blind")].into()
    );
}

#[test]
fn an_uncatalogued_attribute_is_recorded_only_if_the_plan_puts_it_back() {
    let folder = folder();
    let arn = "arn:aws:states:us-east-1:123456789012:stateMachine:flow";
    let entry = |before: &str, after: &str| {
        let values =
            |definition| json!({"arn": arn, "id": arn, "tags": {}, "definition": definition});
        let actions = [if before == after { "no-op" } else { "update" }];
        let change = json!({"actions": actions, "before": values(before), "after": values(after)});
        json!([{"address": "aws_sfn_state_machine.flow", "type": "aws_sfn_state_machine", "change": change}])
    };
    for (after, found) in [("old", vec!["reverted"]), ("edited", vec![])] {
        let plan = json!({"resource_drift": entry("old", "edited"), "resource_changes": entry("edited", after)});
        folder.write("p", plan.to_string());
        let review = review(&folder, "p");
        assert_eq!(
            by_address(&review["unrecorded"], "after_apply").into_values().collect::<Vec<_>>(),
            found
        );
    }
}

#[test]
fn secrets_are_masked_even_where_the_plan_does_not_mark_them() {
    let folder = with_ledger();
    let forced = |kind: &str, name: &str, path: Value, before: Value, after: Value| {
        let change = json!({"actions": ["delete", "create"], "before": before, "after": after, "replace_paths": [path]});
        json!({"address": format!("{kind}.it[\"{name}\"]"), "type": kind, "change": change})
    };
    let variables = |key| json!({"environment": [{"variables": {"KEY": key}}]});
    edit(&folder, "full.json", |plan| {
        plan["resource_changes"].as_array_mut().unwrap().extend([
            forced(
                "aws_instance",
                "a",
                json!(["user_data"]),
                json!({"user_data": "PLANTED"}),
                json!({"user_data": 7777}),
            ),
            forced(
                "aws_lambda_function",
                "b",
                json!(["environment", 0, "variables", "KEY"]),
                variables("PLANTED-key"),
                variables("x"),
            ),
            forced(
                "aws_sns_topic",
                SECRET,
                json!(["name"]),
                json!({"name": "a PLANTED-key"}),
                json!({"name": format!("b {SECRET}")}),
            ),
        ]);
    });
    for format in ["text", "json", "markdown"] {
        let run = folder.run(&format!("plan full.json --ledger l.db --format {format}"));
        assert_no_secrets(&run);
        assert!(
            !run.stdout.contains("PLANTED") && !run.stdout.contains("-> 7777"),
            "{}",
            run.stdout
        );
        assert!(run.stdout.contains("use (sensitive)") && run.stdout.contains("b (sensitive)"));
    }
}

#[test]
fn a_huge_plan_fits_in_a_comment_and_its_addresses_are_escaped() {
    let folder = with_sample_ledger();
    edit(&folder, "sample/plan.json", |plan| {
        let change = |number: usize| {
            let address =
                format!("a_b.c[\"{number}` @team \u{1b}\n# {}\"]", "é".repeat(number % 900));
            json!({"address": address, "type": "a_b", "change": {"actions": [(["create", "delete"][number % 2])]}})
        };
        plan["resource_changes"].as_array_mut().unwrap().extend((0..4000).map(change));
    });
    let comment = folder.run("plan sample/plan.json --ledger l.db --format markdown").stdout;
    assert!((50_000..65_536).contains(&comment.len()), "{}", comment.len());
    for text in [
        "aws_security_group.inline",
        "aws_security_group.separate",
        "aws_dynamodb_table.orders",
        "Destroyed or replaced (2003)",
        "</details>",
    ] {
        assert!(comment.contains(text), "{text}");
    }
    assert_eq!(comment.matches("more, which do not fit here").count(), 2);
    assert!(
        comment.split('`').step_by(2).all(|prose| !prose.contains('@'))
            && !comment.contains('\u{1b}')
    );
}

#[test]
fn only_the_given_conditions_decide_the_exit_status() {
    let folder = with_sample_ledger();
    for (arguments, status) in [
        ("sample/plan.json", 0),
        ("sample/plan.json --ledger l.db", 2),
        ("sample/plan.json --ledger l.db --fail-on incomplete", 0),
        ("sample/plan.json --ledger l.db --fail-on never", 0),
        ("sample/plan.json --ledger l.db --fail-on incomplete,remains", 2),
        ("sample/plan.json --fail-on reverted", 2),
        ("sample/plan.json --fail-on data-loss", 2),
        ("terraform-actions.json --fail-on data-loss --fail-on reverted,remains,open", 0),
        ("terraform-actions.json --fail-on destroy", 2),
        ("terraform-actions.json --fail-on replace", 2),
        ("targeted.json --fail-on destroy", 0),
        ("targeted.json --fail-on incomplete", 2),
        ("targeted.json --fail-on nonsense", 1),
        ("targeted.json --record", 1),
    ] {
        assert_eq!(folder.run(&format!("plan {arguments}")).status, status, "{arguments}");
    }
}

#[test]
fn an_acknowledged_change_that_the_apply_reverts_is_still_reported() {
    let folder = with_sample_ledger();
    for id in by_address(&review(&folder, "sample/plan.json --ledger l.db")["drift"], "id").values()
    {
        folder.run(&format!("findings ack {id} --ledger l.db --reason incident")).says(0, "");
    }
    assert_eq!(
        by_address(&review(&folder, "sample/plan.json --ledger l.db")["accepted"], "status").len(),
        2
    );
    folder.run("plan sample/plan.json --ledger l.db --fail-on open,remains").says(0, "");
    folder
        .run("plan sample/plan.json --ledger l.db --fail-on reverted")
        .says(2, "fails on reverted");
}

#[test]
fn the_error_for_a_file_that_is_not_a_plan_says_what_to_run() {
    let folder = folder();
    let show = "; run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`";
    let shown = serde_json::from_str::<Value>(SAMPLE).unwrap()["prior_state"].to_string();
    for (content, what) in [
        ("PK\u{3}\u{4}\u{14}", "this is a binary plan file"),
        (include_str!("samples/plan/terraform.tfstate"), "this is a state"),
        (&shown, "this is a state"),
        (include_str!("samples/encrypted/terraform.tfstate"), "this is an encrypted plan or state"),
        (
            "{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n",
            "this is the log of `terraform plan -json`",
        ),
        (include_str!("samples/plan/plan.txt"), "this is not a plan in JSON"),
        ("{}", "this is not a plan"),
        ("", "it is empty"),
    ] {
        folder.write("p", content);
        folder.run("plan p").says(1, &format!("p: {what}{show}"));
    }
    folder
        .pipe("plan -", &SAMPLE.as_bytes()[..9000])
        .says(1, "standard input: line 1: the JSON is cut short");
    folder
        .pipe("plan -", SAMPLE.replace("\"forget\"", "\"vanish\"").as_bytes())
        .says(1, "needs a newer driftwire");
    folder.run("plan full.json --ledger typo.db").says(1, "typo.db: no such ledger");
    for tool in ["terraform", "tofu"] {
        let run = folder.run(&format!("plan {tool}-errored.json --fail-on never"));
        assert!(run.says(1, "planning failed").stdout.contains("Planning failed."));
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{SAMPLE}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        folder.pipe("plan -", &utf16).says(0, "").stdout,
        folder.pipe("plan -", SAMPLE.as_bytes()).stdout
    );
}

#[test]
fn members_that_only_an_exclusive_resource_shows_are_found() {
    let folder = folder();
    let arn = "arn:aws:iam::123456789012:policy/read";
    let entry = |kind: &str, before: &Value, after: &Value| {
        let change = json!({"actions": [if before == after { "no-op" } else { "update" }], "before": before, "after": after});
        json!({"address": format!("{kind}.it"), "type": kind, "change": change})
    };
    let user = json!({"id": "ann", "name": "ann", "arn": "arn:aws:iam::123456789012:user/ann"});
    let inline = [json!([]), json!(["extra"])]
        .map(|names| json!({"user_name": "ann", "policy_names": names}));
    let attached = [json!(["bob"]), json!(["ann", "bob"])]
        .map(|users| json!({"policy_arn": arn, "users": users}));
    let both = |from: usize, to: usize| {
        vec![
            entry("aws_iam_user_policies_exclusive", &inline[from], &inline[to]),
            entry("aws_iam_policy_attachment", &attached[from], &attached[to]),
        ]
    };
    let changes = [both(1, 0), vec![entry("aws_iam_user", &user, &user)]].concat();
    folder
        .write("p", json!({"resource_drift": both(0, 1), "resource_changes": changes}).to_string());
    let review = review(&folder, "p");
    let found = review["unrecorded"]
        .as_array()
        .unwrap()
        .iter()
        .map(|drift| json!([drift["item"], drift["after_apply"]]));
    assert_eq!(found.collect::<Vec<_>>(), [json!([arn, "reverted"]), json!(["extra", "reverted"])]);
}

#[test]
fn a_constant_in_a_block_tells_ignored_from_adopted() {
    let folder = folder();
    let address = "aws_s3_bucket_versioning.it";
    let kind = "aws_s3_bucket_versioning";
    let values = |status| json!({"bucket": "b", "versioning_configuration": [{"status": status}]});
    let entry = |action, before| {
        let change =
            json!({"actions": [action], "before": values(before), "after": values("Suspended")});
        json!([{"address": address, "type": kind, "change": change}])
    };
    let prior = json!([{"address": address, "mode": "managed", "type": kind, "values": values("Suspended")}]);
    let refresh_only = json!({
        "timestamp": "2026-01-01T00:00:00Z", "resource_drift": entry("update", "Enabled"),
        "resource_changes": [], "prior_state": {"values": {"root_module": {"resources": prior}}},
    });
    folder.write("p", refresh_only.to_string());
    review(&folder, "p --ledger l.db --record");
    for (status, fate) in [("Enabled", "remains"), ("Suspended", "adopted")] {
        let expressions =
            json!({"versioning_configuration": [{"status": {"constant_value": status}}]});
        let code = json!({"root_module": {"resources": [{"address": address, "expressions": expressions}]}});
        folder.write(
            "p",
            json!({"resource_changes": entry("no-op", "Suspended"), "configuration": code})
                .to_string(),
        );
        assert_eq!(
            by_address(&review(&folder, "p --ledger l.db")["drift"], "after_apply"),
            [(address, fate)].into()
        );
    }
}
