//! Lists the events and the resource types that are covered, and how, for `driftwire coverage`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::declare::declared;
use super::field::Form;
use super::provider_calls::{self, ProviderType};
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
    /// Whether the catalogue decodes it, or the provider has to read its values.
    pub by: Method,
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
    /// The provider reads the new values, with `--live` or a reader function.
    Provider,
}

/// How drift is found on one resource type.
#[derive(Serialize)]
pub struct TypeCoverage {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub by: Method,
    /// Why the provider is never asked about it, if it is not.
    pub excluded_because: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The catalogue has the values of its common calls from the event alone.
    Event,
    /// Its values take a read by the provider.
    Provider,
    /// A write to it is only `touched` or `deleted`, apart from its tags.
    Excluded,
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

/// Every event in the catalogue once, sorted by source and name.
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

/// Every other call with which the provider writes a resource, sorted by source and name.
pub fn of_provider() -> Vec<Coverage> {
    let catalogued: BTreeSet<_> =
        all().into_iter().map(|event| (event.source, event.event)).collect();
    let mut all = BTreeMap::new();
    for kind in provider_calls::types() {
        for (service, event, _) in kind.writes() {
            let source = names::source_of(service);
            let entry = all.entry((source, event)).or_insert_with(|| Coverage {
                by: Method::Excluded,
                ..coverage(source, event, Depth::Existence)
            });
            entry.types.insert(kind.name);
            if provider_calls::exclusion(kind.name).is_none() {
                entry.by = Method::Provider;
                entry.depth = Depth::Provider;
            }
        }
    }
    all.into_values()
        .filter(|event| !catalogued.contains(&(event.source.clone(), event.event)))
        .collect()
}

/// Every type of the provider, sorted by name.
pub fn of_types() -> Vec<TypeCoverage> {
    let coverage = |kind: &ProviderType| {
        let excluded_because = provider_calls::exclusion(kind.name);
        let by = if !services::types(&services::current_name(kind.name)).is_empty() {
            Method::Event
        } else if excluded_because.is_none() {
            Method::Provider
        } else {
            Method::Excluded
        };
        TypeCoverage { kind: kind.name, by, excluded_because }
    };
    provider_calls::types().iter().map(coverage).collect()
}

fn coverage(source: &str, event: &'static str, depth: Depth) -> Coverage {
    let key = format!("{source}\t{event}");
    let case = CASES.lines().find_map(|line| line.strip_prefix(&key)?.strip_prefix('\t'));
    Coverage {
        source: format!("{source}.amazonaws.com"),
        event,
        types: BTreeSet::new(),
        by: Method::Event,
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
