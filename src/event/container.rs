//! Finds the CloudTrail records in a file or message, and carries on past any that are broken.
//!
//! A record may be bare, or wrapped in a trail file, `LookupEvents` output, an EventBridge
//! envelope, an SNS notification or an SQS message. A *document* is one top-level JSON value, and
//! the input may have many, as JSON Lines does. `at` is always a byte offset in the input.

use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::record::{Fields, Record, str_of};
use crate::util::json::{self, Raw};
use crate::util::text::describe_json_error;

/// How deeply a record may be wrapped. The deepest real case is an EventBridge envelope in an SNS
/// notification in a batch of SQS messages.
const MAX_WRAPPERS: usize = 8;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// One thing that was found in the input.
pub enum ParsedEvent<'a> {
    /// A CloudTrail record.
    Record(Record<'a>),
    /// A well-formed event that is not an API call, such as an instance's state change.
    NotAnApiCall,
    /// Something that could not be read, and why. The message never quotes the input.
    Broken(String),
}

/// Calls `on_entry` with each entry in `input` and its line number. Returns the number of line
/// breaks in `input`.
pub fn read(input: &[u8], on_entry: &mut dyn FnMut(usize, ParsedEvent<'_>)) -> usize {
    let mut reader =
        Reader { input, text: str::from_utf8(input).ok(), on_entry, counted_to: 0, line: 1 };
    let mut at = reader.skip_whitespace(0);
    while at < input.len() {
        let next = reader.read_document(at);
        at = reader.skip_whitespace(next);
    }
    reader.line_at(input.len()) - 1
}

/// Finds the last boundary between two documents, as a [`crate::util::chunks::Cut`]. A `}` followed
/// by a `{` must be one, because within a document there would be a comma between them.
pub fn cut(text: &[u8]) -> Option<(usize, usize)> {
    let is_between = |at: &usize| {
        text.get(at + 1) == Some(&b'{') && text[..*at].trim_ascii_end().ends_with(b"}")
    };
    let line = memchr::memrchr_iter(b'\n', text).find(is_between);
    // Trail files joined with `cat` have no line break between them.
    let join = || memchr::memmem::find_iter(text, b"}{\"Records\"").last();
    line.or_else(join).map(|at| (at + 1, at + 1))
}

/// The progress of one call to [`read`].
struct Reader<'a> {
    input: &'a [u8],
    /// The input as text, if it is all UTF-8. That allows the faster parser.
    text: Option<&'a str>,
    on_entry: &'a mut dyn FnMut(usize, ParsedEvent<'_>),
    /// The offset up to which line breaks have been counted.
    counted_to: usize,
    /// The line number at `counted_to`.
    line: usize,
}

impl<'a> Reader<'a> {
    /// Reads the top-level value at `at`, and returns where to continue.
    fn read_document(&mut self, at: usize) -> usize {
        if let Some(first) = self.first_element(at) {
            return self.read_list(first, self.input[at] == b'{');
        } else if let Some(end) = self.skim_object(at, 0) {
            return end;
        }
        match self.value_at(at) {
            Ok(json) if json.starts_with(['{', '[', '"']) => {
                self.read_value(json, None, 0);
                at + json.len()
            }
            Ok(_) => {
                self.emit(at, ParsedEvent::Broken("this is not a CloudTrail record".into()));
                self.next_line(at)
            }
            Err(error) => {
                self.emit(at, ParsedEvent::Broken(describe_json_error(&error)));
                self.next_document(at)
            }
        }
    }

    /// The fast path: reads a well-formed object in one pass, and returns where it ends. If it
    /// returns `None`, nothing was reported and the caller must use serde_json.
    fn skim_object(&mut self, at: usize, depth: usize) -> Option<usize> {
        let text = self.text?.get(at..).filter(|rest| rest.starts_with('{'))?;
        let (fields, length) = json::skim(text)?;
        let json = &text[..length];
        if let Err(cause) = self.read_fields(&fields, json, at, None, depth) {
            self.emit(at, ParsedEvent::Broken(cause));
        }
        Some(at + json.len())
    }

