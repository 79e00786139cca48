//! `driftwire demo`, `driftwire facts`, and the flags of `replay`.

use crate::run::{FRIDAY, Folder};

#[test]
fn the_demo_tells_the_friday_night_story() {
    let folder = Folder::new();
    let run = folder.run("demo --format json");
    assert_eq!(run.status, 0);
    assert_eq!(
        run.field("attribute"),
        ["ingress", "ingress", "tags.Role", "instance_type", "ingress"]
    );
    assert_eq!(run.field("plan"), ["blind", "reverts", "reverts", "reverts", "blind"]);
    assert_eq!(run.field("status"), ["open", "open", "open", "open", "resolved"]);
    insta::assert_snapshot!(folder.run("demo").stdout);
}

#[test]
fn the_readme_shows_the_demos_first_alert() {
    let demo = Folder::new().run("demo").stdout;
    let alert = demo.split("\n\n").nth(1).unwrap();
    assert!(include_str!("../../README.md").contains(alert), "{alert}");
}

#[test]
fn facts_in_a_file_or_next_to_the_state_give_the_same_findings_as_the_code() {
    let folder = Folder::new();
    let from_code = folder.replay("--source network friday.jsonl");
    from_code.says(2, "states/app.tfstate: most of its resources are not in the source");
    assert_eq!(from_code.field("plan_basis"), ["source", "source", "state", "state"]);

    folder.run("facts network --output facts.json").says(0, "3 resource blocks");
    assert_eq!(folder.replay("--source facts.json friday.jsonl").stdout, from_code.stdout);
    assert_eq!(
        folder.run("facts network").stdout,
        std::fs::read_to_string(folder.path("facts.json")).unwrap()
    );

    folder.run("facts network --state states").says(0, "states/network.tfstate.driftwire.json");
    assert!(!folder.path("states/app.tfstate.driftwire.json").exists());
    assert_eq!(folder.replay("friday.jsonl").stdout, from_code.stdout);
}

#[test]
fn explain_gives_each_record_one_outcome() {
    let folder = Folder::new();
    let first = FRIDAY.lines().next().unwrap();
    let others = [
        first.to_owned(),
        first.replace("\"readOnly\":false", "\"readOnly\":true"),
        first.replace("\"readOnly\"", "\"errorCode\":\"Client.DryRunOperation\",\"readOnly\""),
        first.replace("ec2.amazonaws.com", "example.amazonaws.com").replace("0e5df8f1", "11111111"),
        first.replace("\"Management\"", "\"Data\""),
        first.replace("groupId", "omitted"),
    ];
    folder.write("more.jsonl", others.join("\n"));
    insta::assert_snapshot!(folder.replay("--explain friday.jsonl more.jsonl").stderr);
}

#[test]
fn the_configuration_names_terraforms_principals() {
    let folder = Folder::new();
    folder.write(
        "driftwire.toml",
        "terraform_principals = ['arn:aws:iam::*:role/AWSReservedSSO_Admin_*']",
    );
    assert_eq!(
        folder.replay("--config driftwire.toml friday.jsonl").field("kind"),
        ["unconfirmed"; 4]
    );
}

#[test]
fn nothing_open_is_status_0() {
    let folder = Folder::new();
    folder.write("stop.json", FRIDAY.lines().nth(3).unwrap());
    let run = folder.run("replay --state states stop.json");
    assert_eq!(
        (run.status, run.stdout.as_str()),
        (0, "1 record (1 harmless) against 2 states: 0 findings\n")
    );
}
