//! Decodes CloudTrail records. This needs no state or ledger, so it can run on any thread.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Config;
use crate::event::{self, ParsedEvent};
use crate::responder::intake::{Outcome, Write};
use crate::util::text::to_utf8;

/// The settings for decoding records. Each background job gets a clone.
#[derive(Clone)]
pub struct Decoder {
    pub config: Arc<Config>,
    /// Records from before this time are skipped, and not counted.
    pub since: Timestamp,
    /// Whether to return every record, as `--explain` needs, instead of only counting some.
    pub explain: bool,
}

/// The result of decoding a file, a piece of a file, or a page of event history.
#[derive(Default)]
pub struct Decoded {
    /// The records that have to be judged, reported or explained.
    pub records: Vec<DecodedRecord>,
    /// How many of the other records had each outcome.
    pub counts: BTreeMap<Outcome, usize>,
    /// How many lines were read.
    pub lines: usize,
    /// Whether the text was empty or only whitespace.
    pub is_blank: bool,
    /// The time of the oldest record that was not skipped.
    pub oldest: Option<Timestamp>,
    /// The error that stopped the reading, if there was one.
    pub failure: Option<io::Error>,
}

/// One record, and the line that it was on.
pub struct DecodedRecord {
    pub line: usize,
    /// The changes to judge, or the final outcome of a record that has none.
    pub write: Result<Write, Outcome>,
    /// The event's name, or what is wrong with a broken record.
    pub description: String,
}

impl Decoder {
    /// Decodes consecutive pieces of one input. Line numbers run on from piece to piece.
    pub fn decode(&self, chunks: impl IntoIterator<Item = io::Result<Vec<u8>>>) -> Decoded {
        let mut decoded = Decoded { is_blank: true, ..Decoded::default() };
        for piece in chunks {
            match piece.map(to_utf8) {
                Ok(text) => self.add(&text, &mut decoded),
                Err(cause) => decoded.failure = Some(cause),
            }
        }
        decoded
    }

    fn add(&self, text: &[u8], decoded: &mut Decoded) {
        let lines = event::read(text, &mut |line, entry| {
            let (write, description) = match &entry {
                ParsedEvent::NotAnApiCall => (Err(Outcome::NotAnApiCall), ""),
                ParsedEvent::Broken(cause) => (Err(Outcome::Broken), cause.as_str()),
                ParsedEvent::Record(record) if record.time < self.since => return,
                ParsedEvent::Record(record) => {
                    decoded.oldest =
                        Some(record.time.min(decoded.oldest.unwrap_or(Timestamp::MAX)));
                    (Write::of(record, &self.config), record.name)
                }
            };
            match write {
                Err(outcome)
                    if !self.explain
                        && !matches!(outcome, Outcome::Broken | Outcome::NoResourceId) =>
                {
                    *decoded.counts.entry(outcome).or_default() += 1;
                }
                write => decoded.records.push(DecodedRecord {
                    line: decoded.lines + line,
                    write,
                    description: description.into(),
                }),
            }
        });
        decoded.lines += lines;
        decoded.is_blank &= text.trim_ascii_start().is_empty();
    }
}
