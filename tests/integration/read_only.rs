//! Commands that only read a SQLite ledger need no write access, and change no file.

#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::run::{Folder, Run};

/// Its folder's name has characters that mean something in a SQLite URI.
const LEDGER: &str = "ci%20#1?/l.db";
const FOLDER: &str = "ci%20#1?";
const NOBODY: u32 = 65534;

fn folder() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path(FOLDER)).unwrap();
    folder.replay(&format!("--ledger {LEDGER} friday.jsonl")).says(2, "4 findings");
    folder
}

fn files(folder: &Folder) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder.path(FOLDER)).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Runs a command while the ledger's files and folder have these modes, and checks that it changed
/// none of them.
fn run(folder: &Folder, [file_mode, folder_mode]: [u32; 2], arguments: &str) -> Run {
    let set_mode =
        |path: &PathBuf, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    let before = files(folder);
    before.keys().for_each(|path| set_mode(path, file_mode));
    set_mode(&folder.path(FOLDER), folder_mode);
    let mut command = Command::new(env!("CARGO_BIN_EXE_driftwire"));
    // Root ignores modes, so another user runs the command, from a place that it can reach.
    if fs::metadata(folder.path("")).unwrap().uid() == 0 {
        let copy = folder.path("driftwire");
        if !copy.exists() {
            // Copying in this process could leave the file open in a child of another test.
            assert!(
                Command::new("cp")
                    .arg(command.get_program())
                    .arg(&copy)
                    .status()
                    .unwrap()
                    .success()
            );
        }
        set_mode(&folder.path(""), 0o755);
        command = Command::new(copy);
        command.uid(NOBODY);
    }
    let run = folder.run_with(command, &format!("{arguments} --ledger {LEDGER}"), b"");
    set_mode(&folder.path(FOLDER), 0o755);
    assert!(files(folder) == before, "{arguments} changed the ledger's folder");
    run
}

const READ_ONLY: [[u32; 2]; 3] = [[0o444, 0o555], [0o444, 0o777], [0o666, 0o555]];
const WRITABLE: [u32; 2] = [0o666, 0o777];

#[test]
fn a_read_only_ledger_is_read_and_a_write_says_why_it_cannot() {
    let folder = folder();
    for modes in READ_ONLY.into_iter().chain([WRITABLE]) {
        run(&folder, modes, "findings list").says(2, "4 of 4 findings");
        run(&folder, modes, "report").says(2, "");
        run(&folder, modes, "findings undo 885ffd").says(0, "");
    }
    for modes in READ_ONLY {
        for command in [
            "findings ack 885ffd --reason known",
            "findings undo 885ffd --execute",
            "replay --state states friday.jsonl",
        ] {
            run(&folder, modes, command).says(1, "l.db: this command writes to the ledger, but");
        }
    }
}

#[test]
fn writes_that_are_still_in_the_log_are_read() {
    let folder = folder();
    let file = |name: &str, suffix| folder.path(format!("{name}{suffix}"));
    fs::rename(folder.path(LEDGER), folder.path("live.db")).unwrap();
    // While this is open, no other connection moves the log into the main file when it closes.
    let reader = rusqlite::Connection::open(folder.path("live.db")).unwrap();
    reader.query_row("PRAGMA schema_version", [], |_| Ok(())).unwrap();
    folder.run("findings ack 885ffd --reason known --ledger live.db").says(0, "");
    let list = "findings list --status acknowledged";
    folder.run(&format!("{list} --ledger live.db")).says(0, "1 of 4");

    for suffix in ["", "-wal"] {
        fs::copy(file("live.db", suffix), file(LEDGER, suffix)).unwrap();
    }
    for modes in READ_ONLY.into_iter().chain([WRITABLE]) {
        run(&folder, modes, list).says(0, "1 of 4");
    }
    fs::copy(file("live.db", "-shm"), file(LEDGER, "-shm")).unwrap();
    run(&folder, READ_ONLY[0], list).says(0, "1 of 4");
}

#[test]
fn reading_does_not_turn_an_empty_file_into_a_ledger() {
    let folder = folder();
    folder.write(LEDGER, "");
    run(&folder, WRITABLE, "findings list").says(1, "not a driftwire ledger");
}
