//! Finds the records in a file or message, whatever wraps them, and reads on past a broken one.

use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::record::{Fields, Record, str_of};
use crate::util::json::{self, Raw};
use crate::util::text::describe_json_error;

/// No real wrapping is deeper than a batch of SQS messages of SNS notifications of envelopes.
const MAX_WRAPPERS: usize = 8;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub enum Entry<'a> {
    Record(Record<'a>),
    /// A well-formed event that is no API call, such as an instance's state change.
    Foreign,
    Broken(String),
}

/// Calls `visit` with the line and content of each entry in `input`, and returns how many
/// line breaks that has.
pub fn read(input: &[u8], visit: &mut dyn FnMut(usize, Entry<'_>)) -> usize {
    let mut reader =
        Reader { input, text: str::from_utf8(input).ok(), visit, counted_to: 0, line: 1 };
    let mut at = reader.skip_blanks(0);
    while at < input.len() {
        let next = reader.document(at);
        at = reader.skip_blanks(next);
    }
    reader.line_at(input.len()) - 1
}

/// The last place between two documents. Within one, a comma would come between such braces.
pub fn cut(text: &[u8]) -> Option<(usize, usize)> {
    let is_between = |at: &usize| {
        text.get(at + 1) == Some(&b'{') && text[..*at].trim_ascii_end().ends_with(b"}")
    };
    let line = memchr::memrchr_iter(b'\n', text).find(is_between);
    // Trail files joined with `cat` have no line between them.
    let joint = || memchr::memmem::find_iter(text, b"}{\"Records\"").last();
    line.or_else(joint).map(|at| (at + 1, at + 1))
}

struct Reader<'a> {
    input: &'a [u8],
    /// The input, if it is all UTF-8. That is parsed faster.
    text: Option<&'a str>,
    visit: &'a mut dyn FnMut(usize, Entry<'_>),
    counted_to: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    /// Reads the top-level value at `at`, and returns where to go on.
    fn document(&mut self, at: usize) -> usize {
        if let Some(first) = self.first_element(at) {
            return self.list(first, self.input[at] == b'{');
        } else if let Some(end) = self.object(at, 0) {
            return end;
        }
        match self.value_at(at) {
            Ok(json) if json.starts_with(['{', '[', '"']) => {
                self.unwrap(json, None, 0);
                at + json.len()
            }
            Ok(_) => {
                self.emit(at, Entry::Broken("this is not a CloudTrail record".into()));
                self.next_line(at)
            }
            Err(error) => {
                self.emit(at, Entry::Broken(describe_json_error(&error)));
                self.next_document(at)
            }
        }
    }

    /// Reads a well-formed object in one pass, and returns where it ends.
    fn object(&mut self, at: usize, depth: usize) -> Option<usize> {
        let text = self.text?.get(at..).filter(|it| it.starts_with('{'))?;
        let (fields, length) = json::skim(text)?;
        let json = &text[..length];
        if let Err(cause) = self.open(&fields, json, at, None, depth) {
            self.emit(at, Entry::Broken(cause));
        }
        Some(at + json.len())
    }

    /// Reads a list element by element, so that damage costs only the records that it is in.
    fn list(&mut self, mut at: usize, is_wrapped: bool) -> usize {
        let mut is_sound = true;
        while self.input.get(at) != Some(&b']') {
            let end = self.object(at, 1).map(Ok).unwrap_or_else(|| {
                let json = self.value_at(at)?;
                self.unwrap(json, None, 1);
                Ok(at + json.len())
            });
            match end {
                Ok(end) => {
                    at = self.skip_blanks(end);
                    at = self.skip_blanks(at + usize::from(self.input.get(at) == Some(&b',')));
                }
                Err(error) => {
                    self.emit(at, Entry::Broken(describe_json_error(&error)));
                    is_sound = false;
                    let Some(next) = self.next_record(at + 1) else { return self.input.len() };
                    at = next;
                }
            }
        }
        // The rest of the wrapper, such as `NextToken`, is an object once it is given a start.
        const START: &[u8] = b"{\"\":0";
        let mut rest =
            serde_json::Deserializer::from_reader(START.chain(&self.input[at + 1..])).into_iter();
        if is_wrapped && rest.next().is_some_and(|it: Result<IgnoredAny, _>| it.is_ok()) {
            return at + 1 + rest.byte_offset() - START.len();
        } else if is_wrapped && is_sound {
            self.emit(at, Entry::Broken("invalid JSON around a list of records".into()));
        }
        at + 1
    }

    /// `outer` is where to report `json` when it was unquoted, and so is no part of the input.
    fn unwrap(&mut self, json: &str, outer: Option<usize>, depth: usize) {
        let at = outer.unwrap_or_else(|| json.as_ptr().addr() - self.input.as_ptr().addr());
        if let Err(cause) = self.try_unwrap(json, at, outer, depth) {
            self.emit(at, Entry::Broken(cause));
        }
    }

    fn try_unwrap(
        &mut self,
        json: &str,
        at: usize,
        outer: Option<usize>,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_WRAPPERS {
            return Err("the record is wrapped too deeply".into());
        }
        if json.starts_with('"') {
            self.unwrap(parse::<String>(json)?.trim(), Some(at), depth + 1);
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
        self.open(&fields, json, at, outer, depth)
    }

    fn open(
        &mut self,
        fields: &Fields,
        json: &str,
        at: usize,
        outer: Option<usize>,
        depth: usize,
    ) -> Result<(), String> {
        if fields.event_name.is_some() || fields.event_source.is_some() {
            // Lambda's own batches put `eventSource: aws:sqs` beside a body.
            if fields.event_name.is_some() || fields.quoted.is_none() {
                self.emit(at, Entry::Record(Record::new(fields, None, json)?));
                return Ok(());
            }
        }
        if let Some(list) = &fields.list {
            list.iter().for_each(|element| self.unwrap(element.get(), outer, depth + 1));
        } else if let Some(quoted) = fields.quoted {
            self.unwrap(quoted.get(), Some(at), depth + 1);
        } else {
            let detail = fields.detail.map(Raw::get).filter(|it| it.starts_with('{'));
            let inner: Fields = detail.map(parse).transpose()?.unwrap_or_default();
            let entry = match detail {
                _ if inner.event_name.is_none() && is_foreign(fields) => Entry::Foreign,
                Some(detail) => Entry::Record(Record::new(&inner, Some(fields), detail)?),
                None => return Err("this is not a CloudTrail record".into()),
            };
            self.emit(at, entry);
        }
        Ok(())
    }

    fn emit(&mut self, at: usize, entry: Entry<'_>) {
        let line = self.line_at(at);
        (self.visit)(line, entry);
    }

    fn line_at(&mut self, at: usize) -> usize {
        let passed = self.input.get(self.counted_to..at).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', passed).count();
        self.counted_to = self.counted_to.max(at);
        self.line
    }

    fn value_at(&self, at: usize) -> serde_json::Result<&'a str> {
        let mut json = serde_json::Deserializer::from_slice(&self.input[at..]);
        Raw::deserialize(&mut json).map(Raw::get)
    }

    /// Files joined with `cat` keep their byte order marks.
    fn skip_blanks(&self, at: usize) -> usize {
        let rest = self.input[at..].trim_ascii_start();
        let rest = rest.strip_prefix(BYTE_ORDER_MARK).unwrap_or(rest).trim_ascii_start();
        self.input.len() - rest.len()
    }

    fn next_line(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.input[at..]).map_or(self.input.len(), |end| at + end + 1)
    }

    /// The next line in JSON Lines, or the next unindented object after a pretty-printed one.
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
            found.then(|| self.skip_blanks(at + token.len()))
        };
        let first = openings.iter().find_map(|tokens| tokens.iter().try_fold(at, after))?;
        // A log line such as "[INFO] ..." opens nothing.
        self.input.get(first).is_none_or(|byte| *byte == b'{').then_some(first)
    }

    /// Where the next whole record starts, passing over the objects inside a broken one.
    fn next_record(&self, from: usize) -> Option<usize> {
        let braces = memchr::memchr_iter(b'{', self.input.get(from..)?);
        braces.map(|offset| from + offset).find(|&at| {
            let mut json = serde_json::Deserializer::from_slice(&self.input[at..]);
            // Parsing a whole value at every brace would be quadratic in a file of braces.
            self.input[self.skip_blanks(at + 1)..].starts_with(b"\"")
                && Fields::deserialize(&mut json).is_ok_and(|fields| {
                    fields.event_name.is_some() || fields.detail.or(fields.quoted).is_some()
                })
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    json::parse(json).map_err(|error| describe_json_error(&error))
}

fn is_foreign(fields: &Fields<'_>) -> bool {
    let other = |kind: &str| kind.contains("Insight") || !kind.ends_with("via CloudTrail");
    str_of(&fields.event_type) == Some("AwsCloudTrailInsight")
        || fields.detail.is_some() && str_of(&fields.detail_type).is_some_and(other)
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
                Entry::Record(record) => format!("{line} {}{}", record.name, record.account()),
                Entry::Foreign => format!("{line} foreign"),
                Entry::Broken(_) => format!("{line} broken"),
            });
        });
        found
    }

    #[test]
    fn every_wrapper_gives_up_its_record() {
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
        let (a, b) = (record("A"), record("B"));
        let input = format!("{a}\r\n\n{{\"detail\":\n{b}\n[INFO] hi\n42\n{{}}\n{a}{b}\n{{\"eventN");
        let expected = [
            "1 A", "3 broken", "4 B", "5 broken", "6 broken", "7 broken", "8 A", "8 B", "9 broken",
        ];
        assert_eq!(entries(&input), expected);
    }

    #[test]
    fn a_damaged_trail_file_gives_up_its_whole_records() {
        let (a, b) = (record("A"), record("B"));
        let holed =
            format!("{{\"Records\": [\n{a},\n{{\"x\": {{\"y\": 1}}, oops}},\n{b}\n]}}\n{a}");
        assert_eq!(entries(&holed), ["2 A", "3 broken", "4 B", "6 A"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a},{b},{{\"ev")), ["1 A", "1 B", "1 broken"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a}")), ["1 A", "1 broken"]);
        assert_eq!(entries(&format!("{{\"Records\":[{a}]")), ["1 A", "1 broken"]);
    }

    #[test]
    fn what_follows_a_list_is_passed_over_and_cuts_fall_between_documents() {
        let (a, b) = (record("A"), record("B"));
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
