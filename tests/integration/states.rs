//! Old and encrypted states, as the real tools wrote them, and a monorepo's configuration.

use crate::run::{APP, FRIDAY, Folder, NETWORK};

#[test]
fn a_state_from_terraform_0_11_is_read() {
    let folder = Folder::new();
    folder.write("old.tfstate", include_str!("samples/imported-v3/terraform.tfstate"));
    folder.write("old/main.tf", include_str!("samples/imported-v3/source/main.tf"));
    let opened =
        FRIDAY.lines().next().unwrap().replace("sg-de19d15786a847b5e", "sg-b5941b4e95bb12845");
    let revoked =
        opened.replace("Authorize", "Revoke").replace("8080", "443").replace("sgr-0", "sgr-1");
    folder.write(
        "events",
        format!("{opened}\n{}", revoked.replace("\"eventID\":\"", "\"eventID\":\"2")),
    );
    let run = folder.run("replay --state old.tfstate --source old --format json events");
    assert_eq!(run.field("kind"), ["added", "removed"]);
    assert_eq!(run.field("address")[0], "aws_security_group.servers");
    assert_eq!(run.field("plan"), ["reverts"; 2]);
}

#[test]
fn an_encrypted_state_opens_with_its_passphrase_only() {
    let mut folder = Folder::new();
    folder.write("encrypted/state", include_str!("samples/encrypted/terraform.tfstate"));
    folder.write("events", include_str!("samples/encrypted/events.jsonl"));
    let command = "replay --state encrypted --format json events";
    folder
        .run(command)
        .says(1, "encrypted/state: the state is encrypted: set DRIFTWIRE_STATE_PASSPHRASE");
    folder.passphrase = Some("wrong");
    folder
        .run(command)
        .says(1, "encrypted/state: the state is encrypted: the passphrase or key does not open it");
    folder.passphrase = Some("sample-passphrase-not-secret");
    assert_eq!(folder.run(command).says(2, "1 state").field("actual"), ["tcp 8080 from 0.0.0.0/0"]);
}

#[test]
fn one_configuration_serves_a_monorepo_in_terragrunts_layout() {
    let folder = Folder::new();
    folder.write("repo/bucket/prod/network/terraform.tfstate", NETWORK);
    folder.write("repo/bucket/prod/app/terraform.tfstate", APP);
    folder.write("repo/live/prod/network/main.tf", include_str!("../../demo/network/main.tf"));
    folder.write(
        "repo/driftwire.toml",
        "states = ['bucket']
         source = [{ state = 'bucket/*/terraform.tfstate', dir = 'live/$1' }]
         ignore = [{ tag = 'Role', reason = 'Known' }, { tag = '*', reason = 'Old', expires = 2020-01-01 }]",
    );
    let facts = "facts --config repo/driftwire.toml";
    let missing =
        "the source of repo/bucket/prod/app/terraform.tfstate: repo/live/prod/app: No such file";
    folder
        .run(facts)
        .says(1, missing)
        .says(1, "wrote repo/bucket/prod/network/terraform.tfstate.driftwire.json");

    folder.write("repo/live/prod/app/main.tf", include_str!("../../demo/app/main.tf"));
    let run = folder.run("replay --config repo/driftwire.toml --format json friday.jsonl");
    run.says(2, "a rule expired after 2020-01-01 and no longer applies: Old");
    assert_eq!(run.field("ignored_because"), ["null", "null", "null", "Known"]);
    assert_eq!(run.field("plan_basis"), ["source"; 4]);

    folder.run(facts).says(0, "wrote repo/bucket/prod/app/");
    assert_eq!(
        folder.run("replay --state repo/bucket --format json friday.jsonl").field("plan_basis"),
        ["source"; 4]
    );
}

#[test]
fn the_configuration_in_the_working_folder_is_found() {
    let folder = Folder::new();
    folder.write(
        "driftwire.toml",
        "states = ['states']\nignore = [{ actor = 'oncall@*', reason = 'A drill' }]",
    );
    let run = folder.run("replay friday.jsonl");
    assert_eq!((run.status, run.stdout.matches("Ignored: A drill").count()), (0, 4));
}
