//! States in S3, against the emulator that `make test` starts.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::moto::{element, put, s3};
use crate::run::{APP, FRIDAY, Folder, NETWORK, Run, lines};

#[test]
fn states_under_a_prefix_are_found_whatever_their_names() {
    put("prefixes", "");
    put("prefixes/prod/network", NETWORK);
    put("prefixes/prod/network.tflock", r#"{"Operation": "OperationTypePlan"}"#);
    put("prefixes/prod/network-notes.txt", "not a state");
    put("prefixes/env:/blue/prod/app.tfstate", APP);
    let folder = Folder::new();
    let replay =
        |state| folder.run(&format!("replay --state s3://{state} --format json friday.jsonl"));
    let network = "s3://prefixes/prod/network";
    let app = "s3://prefixes/env:/blue/prod/app.tfstate";
    assert_eq!(replay("prefixes").says(2, "2 states").field("state"), [network, network, app, app]);

    folder.run(&format!("facts network --state {network}")).says(0, "prod/network.driftwire.json");
    assert_eq!(
        replay("prefixes/prod/network").says(2, "1 state").field("plan_basis"),
        ["source"; 2]
    );
    replay("prefixes/staging/").says(1, "s3://prefixes/staging/: no Terraform state found");
}

#[test]
fn a_missing_bucket_or_table_is_reported() {
    put("errors", "");
    put("errors/app.tfstate", APP);
    let folder = Folder::new();
    let run =
        folder.run("replay --state s3://errors --state s3://missing --format json friday.jsonl");
    assert_eq!(
        run.says(1, "s3://missing: listing failed: NoSuchBucket").field("kind"),
        ["changed"; 2]
    );
    folder
        .replay("--ledger dynamodb://missing friday.jsonl")
        .says(1, "dynamodb://missing: scanning failed");
}

#[test]
fn an_archived_log_is_no_state() {
    put("names", "");
    put("names/prod/network.tfstate", NETWORK);
    let archive =
        |key: &str| s3(&format!("PUT /names/{key}"), "x-amz-storage-class: GLACIER\r\n", "x");
    archive("prod/build.log");
    let replay = || Folder::new().run("replay --state s3://names/prod --format json friday.jsonl");
    replay().says(2, "passed over 1 file that cannot be read").says(2, "against 1 state");
    archive("prod/old.tfstate");
    replay().says(1, "prod/old.tfstate: reading failed: InvalidObjectState");
}

#[test]
fn source_facts_are_encrypted_as_their_state_is() {
    put("encrypted", "");
    let headers = [
        "x-amz-server-side-encryption: aws:kms\r\n",
        "x-amz-server-side-encryption-aws-kms-key-id: arn:aws:kms:us-east-1:123456789012:key/1\r\n",
        "x-amz-server-side-encryption-bucket-key-enabled: true\r\n",
    ];
    s3("PUT /encrypted/network.tfstate", &headers.concat(), NETWORK);
    Folder::new().run("facts network --state s3://encrypted").says(0, "wrote");
    let written = s3("HEAD /encrypted/network.tfstate.driftwire.json", "", "").to_lowercase();
    assert!(headers.iter().all(|header| written.contains(header)), "{written}");
}

/// A state whose role has an inline policy for this action.
fn role_state(serial: u64, action: &str) -> String {
    let policy =
        json!({"id": "app:own", "role": "app", "name": "own", "policy": policy_for(action)});
    let arn = "arn:aws:iam::123456789012:role/app";
    let role = json!({"id": "app", "arn": arn, "max_session_duration": 3600 * serial});
    let resources = [("aws_iam_role", role), ("aws_iam_role_policy", policy)].map(|(kind, values)| {
        json!({"mode": "managed", "type": kind, "name": "app", "instances": [{"attributes": values}]})
    });
    json!({"lineage": "one", "serial": serial, "version": 4, "resources": resources}).to_string()
}

fn policy_for(action: &str) -> String {
    json!({"Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]}).to_string()
}

/// Someone widens a policy, edits its role and deletes another, and then the state is refreshed.
fn backfill_after_a_refresh(bucket: &str, is_versioned: bool) -> Run {
    put(bucket, "");
    if is_versioned {
        let enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
        put(&format!("{bucket}?versioning"), enabled);
    }
    put(&format!("{bucket}/app.tfstate"), &role_state(1, "s3:GetObject"));
    // S3 gives times in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    s3(&format!("PUT /{bucket}/app.tfstate"), "", &role_state(2, "s3:*"));
    let listing = s3(&format!("GET /{bucket}?list-type=2"), "", "");
    let time: Timestamp = element(&listing, "LastModified").parse().unwrap();

    let calls = [
        (
            "PutRolePolicy",
            json!({"roleName": "app", "policyName": "own", "policyDocument": policy_for("s3:*")}),
        ),
        ("DeleteRole", json!({"roleName": "gone"})),
        ("UpdateRole", json!({"roleName": "app", "maxSessionDuration": 7200})),
    ];
    let records = calls.map(|(name, request)| {
        let first = lines(FRIDAY).remove(0);
        let mut record: Value = first.get("detail").unwrap_or(&first).clone();
        record["eventID"] = name.into();
        record["eventName"] = name.into();
        record["eventSource"] = "iam.amazonaws.com".into();
        record["eventTime"] = time.to_string().into();
        record["requestParameters"] = request;
        record["responseElements"] = Value::Null;
        record
    });
    let folder = format!("{bucket}/AWSLogs/123456789012/CloudTrail/us-east-1");
    put(
        &format!("{folder}/{}/a.json", time.strftime("%Y/%m/%d")),
        &json!({"Records": records}).to_string(),
    );
    Folder::new().run(&format!(
        "backfill --since 1d --state s3://{bucket}/app.tfstate --trail s3://{bucket} --format json"
    ))
}

#[test]
fn backfill_judges_each_event_against_the_version_of_its_time() {
    let run = backfill_after_a_refresh("versioned", true);
    assert_eq!(
        run.says(2, "3 records (2 drift, 1 unwatched)").field("status"),
        ["open", "absorbed"]
    );
    assert!(run.field("expected")[0].contains("s3:GetObject"));
    assert_eq!(run.field("plan"), ["reverts"; 2]);
}

#[test]
fn backfill_without_versions_reports_a_risky_change_as_uncertain_and_counts_the_rest() {
    let run = backfill_after_a_refresh("unversioned", false);
    run.says(2, "has no version that old").says(2, "3 records (1 drift, 2 uncertain)");
    assert_eq!([run.field("plan"), run.field("expected")], [["unknown"], ["null"]]);
    assert!(run.stdout.contains("This is uncertain"));
}