    /// Reads a list one element at a time, so that damage loses only the records that it is in.
    /// `is_wrapped` says that the list is inside an object, as in `{"Records": [...]}`.
    fn read_list(&mut self, mut at: usize, is_wrapped: bool) -> usize {
        let mut is_intact = true;
        while self.input.get(at) != Some(&b']') {
            let end = self.skim_object(at, 1).map(Ok).unwrap_or_else(|| {
                let json = self.value_at(at)?;
                self.read_value(json, None, 1);
                Ok(at + json.len())
            });
            match end {
                Ok(end) => {
                    at = self.skip_whitespace(end);
                    at = self.skip_whitespace(at + usize::from(self.input.get(at) == Some(&b',')));
                }
                Err(error) => {
                    self.emit(at, ParsedEvent::Broken(describe_json_error(&error)));
                    is_intact = false;
                    let Some(next) = self.next_record(at + 1) else { return self.input.len() };
                    at = next;
                }
            }
        }
        // Skip the rest of the wrapper, such as `, "NextToken": "…"}`. With a made-up start in
        // front, it parses as an object.
        const START: &[u8] = b"{\"\":0";
        let mut rest =
            serde_json::Deserializer::from_reader(START.chain(&self.input[at + 1..])).into_iter();
        if is_wrapped && rest.next().is_some_and(|parsed: Result<IgnoredAny, _>| parsed.is_ok()) {
            return at + 1 + rest.byte_offset() - START.len();
        } else if is_wrapped && is_intact {
            self.emit(at, ParsedEvent::Broken("invalid JSON around a list of records".into()));
        }
        at + 1
    }

    /// Reports the records in one JSON value, or else that it is broken.
    ///
    /// If `json` was decoded from a string, it is not a slice of the input, and `quoted_at` is the
    /// offset to report it at.
    fn read_value(&mut self, json: &str, quoted_at: Option<usize>, depth: usize) {
        let at = quoted_at.unwrap_or_else(|| json.as_ptr().addr() - self.input.as_ptr().addr());
        if let Err(cause) = self.try_read_value(json, at, quoted_at, depth) {
            self.emit(at, ParsedEvent::Broken(cause));
        }
    }

    fn try_read_value(
        &mut self,
        json: &str,
        at: usize,
        quoted_at: Option<usize>,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_WRAPPERS {
            return Err("the record is wrapped too deeply".into());
        }
        if json.starts_with('"') {
            self.read_value(parse::<String>(json)?.trim(), Some(at), depth + 1);
            return Ok(());
        }
        let fields = match json.as_bytes().first() {
            Some(b'[') => {
                let mut fields = Fields::default();
                fields.list = Some(parse(json)?);
                fields
            }
            Some(b'{') => parse(json)?,
            _ => return Err("this is not a CloudTrail record".into()),
        };
        self.read_fields(&fields, json, at, quoted_at, depth)
    }

    /// Reports a parsed object if it is a record, or looks inside it if it is a wrapper.
    fn read_fields(
        &mut self,
        fields: &Fields,
        json: &str,
        at: usize,
        quoted_at: Option<usize>,
        depth: usize,
    ) -> Result<(), String> {
        if fields.event_name.is_some() || fields.event_source.is_some() {
            // Lambda's own batches put `eventSource: aws:sqs` beside a body.
            if fields.event_name.is_some() || fields.quoted.is_none() {
                self.emit(at, ParsedEvent::Record(Record::new(fields, None, json)?));
                return Ok(());
            }
        }
        if let Some(list) = &fields.list {
            list.iter().for_each(|element| self.read_value(element.get(), quoted_at, depth + 1));
        } else if let Some(quoted) = fields.quoted {
            self.read_value(quoted.get(), Some(at), depth + 1);
        } else {
            let detail = fields.detail.map(Raw::get).filter(|detail| detail.starts_with('{'));
            let inner: Fields = detail.map(parse).transpose()?.unwrap_or_default();
            let entry = match detail {
                _ if inner.event_name.is_none() && is_foreign(fields) => ParsedEvent::NotAnApiCall,
                Some(detail) => ParsedEvent::Record(Record::new(&inner, Some(fields), detail)?),
                None => return Err("this is not a CloudTrail record".into()),
            };
            self.emit(at, entry);
        }
        Ok(())
    }

