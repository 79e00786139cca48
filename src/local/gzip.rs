//! Unzips a stream of events, and refuses a zip bomb.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;

/// A file that expands more than this is taken for a zip bomb. Trail files expand about 10 times,
/// and even one record repeated over and over only about 300 times.
const MAX_EXPANSION: u64 = 500;
/// Up to this much text is accepted, however well it was compressed.
const ALWAYS_ALLOWED_BYTES: u64 = 32 << 20;
/// No text starts with gzip's first byte. A pipe may have delivered only that one so far.
const GZIP: u8 = 0x1F;

/// Unzips the input if it is gzipped. CloudWatch Logs gzips what it sends to Firehose, and Firehose
/// may gzip that again, so there can be two layers.
pub fn unzipped<'a>(input: impl Read + 'a) -> Box<dyn Read + 'a> {
    let mut input = BufReader::new(input);
    if !matches!(input.fill_buf(), Ok([GZIP, ..])) {
        return Box::new(input);
    }
    let file_size = Rc::default();
    let file = BufReader::new(Counted { input, size: Rc::clone(&file_size) });
    let mut outer = BufReader::new(Unzipped::new(file, &file_size));
    match outer.fill_buf() {
        Ok([GZIP, ..]) => Box::new(Unzipped::new(outer, &file_size)),
        _ => Box::new(outer),
    }
}

/// Counts the bytes that have been read.
struct Counted<R> {
    input: R,
    size: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.size.update(|size| size + length as u64);
        Ok(length)
    }
}

/// A gzip reader that fails as soon as the text has expanded more than real events could.
struct Unzipped<R> {
    decoder: MultiGzDecoder<R>,
    /// The bytes of the file that have been read, under every layer of gzip.
    file_size: Rc<Cell<u64>>,
    /// The bytes of text produced so far.
    size: u64,
    /// Why reading failed. The decoder says so only once, and then acts as if the input had ended.
    failure: Option<String>,
}

impl<R: BufRead> Unzipped<R> {
    fn new(input: R, file_size: &Rc<Cell<u64>>) -> Self {
        let decoder = MultiGzDecoder::new(input);
        Self { decoder, file_size: Rc::clone(file_size), size: 0, failure: None }
    }
}

impl<R: BufRead> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.size > ALWAYS_ALLOWED_BYTES.max(self.file_size.get().saturating_mul(MAX_EXPANSION))
        {
            self.failure =
                Some(format!("it expands over {MAX_EXPANSION} times, which no events do"));
        }
        let cause = match &self.failure {
            Some(cause) => cause,
            None => match self.decoder.read(buffer) {
                Ok(length) => {
                    self.size += length as u64;
                    return Ok(length);
                }
                Err(cause) => self.failure.insert(cause.to_string()),
            },
        };
        Err(io::Error::other(format!("cannot unzip: {cause}")))
    }
}
