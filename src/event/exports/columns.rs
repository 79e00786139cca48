//! Rebuilds a record from the columns of a query's result.

use serde_json::{Map, Value};

pub const NO_MESSAGE: &str =
    "these CloudWatch Logs Insights results lack the records; query `fields @message`";
const CONSOLE_CSV: &str = "the console's CSV lacks each call's request, so it cannot show what \
                           changed; download the event history as JSON";

/// The fields of a record that driftwire reads. Athena writes their names in lower case.
#[rustfmt::skip]
const FIELDS: [&str; 15] = [
    "eventID", "eventTime", "eventSource", "eventName", "eventType", "eventCategory", "awsRegion",
    "recipientAccountId", "errorCode", "userAgent", "readOnly", "sessionCredentialFromConsole",
    "userIdentity", "requestParameters", "responseElements",
];
/// Without these, no row can be judged.
const REQUIRED: [&str; 4] = ["eventTime", "eventSource", "eventName", "requestParameters"];
/// The column in which Logs Insights, or the console's log viewer, puts a whole record.
const MESSAGE: [&str; 2] = ["@message", "message"];

/// What a table's columns hold.
pub enum Header {
    /// The column at this position has the whole record.
    Message(usize),
    /// Each column, by its name, has one field of the record.
    Fields(Vec<String>),
}

impl Header {
    /// Fails if the columns are not enough to judge a call. The error says how to get the rest.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let names: Vec<_> = names.map(str::trim).collect();
        let has = |field| names.iter().any(|name| field_of(name) == Some(field));
        let missing: Vec<_> = REQUIRED.into_iter().filter(|field| !has(field)).collect();
        if let Some(position) = names.iter().position(|name| is_message(name)) {
            Ok(Self::Message(position))
        } else if missing.is_empty() {
            Ok(Self::Fields(names.into_iter().map(Into::into).collect()))
        } else if names.iter().any(|name| name.eq_ignore_ascii_case("Event name")) {
            Err(CONSOLE_CSV.into())
        } else if names.iter().any(|name| name.starts_with('@')) {
            Err(NO_MESSAGE.into())
        } else {
            let missing = missing.join(", ").to_lowercase();
            Err(format!(
                "these results lack {missing}; query `SELECT *` in Athena, or `fields @message` in \
                 CloudWatch Logs Insights"
            ))
        }
    }

    /// The JSON of the record in one row.
    pub fn record<'a>(&self, mut cells: impl Iterator<Item = &'a str>) -> Result<String, String> {
        match self {
            Self::Message(position) => Ok(cells.nth(*position).unwrap_or_default().trim().into()),
            Self::Fields(names) => record(names.iter().cloned().zip(cells.map(Value::from))),
        }
    }
}

/// The JSON of a record with these columns. SQL's null, which exports write as nothing or as a
/// word, is a field that the record did not have.
pub fn record(columns: impl IntoIterator<Item = (String, Value)>) -> Result<String, String> {
    let field = |(name, value): (String, Value)| {
        let value = match value.as_str().map(str::trim) {
            Some("" | "null" | "NULL") => return None,
            Some(text) => text.into(),
            None => value,
        };
        Some((field_of(&name)?.to_owned(), value))
    };
    let record = Value::from(columns.into_iter().filter_map(field).collect::<Map<_, _>>());
    // With an id such as 1.23457E+11, the call would be taken for one in an unwatched account.
    let account = record["recipientAccountId"].as_str().unwrap_or_default();
    if !account.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err("recipientaccountid is not an account id; use the file as it was exported, \
                    not as a spreadsheet saved it"
            .into());
    }
    Ok(record.to_string())
}

/// Whether an export of CloudTrail could have a column with this name.
pub fn is_known(name: &str) -> bool {
    let name = name.trim();
    is_message(name) || name == "@timestamp" || field_of(name).is_some()
}

fn is_message(name: &str) -> bool {
    MESSAGE.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// The field that a column holds: `eventName` for `eventname`, `event_name` or `Event name`.
fn field_of(column: &str) -> Option<&'static str> {
    let letters = column.replace([' ', '_'], "");
    FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&letters))
}
