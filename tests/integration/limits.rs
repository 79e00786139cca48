//! Input over a size or depth limit is refused with its file name, and the rest is still judged.

use std::fs::File;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::run::{FRIDAY, Folder, NETWORK};

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_gzip_bomb_is_refused() {
    let folder = Folder::new();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&vec![b' '; 1 << 20]).unwrap();
    // Concatenated gzip members are read as one stream. These expand to 8 GiB.
    folder.write("bomb.json.gz", encoder.finish().unwrap().repeat(8 << 10));
    let run = folder.replay("bomb.json.gz friday.jsonl");
    run.says(1, "bomb.json.gz: cannot unzip: it expands over 500 times");
    assert_eq!(run.field("id").len(), 4);
}

#[test]
fn a_state_over_the_limit_is_refused_unread() {
    let folder = Folder::new();
    File::create(folder.path("states/huge.tfstate")).unwrap().set_len((2 << 30) + 1).unwrap();
    let run = folder.replay("friday.jsonl");
    run.says(1, "states/huge.tfstate: ").says(1, "2048 M");
    assert_eq!(run.field("id").len(), 4);
}

#[test]
fn a_request_nested_too_deeply_is_a_warning() {
    let folder = Folder::new();
    let record = |depth| {
        let opening = format!(r#""requestParameters":{{"deep":{},"#, nested(depth));
        FRIDAY.lines().next().unwrap().replace(r#""requestParameters":{"#, &opening)
    };
    folder.write("deep.json", record(100));
    assert_eq!(folder.replay("deep.json").field("kind"), ["added"]);
    folder.write("deep.json", record(100_000));
    folder.replay("deep.json").says(0, "warning: deep.json:1: ").says(0, "1 nameless");
}

#[test]
fn deep_nesting_is_skipped_in_a_state_and_refused_in_code_and_configuration() {
    let folder = Folder::new();
    let opening = format!(r#""attributes": {{"deep": {},"#, nested(100_000));
    folder.write("states/network.tfstate", NETWORK.replacen(r#""attributes": {"#, &opening, 1));
    assert_eq!(folder.replay("friday.jsonl").says(2, "2 states").field("id").len(), 4);

    folder.write("network/deep.tf", format!("locals {{\n  a = {}\n}}", nested(100_000)));
    folder.replay("--source network friday.jsonl").says(1, "network/deep.tf").says(1, "nested");
    folder.write("deep.toml", format!("states = {}", nested(100_000)));
    folder.replay("--config deep.toml friday.jsonl").says(1, "deep.toml: line 1");
}

#[test]
fn any_other_file_over_its_limit_is_refused_unread() {
    let folder = Folder::new();
    folder.write("policies/a.rego", "package terraform.a\ndeny contains \"no\" if false\n");
    for name in ["huge", "huge.rego"] {
        File::create(folder.path(name)).unwrap().set_len(1 << 40).unwrap();
    }
    for (command, cause) in [
        ("plan huge", "huge: a plan must be under 1 GiB"),
        ("policy eval --policies policies --plan huge", "huge: a plan must be under 1 GiB"),
        ("policy eval --policies huge.rego --state states", "huge.rego: a policy or its data must"),
        ("doctor --state states --config huge", "huge: a configuration file must be under 16 MiB"),
        ("doctor --state states --source huge", "huge: a file of source facts must be under"),
    ] {
        folder.run(command).says(1, cause);
    }
}
