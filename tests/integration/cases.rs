//! Replays the cases in `tests/cases`, which `make oracle` records. Each case is a manual edit that
//! was made in the emulator, with its events and what a real `terraform plan` did about it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::run::{Folder, lines};

const SECRET: &str = "CANARY-7f3a91";
/// One line for each case: `["SUITE/CASE", FINDINGS]`. Each finding is `[id, verdict with source,
/// verdict without source, item, expected, actual]`. The released binary wrote the first lines.
///
/// To add a case, run the tests: the failure prints its line. Check the values, and paste it in.
/// `make oracle` gives a suite's resources new ids, so that suite's lines then need replacing too.
/// Any other change of a finding id is a bug, because users keep these ids.
const PINNED: &str = include_str!("case-findings.jsonl");

/// One directory of `tests/cases`, copied to a scratch folder.
struct Suite {
    name: String,
    folder: Folder,
    cases: Vec<Value>,
}

impl Suite {
    fn open(path: &Path) -> Self {
        let folder = Folder::new();
        for file in fs::read_dir(path).unwrap().map(Result::unwrap) {
            folder.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        let cases = lines(&fs::read_to_string(path.join("cases.jsonl")).unwrap());
        let edits: Vec<_> = cases.iter().flat_map(|case| list(&case["events"])).collect();
        folder.write("edits.json", serde_json::to_vec(&edits).unwrap());
        Self { name: path.file_name().unwrap().to_str().unwrap().into(), folder, cases }
    }

    /// Runs a replay, checks that it leaks no secret, and returns the unresolved findings.
    fn replay(&self, arguments: &str) -> Vec<Value> {
        let run = self.folder.run(&format!("replay --format json {arguments}"));
        assert_ne!(run.status, 1, "{}: {}", self.name, run.stderr);
        assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{}", self.name);
        lines(&run.stdout).into_iter().filter(|finding| finding["status"] != "resolved").collect()
    }

    /// Describes each finding that is missing or unexpected. `verdict_fits` compares the verdict of
    /// a wanted finding with that of an actual one.
    fn faults(
        &self,
        findings: &[Value],
        verdict_fits: impl Fn(&Value, &Value) -> bool,
    ) -> Vec<String> {
        let mut faults = Vec::new();
        for case in &self.cases {
            let mut unmatched: Vec<_> =
                findings.iter().filter(|finding| is_caused_by(finding, case)).collect();
            for wanted in list(&case["findings"]) {
                match unmatched.iter().position(|finding| {
                    is_wanted_finding(wanted, finding) && verdict_fits(wanted, finding)
                }) {
                    Some(position) => drop(unmatched.remove(position)),
                    None => faults.push(format!("{}: missing {wanted}", case["name"])),
                }
            }
            faults.extend(
                unmatched
                    .iter()
                    .map(|finding| format!("{}: unexpected {}", case["name"], summarize(finding))),
            );
        }
        let unexplained = findings
            .iter()
            .filter(|finding| !self.cases.iter().any(|case| is_caused_by(finding, case)));
        faults
            .into_iter()
            .chain(unexplained.map(|finding| format!("no edit explains {}", summarize(finding))))
            .collect()
    }
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Whether one of the case's events contributed to the finding.
fn is_caused_by(finding: &Value, case: &Value) -> bool {
    list(&case["events"])
        .iter()
        .any(|event| list(&finding["event_ids"]).contains(&event["eventID"]))
}

/// Whether `part` is in `text` without splitting a word or number, so "30" is not in "ttl=300".
fn has_whole_words(text: &str, part: &str) -> bool {
    let splits_a_word = |position: usize| {
        text[..position].ends_with(char::is_alphanumeric)
            && text[position..].starts_with(char::is_alphanumeric)
    };
    if part.is_empty() {
        return text.is_empty();
    }
    text.match_indices(part)
        .any(|(start, _)| !splits_a_word(start) && !splits_a_word(start + part.len()))
}

/// Whether a finding is the one that a case wants, apart from its verdict.
///
/// A case may name only the part of a long value that its edit changed, such as one action of a
/// policy. [`PINNED`] has every value in full.
fn is_wanted_finding(wanted: &Value, finding: &Value) -> bool {
    let shows = |fields: &[&str], part: &Value| {
        let Some(part) = part.as_str() else { return part.is_null() };
        let mut texts = fields.iter().map(|field| finding[field].as_str().unwrap_or_default());
        texts.any(|text| has_whole_words(text, part))
    };
    let same = |field| wanted[field].is_null() || wanted[field] == finding[field];
    ["address", "kind", "attribute", "severity"].into_iter().all(same)
        && shows(&["expected"], &wanted["was"])
        && shows(&["actual"], &wanted["now"])
        && list(&wanted["shows"]).iter().all(|part| shows(&["item", "expected", "actual"], part))
}

fn summarize(finding: &Value) -> String {
    let fields = [
        "address",
        "kind",
        "event",
        "attribute",
        "expected",
        "actual",
        "severity",
        "plan",
        "plan_reason",
    ];
    fields.map(|field| finding[field].as_str().unwrap_or("_")).join(" | ")
}

/// Runs a check on every suite, and fails with all the faults that it returns.
fn each_suite(check: impl Fn(&Suite) -> Vec<String>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<PathBuf> =
        fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty());
    let faults = |suite: Suite| {
        check(&suite).iter().map(|fault| format!("{}: {fault}\n", suite.name)).collect::<String>()
    };
    let faults: String = paths.iter().map(|path| faults(Suite::open(path))).collect();
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn with_source_each_finding_has_the_plans_verdict() {
    each_suite(|suite| {
        let findings = suite.replay("--state before.tfstate --source . applied.jsonl edits.json");
        suite.faults(&findings, |wanted, finding| {
            wanted["plan"].is_null() || wanted["plan"] == finding["plan"]
        })
    });
}

/// A state does not record `ignore_changes`, and does not always show whether a set is declared
/// inline. So `unknown` passes here, and the next test pins which findings may have that verdict.
#[test]
fn without_source_the_same_drift_is_found_and_no_verdict_contradicts_the_plan() {
    each_suite(|suite| {
        let findings = suite.replay("--state before.tfstate applied.jsonl edits.json");
        suite.faults(&findings, |wanted, finding| {
            [&Value::Null, &finding["plan"], &"ignored".into()].contains(&&wanted["plan"])
                || finding["plan"] == "unknown"
        })
    });
}

#[test]
fn each_finding_keeps_its_id_its_verdicts_and_its_whole_values() {
    const FILE: &str = "tests/integration/case-findings.jsonl";
    let pinned = lines(PINNED);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let name_of = |line: &Value| line[0].as_str().unwrap().to_owned();
    for name in pinned.iter().map(name_of) {
        let suite = name.split_once('/').unwrap().0;
        assert!(root.join(suite).is_dir(), "{name} no longer exists. Remove it from {FILE}");
    }

    each_suite(|suite| {
        let mut with_source =
            suite.replay("--state before.tfstate --source . applied.jsonl edits.json");
        with_source.sort_by_key(|finding| finding["id"].to_string());
        let without_source = suite.replay("--state before.tfstate applied.jsonl edits.json");
        let pin = |finding: &Value| {
            let id = &finding["id"];
            let other = without_source.iter().find(|other| other["id"] == *id);
            assert!(other.is_some(), "{}: without source there is no finding {id}", suite.name);
            let other = other.unwrap();
            let values = ["item", "expected", "actual"].map(|field| {
                assert_eq!(finding[field], other[field], "{}: {field} of {id}", suite.name);
                &finding[field]
            });
            json!([id, finding["plan"], other["plan"], values[0], values[1], values[2]])
        };

        let prefix = format!("{}/", suite.name);
        let ours = pinned.iter().map(|line| (name_of(line), line));
        let mut unmatched: BTreeMap<_, _> =
            ours.filter(|(name, _)| name.starts_with(&prefix)).collect();
        let mut faults = Vec::new();
        for case in &suite.cases {
            let name = format!("{prefix}{}", case["name"].as_str().unwrap());
            let findings = with_source.iter().filter(|finding| is_caused_by(finding, case));
            let line = json!([name, findings.map(pin).collect::<Vec<_>>()]);
            match unmatched.remove(&name) {
                Some(old) if *old == line => {}
                Some(old) => faults.push(format!("{FILE} has\n{old}\nbut the case gives\n{line}")),
                None => faults.push(format!("check this new line, and add it to {FILE}:\n{line}")),
            }
        }
        let gone =
            unmatched.keys().map(|name| format!("{name} no longer exists. Remove it from {FILE}"));
        faults.into_iter().chain(gone).collect()
    });
}

#[test]
fn an_apply_raises_nothing_and_resolves_what_it_reverts() {
    each_suite(|suite| {
        let before =
            suite.replay("--state before.tfstate --source . --ledger db applied.jsonl edits.json");
        let after = suite.replay("--state after.tfstate --source . --ledger db repair.jsonl");
        let ledger = fs::read(suite.folder.path("db")).unwrap();
        assert!(!String::from_utf8_lossy(&ledger).contains(SECRET), "{}", suite.name);

        let mut faults = Vec::new();
        for case in suite.cases.iter().filter(|case| case["repaired"] == true) {
            let is_ours = |finding: &&Value| {
                before.iter().any(|old| old["id"] == finding["id"] && is_caused_by(old, case))
            };
            let stale = after.iter().filter(is_ours).filter(|finding| finding["plan"] == "reverts");
            faults.extend(stale.map(|finding| {
                format!("{}: still {} {}", case["name"], finding["status"], summarize(finding))
            }));
        }
        let new =
            after.iter().filter(|finding| before.iter().all(|old| old["id"] != finding["id"]));
        faults
            .into_iter()
            .chain(new.map(|finding| format!("the apply raised {}", summarize(finding))))
            .collect()
    });
}
