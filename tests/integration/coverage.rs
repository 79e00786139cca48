//! `driftwire coverage`: the calls that it lists have test cases, and the manual's list is current.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::run::{Folder, lines};

#[test]
fn every_event_that_compares_values_has_a_case() {
    let events = lines(&Folder::new().run("coverage --format json").stdout);
    let compared: Vec<_> = events.iter().filter(|event| event["depth"] == "value").collect();
    let without_case = compared
        .iter()
        .filter(|event| event["plan_checked"] == false && event["unchecked_because"].is_null());
    let without_case: Vec<_> =
        without_case.map(|event| format!("{} {}", event["source"], event["event"])).collect();
    assert_eq!(without_case, [""; 0], "add a case to tests/oracle/suites, and run `make oracle`");

    let types =
        compared.iter().flat_map(|event| event["types"].as_array().unwrap()).map(Value::as_str);
    assert!(compared.len() >= 150 && types.collect::<BTreeSet<_>>().len() >= 60);
    assert!(compared.iter().filter(|event| event["plan_checked"] == true).count() >= 100);
    assert!(events.iter().all(|event| event["types"][0].is_string()));
}

#[test]
fn the_events_page_of_the_manual_is_up_to_date() {
    let page = Folder::new().run("coverage --format markdown").stdout;
    assert!(page == include_str!("../../docs/events.md"), "run `make coverage`");
}
