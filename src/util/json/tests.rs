//! Checks that the skimmer and serde_json accept the same JSON and give the same values.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Debug;

use serde_json::Value;

use super::*;

const SAMPLE: &str = concat!(
    r#"{"text": "more than sixteen bytes, é and \"\\\/\b\f\n\r\t\u00e9\ud83d\ude00","#,
    "\r\n\t\n                   ",
    r#""raw": [{"a": {}}, [], -0.10e+5, 1E2, "\u0041", true, false, null],"#,
    r#""other":{"a":[1,{"b":"c"}]},"list":[{"count":10,"\u0074ext":"a"},{"text":null}],"#,
    r#""map": {"a": [1.5, "b"], "c": null}}"#,
);

#[derive(Debug, PartialEq, Deserialize)]
struct Sample<'a> {
    #[serde(borrow)]
    text: Option<Cow<'a, str>>,
    raw: Option<Raw<'a>>,
    count: Option<u64>,
    #[serde(default)]
    list: Vec<Sample<'a>>,
    map: Option<BTreeMap<String, Value>>,
}

/// Asserts that both parsers give the same result, and returns whether the text is a valid `T`.
fn assert_same_result<'a, T: Deserialize<'a> + PartialEq + Debug>(text: &'a str) -> bool {
    let skimmed =
        skim::<T>(text).filter(|(_, end)| scan::whitespace(text.as_bytes(), *end) == text.len());
    let expected = serde_json::from_str::<T>(text).ok();
    assert_eq!(skimmed.map(|(value, _)| value), expected, "{text}");
    expected.is_some()
}

#[test]
fn the_skimmer_matches_serde_json_after_any_single_edit() {
    assert!(assert_same_result::<Sample>(SAMPLE));
    let mut count_by_validity = BTreeMap::<bool, usize>::new();
    for (at, old) in SAMPLE.char_indices() {
        let (before, after) = SAMPLE.split_at(at);
        let rest = &after[old.len_utf8()..];
        let characters = "{}[]\",:\\ \n\t\r\x0C\0\x1F\x7F01-+.eEnugé".chars();
        let edits =
            characters.flat_map(|new| [after, rest].map(|end| format!("{before}{new}{end}")));
        for text in edits.chain([before.into(), after.into(), format!("{before}{rest}")]) {
            assert_same_result::<Raw>(&text);
            *count_by_validity.entry(assert_same_result::<Sample>(&text)).or_default() += 1;
        }
    }
    assert!(
        count_by_validity[&true] > 1000 && count_by_validity[&false] > 1000,
        "{count_by_validity:?}"
    );
}

#[test]
fn what_is_too_deep_to_skim_is_left_to_serde_json() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_eq!(skim::<Raw>(&deep), None);
    assert_eq!(parse::<Raw>(&deep).unwrap().get(), deep);
    let lists = r#"{"list":["#.repeat(100_000);
    assert!(parse::<Sample>(&lists).unwrap_err().to_string().contains("recursion limit"));
}
