//! The oracle's cases: edits that were really made, each with the verdict of a real plan.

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

/// A folder of `tests/cases`, in a scratch folder of its own.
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

    /// The findings that are not resolved.
    fn replay(&self, arguments: &str) -> Vec<Value> {
        let run = self.folder.run(&format!("replay --format json {arguments}"));
        assert_ne!(run.status, 1, "{}: {}", self.name, run.stderr);
        assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{}", self.name);
        lines(&run.stdout).into_iter().filter(|it| it["status"] != "resolved").collect()
    }

    /// How the findings differ from each case's, where `fits` compares two verdicts.
    fn faults(&self, findings: &[Value], fits: impl Fn(&Value, &Value) -> bool) -> Vec<String> {
        let mut faults = Vec::new();
        for case in &self.cases {
            let mut left: Vec<_> = findings.iter().filter(|it| rests_on(it, case)).collect();
            for wanted in list(&case["findings"]) {
                match left.iter().position(|it| is_the_fact(wanted, it) && fits(wanted, it)) {
                    Some(position) => drop(left.remove(position)),
                    None => faults.push(format!("{}: missing {wanted}", case["name"])),
                }
            }
            faults.extend(
                left.iter().map(|it| format!("{}: unexpected {}", case["name"], brief(it))),
            );
        }
        let stray = findings.iter().filter(|it| !self.cases.iter().any(|case| rests_on(it, case)));
        faults
            .into_iter()
            .chain(stray.map(|it| format!("no edit explains {}", brief(it))))
            .collect()
    }
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn rests_on(finding: &Value, case: &Value) -> bool {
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

/// A case may name only the part of a long value that its edit changed, such as one action of a
/// policy. [`PINNED`] has every value in full.
fn is_the_fact(wanted: &Value, finding: &Value) -> bool {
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

fn brief(finding: &Value) -> String {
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

/// Runs a check on every suite, and fails with all the faults that it finds.
fn each_suite(check: impl Fn(&Suite) -> Vec<String>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<PathBuf> =
        fs::read_dir(root).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty());
    let faults = |suite: Suite| {
        check(&suite).iter().map(|it| format!("{}: {it}\n", suite.name)).collect::<String>()
    };
    let faults: String = paths.iter().map(|path| faults(Suite::open(path))).collect();
    assert!(faults.is_empty(), "\n{faults}");
}

#[test]
fn with_source_each_finding_has_the_plans_verdict() {
    each_suite(|suite| {
        let findings = suite.replay("--state before.tfstate --source . applied.jsonl edits.json");
        suite.faults(&findings, |wanted, it| {
            wanted["plan"].is_null() || wanted["plan"] == it["plan"]
        })
    });
}

/// State holds neither `ignore_changes`, nor whether members that have no other home are inline.
/// So `unknown` passes here, and the next test says which findings may have it.
#[test]
fn without_source_the_same_drift_is_found_and_no_verdict_contradicts_the_plan() {
    each_suite(|suite| {
        let findings = suite.replay("--state before.tfstate applied.jsonl edits.json");
        suite.faults(&findings, |wanted, it| {
            [&Value::Null, &it["plan"], &"ignored".into()].contains(&&wanted["plan"])
                || it["plan"] == "unknown"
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
        let mut left: BTreeMap<_, _> = ours.filter(|(name, _)| name.starts_with(&prefix)).collect();
        let mut faults = Vec::new();
        for case in &suite.cases {
            let name = format!("{prefix}{}", case["name"].as_str().unwrap());
            let findings = with_source.iter().filter(|finding| rests_on(finding, case));
            let line = json!([name, findings.map(pin).collect::<Vec<_>>()]);
            match left.remove(&name) {
                Some(old) if *old == line => {}
                Some(old) => faults.push(format!("{FILE} has\n{old}\nbut the case gives\n{line}")),
                None => faults.push(format!("check this new line, and add it to {FILE}:\n{line}")),
            }
        }
        let gone =
            left.keys().map(|name| format!("{name} no longer exists. Remove it from {FILE}"));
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
            let is_ours =
                |it: &&Value| before.iter().any(|old| old["id"] == it["id"] && rests_on(old, case));
            let stale = after.iter().filter(is_ours).filter(|it| it["plan"] == "reverts");
            faults.extend(
                stale.map(|it| format!("{}: still {} {}", case["name"], it["status"], brief(it))),
            );
        }
        let new = after.iter().filter(|it| before.iter().all(|old| old["id"] != it["id"]));
        faults.into_iter().chain(new.map(|it| format!("the apply raised {}", brief(it)))).collect()
    });
}
