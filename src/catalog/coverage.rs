//! What the catalogue covers, and on what evidence.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::field::Form;
use super::table::{Does, Row, Table, Type};
use super::{names, services};

/// Written by `make oracle`: each event of the cases, and why no plan judges it, if none does.
const CASES: &str = include_str!("evidence/cases.tsv");
/// The events of which a public record is known to decode rightly.
const RECORDED: &str = include_str!("evidence/recorded.tsv");

#[derive(Serialize)]
pub struct Coverage {
    /// CloudTrail's `eventSource`.
    pub source: String,
    pub event: &'static str,
    pub types: BTreeSet<&'static str>,
    pub depth: Depth,
    pub evidence: Evidence,
    pub plan_checked: bool,
    /// Why a case of this event cannot be checked against a plan.
    pub unchecked_because: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    /// The new value is compared with the declared one.
    Value,
    /// Only that the object was made, deleted or written to is known.
    Existence,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Recorded,
    Documented,
}

/// Each event once, by source.
pub fn all() -> Vec<Coverage> {
    let mut all = BTreeMap::new();
    for table in services::tables() {
        let source = names::source_of(table.service());
        let rows = table.rows.iter().map(|row| (row.event, depth(row), Some(row)));
        for (event, depth, row) in rows.chain(table.tags.iter().map(|it| (*it, Depth::Value, None)))
        {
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
        evidence: if RECORDED.lines().any(|it| it == key) {
            Evidence::Recorded
        } else {
            Evidence::Documented
        },
        plan_checked: case == Some("checked"),
        unchecked_because: case.filter(|it| *it != "checked"),
    }
}

fn depth(row: &Row) -> Depth {
    let has_value = row.fields.iter().any(|it| !matches!(it.form, Form::Hidden | Form::Quiet));
    if has_value || matches!(row.does, Does::Decode(_)) { Depth::Value } else { Depth::Existence }
}

/// The types that a row's findings can be on. EC2's tag calls serve all of its tables.
fn types(table: &Table, row: Option<&Row>) -> Vec<&'static str> {
    if table.types.is_empty() {
        let service =
            services::tables().filter(|it| it.service() == table.service() && !it.key.is_empty());
        return service
            .flat_map(|it| it.types)
            .filter(|it| it.is_primary)
            .map(|it| it.name)
            .collect();
    }
    let declares = |kind: &&Type| match row {
        Some(row) if !row.fields.is_empty() && !kind.is_primary => {
            kind.declares.is_empty()
                || kind
                    .declares
                    .iter()
                    .any(|it| row.fields.iter().any(|field| field.attribute == it.attribute()))
        }
        Some(row) if !row.fields.is_empty() => super::declare::declared(table, kind)
            .iter()
            .any(|(it, _)| row.fields.iter().any(|field| field.attribute == it.attribute)),
        _ => kind.is_primary || row.is_some_and(|row| matches!(row.does, Does::Decode(_))),
    };
    table.types.iter().filter(declares).map(|kind| kind.name).collect()
}
