//! Reads a stream of any length in pieces that can each be parsed alone.

use std::io::{self, Read};

/// Small enough for a core's cache.
const PIECE: usize = 1 << 20;

/// The last place where some text can be cut: where one piece ends, and where the next begins.
pub type Cut = fn(&[u8]) -> Option<(usize, usize)>;

pub struct Pieces<R> {
    /// Until its end.
    input: Option<R>,
    cut: Cut,
    /// The longest that a piece may grow, and what to say beyond that.
    limit: (u64, &'static str),
    rest: Vec<u8>,
    failure: Option<io::Error>,
}

impl<R: Read> Pieces<R> {
    pub fn new(input: R, cut: Cut, limit: (u64, &'static str)) -> Self {
        Self { input: Some(input), cut, limit, rest: Vec::new(), failure: None }
    }

    /// Whether the piece just given was the last.
    pub fn is_done(&self) -> bool {
        self.input.is_none()
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = io::Result<Vec<u8>>;

    /// What was read before a failure comes first.
    fn next(&mut self) -> Option<Self::Item> {
        let Some(input) = &mut self.input else { return self.failure.take().map(Err) };
        let mut piece = std::mem::take(&mut self.rest);
        loop {
            // A cut may lie across two reads.
            let searched = piece.len().saturating_sub(PIECE / 16);
            // Most files that need a second read need no third.
            piece.reserve(if piece.is_empty() { 2 * PIECE } else { PIECE });
            match input.take(PIECE as u64).read_to_end(&mut piece) {
                Ok(PIECE) if piece.len() as u64 > self.limit.0 => {
                    self.input = None;
                    return Some(Err(io::Error::other(self.limit.1)));
                }
                Ok(PIECE) => {}
                end => {
                    (self.input, self.failure) = (None, end.err());
                    return Some(Ok(piece));
                }
            }
            if let Some((end, start)) = (self.cut)(&piece[searched..]) {
                self.rest = Vec::with_capacity(piece.len() - searched - start + PIECE);
                self.rest.extend_from_slice(&piece[searched + start..]);
                piece.truncate(searched + end);
                return Some(Ok(piece));
            }
        }
    }
}
