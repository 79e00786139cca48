//! The part of judging that needs only the records, and so can be done on any thread.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Config;
use crate::event::{self, Entry};
use crate::responder::intake::{Outcome, Write};
use crate::util::text::to_utf8;

#[derive(Clone)]
pub struct Decoder {
    pub config: Arc<Config>,
    /// Earlier records are passed over uncounted.
    pub since: Timestamp,
    pub explain: bool,
}

/// What some text held.
#[derive(Default)]
pub struct Decoded {
    /// The records that need more than counting.
    pub kept: Vec<DecodedRecord>,
    pub counts: BTreeMap<Outcome, usize>,
    pub lines: usize,
    pub is_blank: bool,
    pub oldest: Option<Timestamp>,
    /// Why no more could be read.
    pub failure: Option<io::Error>,
}

pub struct DecodedRecord {
    pub line: usize,
    pub fate: Result<Write, Outcome>,
    /// The event's name, or what is wrong with a broken record.
    pub words: String,
}

impl Decoder {
    pub fn decode(&self, pieces: impl IntoIterator<Item = io::Result<Vec<u8>>>) -> Decoded {
        let mut decoded = Decoded { is_blank: true, ..Decoded::default() };
        for piece in pieces {
            match piece.map(to_utf8) {
                Ok(text) => self.add(&text, &mut decoded),
                Err(cause) => decoded.failure = Some(cause),
            }
        }
        decoded
    }

    fn add(&self, text: &[u8], decoded: &mut Decoded) {
        let lines = event::read(text, &mut |line, entry| {
            let (fate, words) = match &entry {
                Entry::Foreign => (Err(Outcome::Foreign), ""),
                Entry::Broken(cause) => (Err(Outcome::Broken), cause.as_str()),
                Entry::Record(record) if record.time < self.since => return,
                Entry::Record(record) => {
                    decoded.oldest =
                        Some(record.time.min(decoded.oldest.unwrap_or(Timestamp::MAX)));
                    (Write::of(record, &self.config), record.name)
                }
            };
            match fate {
                Err(outcome)
                    if !self.explain && !matches!(outcome, Outcome::Broken | Outcome::Nameless) =>
                {
                    *decoded.counts.entry(outcome).or_default() += 1;
                }
                fate => decoded.kept.push(DecodedRecord {
                    line: decoded.lines + line,
                    fate,
                    words: words.into(),
                }),
            }
        });
        decoded.lines += lines;
        decoded.is_blank &= text.trim_ascii_start().is_empty();
    }
}
