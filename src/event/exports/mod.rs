//! CloudTrail as it comes out of CloudWatch Logs, Logs Insights and Athena.
//!
//! Each export is turned back into the JSON of plain records. This code runs only on input that is
//! not a plain record, so it does not slow those down.

mod athena_struct;
mod columns;
mod csv;
mod logs;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::athena_struct::struct_to_json;
pub use self::csv::read_csv;
pub use self::logs::{after_log_prefix, unzip};
use crate::util::json::Raw;
use crate::util::text::describe_json_error;

/// What one JSON value of an export holds.
pub enum Contents<'a> {
    /// Records, or further wrappers, that are part of the value's own text.
    Values(Vec<Raw<'a>>),
    /// The same, from a Logs Insights query that matched more than its limit let it return.
    Truncated(Vec<Raw<'a>>),
    /// The JSON of records that were rebuilt from a query's columns, or why one could not be.
    Rows(Vec<Result<String, String>>),
    /// The message with which CloudWatch Logs checks that a subscription works.
    ControlMessage,
}

/// The fields of every kind of JSON export.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Export<'a> {
    /// From `filter-log-events`, `get-log-events`, a subscription, Logs Insights'
    /// `get-query-results`, and a batch from Firehose.
    #[serde(alias = "logEvents", alias = "results", alias = "records")]
    events: Option<Vec<Raw<'a>>>,
    /// A log event's text, or a subscription's data as Lambda, Kinesis and Firehose wrap it.
    #[serde(alias = "awslogs", alias = "kinesis", alias = "data", alias = "Data")]
    message: Option<Raw<'a>>,
    #[serde(rename = "messageType")]
    message_type: Value,
    /// How far a Logs Insights query has got.
    status: Value,
    statistics: Value,
    #[serde(rename = "ResultSet")]
    result_set: Option<ResultSet>,
    eventname: Option<Raw<'a>>,
    #[serde(rename = "@timestamp")]
    timestamp: Option<Raw<'a>>,
}

/// The output of `aws athena get-query-results`.
#[derive(Deserialize)]
struct ResultSet {
    #[serde(rename = "Rows")]
    rows: Vec<Value>,
    #[serde(rename = "ResultSetMetadata", default)]
    metadata: Value,
}

/// One column of one row, in the output of `aws logs get-query-results`.
#[derive(Deserialize)]
struct Cell<'a> {
    field: Cow<'a, str>,
    #[serde(borrow)]
    value: Option<Raw<'a>>,
}

/// Whether a file that starts like this is a CSV export, or was written by Firehose.
pub fn is_export(head: &[u8]) -> bool {
    let openings = ["{\"messageType\"", "{\"eventVersion\""];
    openings.iter().any(|opening| head.starts_with(opening.as_bytes()))
        || read_csv(head, &mut |_, _| {})
}

/// Looks inside an object that is not a record. Returns `None` if it is not an export either.
pub fn open(json: &str) -> Option<Result<Contents<'_>, String>> {
    let export: Export = serde_json::from_str(json).ok()?;
    Some(if export.message_type == "CONTROL_MESSAGE" {
        Ok(Contents::ControlMessage)
    } else if let Some(events) = export.events {
        match export.status.as_str() {
            Some("Complete")
                if export.statistics["recordsMatched"].as_f64() > Some(events.len() as f64) =>
            {
                Ok(Contents::Truncated(events))
            }
            None | Some("Complete") => Ok(Contents::Values(events)),
            Some(_) => {
                Err("this Logs Insights query is not complete, so events are missing".into())
            }
        }
    } else if export.eventname.is_some() {
        serde_json::from_str::<Map<_, _>>(json)
            .map_err(|error| describe_json_error(&error))
            .map(|row| Contents::Rows(vec![columns::record(row)]))
    } else if let Some(message) = export.message {
        Ok(Contents::Values(vec![message]))
    } else if let Some(result_set) = export.result_set {
        result_set.records().map(Contents::Rows)
    } else {
        export.timestamp.map(|_| Err(columns::NO_MESSAGE.into()))?
    })
}

/// Finds the record in an array that is one row of `aws logs get-query-results`. Returns `None` for
/// any other array.
pub fn open_row(json: &str) -> Option<Result<Contents<'_>, String>> {
    let cells = serde_json::from_str::<Vec<Cell>>(json).ok().filter(|cells| !cells.is_empty())?;
    let message = cells.iter().find(|cell| cell.field == "@message").and_then(|cell| cell.value);
    Some(message.map(|message| Contents::Values(vec![message])).ok_or(columns::NO_MESSAGE.into()))
}

impl ResultSet {
    fn records(&self) -> Result<Vec<Result<String, String>>, String> {
        fn texts<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
            let text = |cell: &'a Value| cell[key].as_str().unwrap_or_default();
            list.as_array().into_iter().flatten().map(text).collect()
        }
        let rows: Vec<_> =
            self.rows.iter().map(|row| texts(&row["Data"], "VarCharValue")).collect();
        // The first page of results repeats the names as its first row, and later pages do not.
        let mut names = texts(&self.metadata["ColumnInfo"], "Name");
        if names.is_empty() {
            names = rows.first().cloned().unwrap_or_default();
        }
        let header = columns::Header::new(names.iter().copied())?;
        let rows = rows.iter().filter(|row| **row != names);
        Ok(rows.map(|row| header.record(row.iter().copied())).collect())
    }
}
