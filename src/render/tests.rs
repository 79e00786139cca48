//! Tests of the wording of alerts, of escaping, and of each chat service's size limits.

use serde_json::{Value, json};

use super::*;

const CHATS: [fn(&[Finding]) -> Value; 4] = [chat::slack, chat::teams, chat::google, chat::discord];

/// A mention, a link, Markdown, a terminal escape, a right-to-left override and a line break.
const HOSTILE: &str = "<!channel> <https://example.com|x> ``` *b* \u{1b}[2J\u{202e}\n# @all";

/// A finding about a changed tag, with some of its fields overridden.
fn finding(overrides: Value) -> Finding {
    let mut finding = json!({
        "schema": 1, "id": "3f9c1a", "kind": "changed", "status": "open", "severity": "low",
        "address": "aws_instance.app", "state": "prod/app.tfstate", "attribute": "tags.Role",
        "item": "Role", "expected": "app", "actual": "hotfix",
        "plan": "reverts", "plan_basis": "state", "plan_reason": "the resource owns all of its tags",
        "actor": {"person": "oncall@example.com", "via": "console"}, "event": "CreateTags",
        "account": "123456789012", "region": "us-east-1", "resource_id": "i-1",
        "first_seen": "2026-12-18T19:00:40Z", "last_seen": "2026-12-18T19:00:40Z", "event_ids": [],
        "notes": ["A note."], "undo": "aws ec2 create-tags",
    });
    finding.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    serde_json::from_value(finding).unwrap()
}

/// A finding with this text in the fields that users control.
fn finding_full_of(text: &str) -> Finding {
    let fields = [
        "address",
        "state",
        "attribute",
        "expected",
        "actual",
        "undo",
        "adopt",
        "resolution",
        "region",
    ];
    let mut overrides: Value = fields.into_iter().map(|field| (field, text)).collect();
    overrides["actor"] = json!({"person": text, "role": text, "via": "sdk"});
    finding(overrides)
}

#[test]
fn wording() {
    let finding = finding(json!({}));
    insta::assert_snapshot!(format!("{}\n{:#}", markdown(&finding), chat::slack(&[finding])));
}

#[test]
fn each_kind_of_change_has_its_line() {
    for (fields, line) in [
        (json!({"kind": "added", "expected": null, "actual": ""}), "+ tags.Role = \"\""),
        (
            json!({"kind": "removed", "actual": null, "part_id": "vol-1"}),
            "- tags.Role = app (on vol-1)",
        ),
        (json!({"kind": "deleted", "attribute": null, "actual": null}), "- i-1 was deleted"),
        (json!({"kind": "unmanaged", "attribute": null, "expected": null}), "+ i-1 was created"),
        (
            json!({"attribute": "ingress", "expected": null, "actual": "tcp 1"}),
            "~ ingress is now tcp 1",
        ),
        (
            json!({"kind": "touched", "actual": null}),
            "? CreateTags changed tags.Role to a value that is not known",
        ),
    ] {
        assert_eq!(change(&finding(fields)), line);
    }
}

#[test]
fn text_from_users_is_escaped() {
    let hostile = finding_full_of(HOSTILE);
    let harmless = finding_full_of("x");
    let structure =
        |text: &str| ['\n', '\u{1b}', '\u{202e}'].map(|mark| text.matches(mark).count());
    assert_eq!(structure(&terminal(&hostile)), structure(&terminal(&harmless)));
    assert_eq!(structure(&markdown(&hostile)), structure(&markdown(&harmless)));
    assert_eq!(markdown(&hostile).matches('`').count(), markdown(&harmless).matches('`').count());

    assert_eq!(structure(&json(&hostile)), [0; 3]);
    assert_eq!(serde_json::from_str::<Finding>(&json(&hostile)).unwrap(), hostile);
}

/// The findings of three messages, all full of this text: one alone, a short digest and a long one.
fn messages(text: &str) -> [Vec<Finding>; 3] {
    let open =
        |id: usize| Finding { id: id.to_string(), resolution: None, ..finding_full_of(text) };
    [vec![finding_full_of(text)], (0..3).map(open).collect(), (0..1000).map(open).collect()]
}

