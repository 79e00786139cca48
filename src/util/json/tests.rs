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

/// Returns whether the text is a `T`.
fn agree<'a, T: Deserialize<'a> + PartialEq + Debug>(text: &'a str) -> bool {
    let whole = skim::<T>(text).filter(|it| scan::blanks(text.as_bytes(), it.1) == text.len());
    let theirs = serde_json::from_str::<T>(text).ok();
    assert_eq!(whole.map(|(value, _)| value), theirs, "{text}");
    theirs.is_some()
}

#[test]
fn no_single_edit_makes_it_differ_from_serde_json() {
    assert!(agree::<Sample>(SAMPLE));
    let mut sound = BTreeMap::<bool, usize>::new();
    for (at, old) in SAMPLE.char_indices() {
        let (before, after) = SAMPLE.split_at(at);
        let rest = &after[old.len_utf8()..];
        let news = "{}[]\",:\\ \n\t\r\x0C\0\x1F\x7F01-+.eEnugé".chars();
        let edits = news.flat_map(|new| [after, rest].map(|end| format!("{before}{new}{end}")));
        for text in edits.chain([before.into(), after.into(), format!("{before}{rest}")]) {
            agree::<Raw>(&text);
            *sound.entry(agree::<Sample>(&text)).or_default() += 1;
        }
    }
    assert!(sound[&true] > 1000 && sound[&false] > 1000, "{sound:?}");
}

#[test]
fn what_is_too_deep_to_skim_is_left_to_serde_json() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_eq!(skim::<Raw>(&deep), None);
    assert_eq!(parse::<Raw>(&deep).unwrap().get(), deep);
    let lists = r#"{"list":["#.repeat(100_000);
    assert!(parse::<Sample>(&lists).unwrap_err().to_string().contains("recursion limit"));
}