    fn emit(&mut self, at: usize, entry: ParsedEvent<'_>) {
        let line = self.line_at(at);
        (self.on_entry)(line, entry);
    }

    /// The line number at an offset. Counting only moves forwards.
    fn line_at(&mut self, at: usize) -> usize {
        let passed = self.input.get(self.counted_to..at).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', passed).count();
        self.counted_to = self.counted_to.max(at);
        self.line
    }

    /// The text of the JSON value that starts at `at`.
    fn value_at(&self, at: usize) -> serde_json::Result<&'a str> {
        let mut json = serde_json::Deserializer::from_slice(&self.input[at..]);
        Raw::deserialize(&mut json).map(Raw::get)
    }

    /// Skips whitespace and a byte order mark, which files joined with `cat` can have in the
    /// middle.
    fn skip_whitespace(&self, at: usize) -> usize {
        let rest = self.input[at..].trim_ascii_start();
        let rest = rest.strip_prefix(BYTE_ORDER_MARK).unwrap_or(rest).trim_ascii_start();
        self.input.len() - rest.len()
    }

    fn next_line(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.input[at..]).map_or(self.input.len(), |end| at + end + 1)
    }

    /// Where to continue after a broken document: the next line in JSON Lines, or the next
    /// unindented object if the broken one is pretty-printed.
    fn next_document(&self, at: usize) -> usize {
        let next = self.next_line(at);
        if self.input[at..next].trim_ascii() != b"{" {
            return next;
        }
        memchr::memmem::find(&self.input[at..], b"\n{").map_or(self.input.len(), |end| at + end)
    }

    /// Where the first element is, if the value at `at` opens a list of records.
    fn first_element(&self, at: usize) -> Option<usize> {
        let openings: [&[&str]; 3] =
            [&["["], &["{", "\"Records\"", ":", "["], &["{", "\"Events\"", ":", "["]];
        let after = |at: usize, token: &&str| {
            let found = self.input[at..].starts_with(token.as_bytes());
            found.then(|| self.skip_whitespace(at + token.len()))
        };
        let first = openings.iter().find_map(|tokens| tokens.iter().try_fold(at, after))?;
        // A log line such as "[INFO] ..." is not a list of records.
        self.input.get(first).is_none_or(|byte| *byte == b'{').then_some(first)
    }

    /// Where the next intact record starts, skipping the objects inside a broken one.
    fn next_record(&self, from: usize) -> Option<usize> {
        let braces = memchr::memchr_iter(b'{', self.input.get(from..)?);
        braces.map(|offset| from + offset).find(|&at| {
            let mut json = serde_json::Deserializer::from_slice(&self.input[at..]);
            // Parsing a whole value at every brace would be quadratic in a file of braces.
            self.input[self.skip_whitespace(at + 1)..].starts_with(b"\"")
                && Fields::deserialize(&mut json).is_ok_and(|fields| {
                    fields.event_name.is_some() || fields.detail.or(fields.quoted).is_some()
                })
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    json::parse(json).map_err(|error| describe_json_error(&error))
}

/// Whether this is a CloudTrail Insights event, or an EventBridge event that is not from
/// CloudTrail.
fn is_foreign(fields: &Fields<'_>) -> bool {
    let is_not_a_call = |kind: &str| kind.contains("Insight") || !kind.ends_with("via CloudTrail");
    str_of(&fields.event_type) == Some("AwsCloudTrailInsight")
        || fields.detail.is_some() && str_of(&fields.detail_type).is_some_and(is_not_a_call)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn record(name: &str) -> Value {
        json!({"eventName": name, "eventSource": "ec2.amazonaws.com", "userIdentity": {"a": "b"},
               "eventTime": "2026-01-02T03:04:05Z"})
    }

    fn entries(input: &str) -> Vec<String> {
        let mut found = Vec::new();
        read(input.as_bytes(), &mut |line, entry| {
            found.push(match entry {
                ParsedEvent::Record(record) => {
                    format!("{line} {}{}", record.name, record.account())
                }
                ParsedEvent::NotAnApiCall => format!("{line} foreign"),
                ParsedEvent::Broken(_) => format!("{line} broken"),
            });
        });
        found
    }

    #[test]
    fn a_record_is_found_in_every_kind_of_wrapper() {
        let bare = record("A");
        let envelope = json!({"detail-type": "AWS API Call via CloudTrail", "detail": bare});
        for wrapped in [
            json!([bare]),
            json!({"Records": [bare]}),
            json!({"Events": [{"EventName": "A", "CloudTrailEvent": bare.to_string()}]}),
            json!([bare.to_string()]),
            json!({"Message": envelope.to_string()}),
            json!({"Messages": [{"Body": envelope.to_string()}]}),
            json!({"Records": [{"eventSource": "aws:sqs", "body": envelope.to_string()}]}),
            envelope,
            bare,
        ] {
            assert_eq!(entries(&wrapped.to_string()), ["1 A"], "{wrapped}");
        }
    }

    #[test]
    fn the_envelope_supplies_a_missing_account() {
        let envelope = json!({"account": "111122223333", "detail": record("A")});
        assert_eq!(entries(&envelope.to_string()), ["1 A111122223333"]);
    }

    #[test]
    fn each_broken_line_is_reported_and_its_neighbours_are_read() {
        let a = record("A");
        let b = record("B");
        let input = format!("{a}\r\n\n{{\"detail\":\n{b}\n[INFO] hi\n42\n{{}}\n{a}{b}\n{{\"eventN");
        let expected = [
            "1 A", "3 broken", "4 B", "5 broken", "6 broken", "7 broken", "8 A", "8 B", "9 broken",
        ];
        assert_eq!(entries(&input), expected);
    }

    #[test]
    fn the_intact_records_of_a_damaged_trail_file_are_read() {
        let a = record("A");
        let b = record("B");
        let damaged =
            format!("{{\"Records\": [\n{a},\n{{\"x\": {{\"y\": 1}}, oops}},\n{b}\n]}}\n{a}");
        assert_eq!(entries(&damaged), ["2 A", "3 broken", "4 B", "6 A"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a},{b},{{\"ev")), ["1 A", "1 B", "1 broken"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a}")), ["1 A", "1 broken"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a}]")), ["1 A", "1 broken"]);
    }

    #[test]
    fn fields_after_a_list_are_skipped_and_cuts_fall_between_documents() {
        let a = record("A");
        let b = record("B");
        assert_eq!(
            entries(&format!("{{\"Events\": [{a}], \"NextToken\": \"]\"}}{b}")),
            ["1 A", "1 B"]
        );
        for (first, second) in [
            (format!("{a}\r\n"), format!("{b}\r\n")),
            (format!("{a:#}\n\n"), format!("[\n{b},\n{b}\n]").replacen('[', "{\"Records\":[", 1)),
            (json!({"Records": [a]}).to_string(), json!({"Records": [b]}).to_string()),
        ] {
            assert_eq!(cut((first.clone() + &second).as_bytes()), Some((first.len(), first.len())));
        }
    }

    #[test]
    fn a_broken_pretty_record_is_one_error() {
        let input = format!("{{\n  \"a\": {{\n    oops\n  }}\n}}\n{:#}", record("B"));
        assert_eq!(entries(&input), ["1 broken", "6 B"]);
    }

    #[test]
    fn other_events_on_the_bus_are_not_errors() {
        let event = json!({"detail-type": "EC2 Instance State-change Notification", "detail": {}});
        assert_eq!(entries(&event.to_string()), ["1 foreign"]);
    }

    #[test]
    fn endless_wrapping_is_refused() {
        assert_eq!(entries(&("[".repeat(50) + &"]".repeat(50))), ["1 broken"]);
    }
}