/// Each string in a message, with its key.
fn strings<'a>(key: &'a str, json: &'a Value) -> Vec<(&'a str, &'a str)> {
    match json {
        Value::String(text) => vec![(key, text)],
        Value::Array(elements) => {
            elements.iter().flat_map(|element| strings(key, element)).collect()
        }
        Value::Object(entries) => {
            entries.iter().flat_map(|(key, field)| strings(key, field)).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn no_text_can_mention_a_channel_or_forge_a_link() {
    let text =
        format!("{HOSTILE} [x](https://example.com) <a href=x> <users/all> <at>all</at> @everyone");
    for (hostile, harmless) in messages(&text).iter().zip(&messages("x")) {
        let [slack, teams, google, discord] = CHATS.map(|chat| chat(hostile));
        let [plain_slack, _, plain_google, plain_discord] = CHATS.map(|chat| chat(harmless));
        let count = |message: &Value, marks: &[char]| message.to_string().matches(marks).count();
        let angle_brackets =
            |message: &Value| message.to_string().replace("<br>", "").matches(['<', '>']).count();
        assert_eq!(angle_brackets(&slack), angle_brackets(&plain_slack));
        assert_eq!(angle_brackets(&google), angle_brackets(&plain_google));
        assert_eq!(count(&slack, &['`']), count(&plain_slack, &['`']));
        assert!(google.get("text").is_none());
        assert!(!strings("", &teams).contains(&("type", "TextBlock")));

        assert_eq!(count(&discord, &['`']), count(&plain_discord, &['`']));
        assert_eq!(discord["allowed_mentions"], json!({"parse": []}));
        let outside_code =
            |text: &str| text.replace("```", "`").split('`').step_by(2).collect::<String>();
        assert!(
            strings("", &discord).iter().all(|(_, text)| !outside_code(text).contains("example"))
        );
        for message in [slack, teams, google, discord] {
            assert_eq!(count(&message, &['\u{202e}']), 0);
        }
    }
}

#[test]
fn every_message_stays_within_its_chats_limits() {
    let texts = ["<", "`", "\"", "😀", "x"]
        .iter()
        .flat_map(|text| [100, 250, 580, 1300, 40_000].map(|times| text.repeat(times)));
    for findings in texts
        .flat_map(|text| messages(&text))
        .filter(|findings| findings.len() < 10 || findings[0].region.len() < 2000)
    {
        let [slack, teams, google, discord] = CHATS.map(|chat| chat(&findings));
        let lengths = |message, wanted: &[&str]| -> Vec<usize> {
            let matching = strings("", message).into_iter().filter(|(key, _)| wanted.contains(key));
            matching.map(|(_, text)| text.encode_utf16().count()).collect()
        };
        assert!(lengths(&slack, &["text"]).iter().all(|length| *length <= 3000));
        assert!(lengths(&slack, &["text"]).iter().sum::<usize>() <= 12_000);
        assert!(teams.to_string().len() <= 28_000 && google.to_string().len() <= 32_000);
        assert!(
            lengths(&discord, &["description"])[0] <= 4096
                && lengths(&discord, &["title"])[0] <= 256
        );
        assert!(lengths(&discord, &["value"]).iter().all(|length| *length <= 1024));
        assert!(
            lengths(&discord, &["title", "description", "name", "value"]).iter().sum::<usize>()
                <= 6000
        );
    }
}

#[test]
fn a_digest_tells_the_worst_first_and_counts_the_rest() {
    let one = |id: usize, overrides| Finding { id: id.to_string(), ..finding(overrides) };
    let mut findings: Vec<_> = (0..20).map(|id| one(id, json!({}))).collect();
    let links = json!({"severity": "critical", "plan": "blind", "event_url": "https://console.aws.amazon.com/e"});
    findings
        .extend([one(20, links), one(0, json!({"status": "resolved", "resolution": "reverted"}))]);
    insta::assert_snapshot!(format!("{:#}", chat::discord(&findings)));
    assert!(
        CHATS
            .iter()
            .all(|chat| chat(&findings).to_string().contains("https://console.aws.amazon.com/e"))
    );
}

#[test]
fn an_oversized_finding_is_cut_to_fit_a_queue() {
    let long = "\u{1b}".repeat(100_000);
    let body = json_within(
        &finding(json!({"item": long, "expected": long, "actual": long, "undo": long})),
        250_000,
    );
    assert!(body.len() <= 250_000 && serde_json::from_str::<Finding>(&body).is_ok());
    assert!(
        subject(&finding_full_of(&format!("é\n{long}")))
            .bytes()
            .all(|byte| (b' '..=b'~').contains(&byte))
    );
}

#[test]
fn a_policy_change_lists_the_statements_that_differ() {
    let unchanged = json!({"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "*"});
    let policy = |other: Value| json!({"Statement": [unchanged, other]}).to_string();
    let old =
        policy(json!({"Effect": "Deny", "Action": ["s3:Delete*", "s3:Put*"], "Resource": "*"}));
    let new =
        policy(json!({"Effect": "Allow", "Action": "s3:*", "Principal": "*", "Sid": HOSTILE}));
    let finding =
        finding(json!({"attribute": "policy", "item": null, "expected": old, "actual": new}));
    let lines = Alert::of(&finding).change;
    assert_eq!(lines[0], "~ policy");
    assert!(lines[1].starts_with("+   Allow s3:* to anyone"));
    assert_eq!(lines[2..], ["-   Deny s3:Delete*, s3:Put* on *"]);
    assert!(!chat::slack(std::slice::from_ref(&finding)).to_string().contains("<!channel>"));
    assert!(!terminal(&finding).contains("[2J\u{202e}"));
}

#[test]
fn wide_characters_keep_a_table_aligned() {
    // The Japanese address is the widest, at 8 columns, although it has the fewest characters.
    let [ascii, japanese, emoji] =
        ["a.tokyo", "東京本番", "a.go🚀"].map(|address| finding(json!({"address": address})));
    let table = findings::table(&[&ascii, &japanese, &emoji]);
    for cells in ["RESOURCE  CHANGE", "a.tokyo   ~ tags", "東京本番  ~ tags", "a.go🚀    ~ tags"]
    {
        assert!(table.contains(cells), "{cells:?} is not in\n{table}");
    }
}
