//! Lists the events that the catalogue covers, and the evidence for each, for `driftwire coverage`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::declare::declared;
use super::field::Form;
use super::table::{Does, Row, Table, Type};
use super::{names, services};

/// Each event in the oracle's cases, with `checked` or the reason why it is not checked against a
/// plan. `make coverage` writes the file.
const CASES: &str = include_str!("evidence/cases.tsv");
/// The events for which a public CloudTrail record is known to decode correctly.
const RECORDED: &str = include_str!("evidence/recorded.tsv");

/// What driftwire can do with one event.
#[derive(Serialize)]
pub struct Coverage {
    /// CloudTrail's `eventSource`.
    pub source: String,
    pub event: &'static str,
    /// The Terraform types that its findings can be about.
    pub types: BTreeSet<&'static str>,
    pub depth: Depth,
    pub evidence: Evidence,
    /// Whether a test case checks its verdict against a real `terraform plan`.
    pub plan_checked: bool,
    /// Why a case of this event cannot be checked against a plan.
    pub unchecked_because: Option<&'static str>,
}

/// How much driftwire learns from an event.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    /// The new value is compared with the declared one.
    Value,
    /// Only that the object was created, deleted or written to.
    Existence,
}

/// How the format of an event is known.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// From a real CloudTrail record.
    Recorded,
    /// From AWS's documentation alone.
    Documented,
}

/// Every covered event once, sorted by source and name.
pub fn all() -> Vec<Coverage> {
    let mut all = BTreeMap::new();
    for table in services::tables() {
        let source = names::source_of(table.service());
        let rows = table.rows.iter().map(|row| (row.event, depth(row), Some(row)));
        let tag_calls = table.tags.iter().map(|event| (*event, Depth::Value, None));
        for (event, depth, row) in rows.chain(tag_calls) {
            let entry =
                all.entry((source, event)).or_insert_with(|| coverage(source, event, depth));
            entry.types.extend(types(table, row));
        }
    }
    all.into_values().collect()
}

fn coverage(source: &str, event: &'static str, depth: Depth) -> Coverage {
    let key = format!("{source}\t{event}");
    let case = CASES.lines().find_map(|line| line.strip_prefix(&key)?.strip_prefix('\t'));
    Coverage {
        source: format!("{source}.amazonaws.com"),
        event,
        types: BTreeSet::new(),
        depth,
        evidence: if RECORDED.lines().any(|line| line == key) {
            Evidence::Recorded
        } else {
            Evidence::Documented
        },
        plan_checked: case == Some("checked"),
        unchecked_because: case.filter(|reason| *reason != "checked"),
    }
}

fn depth(row: &Row) -> Depth {
    let has_value =
        row.fields.iter().any(|field| !matches!(field.form, Form::Hidden | Form::Quiet));
    if has_value || matches!(row.does, Does::Decode(_)) { Depth::Value } else { Depth::Existence }
}

/// The Terraform types that a row's findings can be about. `row` is `None` for a tag call.
fn types(table: &Table, row: Option<&Row>) -> Vec<&'static str> {
    // The table of EC2's tag calls has no types, because those calls serve all of EC2's tables.
    if table.types.is_empty() {
        return services::tables()
            .filter(|other| other.service() == table.service() && !other.key.is_empty())
            .flat_map(|other| other.types)
            .filter(|resource_type| resource_type.is_primary)
            .map(|resource_type| resource_type.name)
            .collect();
    }
    let fields = row.map_or(&[][..], |row| row.fields);
    let changes = |attribute: &str| fields.iter().any(|field| field.attribute == attribute);
    let is_affected = |resource_type: &&Type| {
        if fields.is_empty() {
            resource_type.is_primary || row.is_some_and(|row| matches!(row.does, Does::Decode(_)))
        } else if resource_type.is_primary {
            declared(table, resource_type).iter().any(|(field, _)| changes(field.attribute))
        } else {
            resource_type.declares.is_empty()
                || resource_type.declares.iter().any(|declares| changes(declares.attribute()))
        }
    };
    table.types.iter().filter(is_affected).map(|resource_type| resource_type.name).collect()
}
