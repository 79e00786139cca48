//! The SQLite ledger: what it keeps between runs, and that ledgers from earlier releases open.

use std::fs;

use crate::run::{APP, FRIDAY, Folder, MONDAY, NETWORK, lines};

#[test]
fn findings_are_kept_between_runs_and_a_later_undo_resolves_them() {
    let folder = Folder::new();
    let first = folder.replay("--ledger l.db friday.jsonl");
    assert_eq!(folder.replay("--ledger l.db").stdout, first.stdout);
    assert_eq!(folder.replay("--ledger l.db friday.jsonl").stdout, first.stdout);
    folder.write("monday.jsonl", MONDAY);
    let later = folder.replay("--ledger l.db monday.jsonl");
    assert_eq!(later.field("status"), ["open", "open", "open", "resolved"]);
    assert_eq!(later.field("id")[3], first.field("id")[0]);
}

#[test]
fn stored_events_are_judged_again_when_a_state_is_added() {
    let folder = Folder::new();
    fs::remove_file(folder.path("states/network.tfstate")).unwrap();
    assert_eq!(folder.replay("--ledger l.db friday.jsonl").field("kind")[..2], ["unmanaged"; 2]);
    folder.write("states/network.tfstate", NETWORK);
    assert_eq!(
        folder.replay("--ledger l.db").field("kind"),
        ["added", "added", "changed", "changed"]
    );
}

#[test]
fn another_stacks_code_does_not_adopt_a_deletion() {
    let folder = Folder::new();
    folder.write(
        "terminate.json",
        FRIDAY.lines().nth(3).unwrap().replace("StopInstances", "TerminateInstances"),
    );
    folder.replay("--ledger l.db --source network terminate.json");
    let mut refreshed: serde_json::Value = serde_json::from_str(APP).unwrap();
    refreshed["serial"] = 99.into();
    refreshed["resources"] = serde_json::json!([]);
    folder.write("states/app.tfstate", refreshed.to_string());
    assert_eq!(folder.replay("--ledger l.db --source network").field("status"), ["open"]);
}

#[test]
fn a_file_that_is_not_a_supported_ledger_is_left_unchanged() {
    let folder = Folder::new();
    let database = |name, sql| {
        rusqlite::Connection::open(folder.path(name)).unwrap().execute_batch(sql).unwrap()
    };
    database("other.db", "CREATE TABLE mine (a)");
    folder.replay("--ledger newer.db");
    database("newer.db", "PRAGMA user_version = 2");
    for (name, cause) in [
        ("other.db", "not a driftwire ledger"),
        ("newer.db", "needs a newer driftwire"),
        ("friday.jsonl", "not a database"),
    ] {
        let before = fs::read(folder.path(name)).unwrap();
        folder.replay(&format!("--ledger {name} friday.jsonl")).says(1, name).says(1, cause);
        assert_eq!(fs::read(folder.path(name)).unwrap(), before);
    }
}

#[test]
fn a_released_ledger_with_every_field_lists_the_same_findings() {
    let folder = Folder::new();
    let ledger = rusqlite::Connection::open(folder.path("l.db")).unwrap();
    ledger.execute_batch(include_str!("formats/ledger-full-1.sql")).unwrap();
    let run = folder.run("findings list --all --format json --ledger l.db");
    assert_eq!(run.says(2, "findings").stdout, include_str!("formats/findings-1.jsonl"));
}

/// Each file in `formats/` was written by the release that introduced its format. Never rewrite it.
#[test]
fn the_first_formats_still_open() {
    let folder = Folder::new();
    let ledger = rusqlite::Connection::open(folder.path("l.db")).unwrap();
    ledger.execute_batch(include_str!("formats/ledger-1.sql")).unwrap();
    folder.write("states/network.tfstate.driftwire.json", include_str!("formats/facts-1.json"));
    folder.write("monday.jsonl", MONDAY);
    let run = folder.replay("--ledger l.db monday.jsonl");
    assert_eq!(run.field("status"), ["open", "open", "open", "resolved"]);
    assert_eq!(run.field("plan_basis"), ["source", "state", "state", "source"]);
    // A resolved finding stays as it was stored, so it lacks the fields that later releases added.
    let fresh = folder.replay("friday.jsonl monday.jsonl");
    for (stored, fresh) in lines(&run.stdout).iter().zip(lines(&fresh.stdout)) {
        stored.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(*value, fresh[key]));
    }
}
