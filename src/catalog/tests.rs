//! Checks the names in the tables, because a mistyped one would look exactly like "no change".

use std::collections::BTreeSet;

use super::declare::declared;
use super::field::Form;
use super::schema::usage;
use super::services::tables;
use super::table::{Declares, Type};
use super::unversioned;

#[test]
fn every_argument_that_a_type_names_is_in_the_providers_schema() {
    for resource_type in tables().flat_map(|table| table.types) {
        let Type { name, id, declares, refine, .. } = resource_type;
        let arguments = declares.iter().flat_map(Declares::arguments);
        let refined = refine.iter().flat_map(|refine| refine.arguments);
        for path in arguments.chain(refined).chain(*id).flat_map(|paths| paths.split('|')) {
            assert!(usage(name, path).is_some(), "{name} has no {path}");
        }
    }
}

#[test]
fn every_attribute_that_a_call_sets_is_declared_by_some_type() {
    for table in tables() {
        for field in
            table.fields().filter(|field| !matches!(field.form, Form::Quiet | Form::Handle))
        {
            let declares = |resource_type| {
                declared(table, resource_type)
                    .iter()
                    .any(|(other, _)| other.attribute == field.attribute)
            };
            assert!(table.types.iter().any(declares), "{}: {}", table.kind, field.attribute);
            let has_synonym = |resource_type: &Type| {
                field.synonym.is_none_or(|path| usage(resource_type.name, path).is_some())
            };
            assert!(table.types.iter().any(has_synonym), "{}: {}", table.kind, field.attribute);
        }
    }
}

#[test]
fn every_attribute_that_a_type_declares_is_set_by_some_call() {
    for table in tables() {
        for declares in table.types.iter().flat_map(|resource_type| resource_type.declares) {
            let attribute = declares.attribute();
            assert!(
                table.fields().any(|field| field.attribute == attribute),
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
        for row in table.rows {
            assert!(seen.insert((table.service(), row.event)), "{}", row.event);
        }
    }
}

#[test]
fn an_events_version_is_dropped_and_its_other_digits_kept() {
    assert_eq!(unversioned("AddPermission20150331v2"), "AddPermission");
    assert_eq!(unversioned("UpdateDistribution2020_05_31"), "UpdateDistribution");
    assert_eq!(unversioned("UpdateIpv6Route2020"), "UpdateIpv6Route2020");
}
