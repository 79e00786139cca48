//! The formats of events and states. The same events give the same findings in every format.

use serde_json::{Value, json};

use crate::run::{APP, FRIDAY, Folder, NETWORK, gzip, lines};

fn records() -> Vec<Value> {
    lines(FRIDAY).into_iter().map(|envelope| envelope["detail"].clone()).collect()
}

#[test]
fn every_event_format_is_read_from_a_file_or_standard_input() {
    let folder = Folder::new();
    let expected = folder.replay("friday.jsonl");
    assert_eq!(expected.field("kind"), ["added", "added", "changed", "changed"]);

    let trail = json!({"Records": records()});
    let looked_up = |record: &Value| json!({"EventId": record["eventID"], "CloudTrailEvent": record.to_string()});
    let lookup = json!({"Events": records().iter().rev().map(looked_up).collect::<Vec<_>>(), "NextToken": "x"});
    let windows = format!("\u{feff}{}", FRIDAY.replace('\n', "\r\n\r\n"));
    for (name, content) in [
        (
            "bare records",
            records().iter().map(|record| format!("{record:#}\n")).collect::<String>().into(),
        ),
        ("an array", json!(lines(FRIDAY)).to_string().into()),
        ("a trail file", gzip(&trail.to_string())),
        ("a console download", format!("{trail:#}").into()),
        ("lookup-events", format!("{lookup:#}").into()),
        ("Notepad", windows.clone().into()),
        ("PowerShell", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ] {
        folder.write("events", &content);
        for run in
            [folder.replay("events"), folder.pipe("replay --state states --format json", &content)]
        {
            assert_eq!(
                (run.status, &run.stdout, &run.stderr),
                (2, &expected.stdout, &expected.stderr),
                "{name}"
            );
        }
    }
}

#[test]
fn a_trails_folder_is_read_without_its_digests() {
    let folder = Folder::new();
    for (day, record) in records().iter().rev().enumerate() {
        folder.write(
            &format!("logs/CloudTrail/{day}/a.json.gz"),
            gzip(&json!({"Records": [record]}).to_string()),
        );
    }
    folder.write("logs/CloudTrail-Digest/a.json.gz", gzip(r#"{"logFiles": []}"#));
    folder.write("logs/README.txt", "notes");
    let run = folder.replay("logs");
    run.says(2, "passed over 1 file").says(2, "6 records");
    assert_eq!(run.stdout, folder.replay("friday.jsonl").stdout);
}

#[test]
fn only_workspace_states_are_read_from_a_terraform_working_directory() {
    let folder = Folder::new();
    folder.write("work/terraform.tfstate", NETWORK);
    folder.write("work/terraform.tfstate.d/prod/terraform.tfstate", format!("\u{feff}{APP}"));
    folder.write("work/terraform.tfstate.d/new/terraform.tfstate", "");
    folder.write("work/terraform.tfstate.backup", "{");
    folder.write("work/.terraform/terraform.tfstate", r#"{"version": 3, "backend": {}}"#);
    folder.write("work/package.json", r#"{"version": 4}"#);
    let run = folder.run("replay --state work --format json friday.jsonl");
    assert_eq!(
        run.stderr,
        "6 records (4 drift, 2 harmless) against 2 states: 4 findings (4 open)\n"
    );
}

#[test]
fn the_copy_of_a_state_with_the_higher_serial_is_used() {
    let folder = Folder::new();
    let mut later: Value = serde_json::from_str(&APP.replace("t4g.small", "t4g.medium")).unwrap();
    later["serial"] = 99.into();
    folder.write("states/pulled.json", later.to_string());
    let run = folder.replay("friday.jsonl");
    run.says(2, "states/app.tfstate: passed over as a copy of states/pulled.json");
    assert_eq!(run.field("attribute"), ["ingress", "ingress", "tags.Role"]);
}
