//! Tests that walk the tables, since a mistyped name looks exactly like "no change".

use std::collections::BTreeSet;

use super::declare::declared;
use super::field::Form;
use super::schema::usage;
use super::services::tables;
use super::table::Declares;
use super::unversioned;

#[test]
fn every_argument_that_a_type_names_is_in_the_providers_schema() {
    for kind in tables().flat_map(|table| table.types) {
        let held = kind.declares.iter().flat_map(Declares::arguments);
        let refined = kind.refine.iter().flat_map(|refine| refine.1);
        for path in held.chain(refined).chain(kind.id).flat_map(|it| it.split('|')) {
            assert!(usage(kind.name, path).is_some(), "{} has no {path}", kind.name);
        }
    }
}

#[test]
fn every_attribute_that_a_call_sets_is_declared_by_some_type() {
    for table in tables() {
        for field in table.fields().filter(|it| !matches!(it.form, Form::Quiet | Form::Handle)) {
            let declares =
                |kind| declared(table, kind).iter().any(|it| it.0.attribute == field.attribute);
            assert!(table.types.iter().any(declares), "{}: {}", table.kind, field.attribute);
            let has_synonym = |it: &super::table::Type| {
                field.synonym.is_none_or(|path| usage(it.name, path).is_some())
            };
            assert!(table.types.iter().any(has_synonym), "{}: {}", table.kind, field.attribute);
        }
    }
}

#[test]
fn every_attribute_that_a_type_holds_is_set_by_some_call() {
    for table in tables() {
        for declares in table.types.iter().flat_map(|kind| kind.declares) {
            let attribute = declares.attribute();
            assert!(
                table.fields().any(|it| it.attribute == attribute),
                "{}: {attribute}",
                table.kind
            );
        }
    }
}

#[test]
fn no_event_has_two_rows() {
    let mut seen = BTreeSet::new();
    for table in tables() {
        table
            .rows
            .iter()
            .for_each(|row| assert!(seen.insert((table.service(), row.event)), "{}", row.event));
    }
}

#[test]
fn an_events_version_is_dropped_and_its_other_digits_kept() {
    assert_eq!(unversioned("AddPermission20150331v2"), "AddPermission");
    assert_eq!(unversioned("UpdateDistribution2020_05_31"), "UpdateDistribution");
    assert_eq!(unversioned("UpdateIpv6Route2020"), "UpdateIpv6Route2020");
}
