//! States in S3, against the emulator that `make test` starts.

use crate::moto::put;
use crate::run::{APP, Folder, NETWORK};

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
