//! Finds the files of CloudTrail events in a folder, and reads them in chunks, gzipped or not.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::files::walk;
use crate::event;
use crate::ports::{Error, Result};
use crate::util::chunks::Chunks;

/// The size limit for one JSON document, which must fit in memory, and the error for exceeding it.
/// A trail's documents are a few megabytes.
const DOCUMENT_LIMIT: (u64, &str) =
    (2 << 30, "over 2 GiB of events in one JSON document; split it");
/// A file that expands more than this is taken for a zip bomb. Trail files expand about 10 times,
/// and even one record repeated over and over only about 300 times.
const MAX_EXPANSION: u64 = 500;
/// Up to this much text is accepted, however well it was compressed.
const ALWAYS_ALLOWED_BYTES: u64 = 32 << 20;
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "gz", "log"];

/// Returns the event files under a folder, and the number of other files that were skipped. A
/// trail's digest files have no records, and count as neither.
pub fn files_in(folder: &Path) -> Result<(Vec<PathBuf>, usize)> {
    let mut files = walk(folder)?;
    files.retain(|path| !path.to_string_lossy().contains("CloudTrail-Digest"));
    let total = files.len();
    files.retain(|path| {
        path.extension().is_some_and(|extension| {
            EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        })
    });
    match files.len() {
        0 => Err(Error::at(folder.display(), "no .json, .jsonl or .gz files in this folder")),
        count => Ok((files, total - count)),
    }
}

/// Splits the input into chunks of whole records, and unzips it if necessary. If reading fails, the
/// chunks so far are followed by the error.
pub fn chunks<'a>(input: impl Read + 'a) -> Chunks<Box<dyn Read + 'a>> {
    let mut input = BufReader::new(input);
    // Check only gzip's first byte: no JSON starts with it, and a pipe may have delivered just one.
    let text: Box<dyn Read> = match input.fill_buf() {
        Ok([0x1F, ..]) => {
            Box::new(Unzipped { decoder: MultiGzDecoder::new(input.take(u64::MAX)), size: 0 })
        }
        _ => Box::new(input),
    };
    Chunks::new(text, event::cut, DOCUMENT_LIMIT)
}

/// A gzip reader that fails as soon as the text has expanded more than real events could.
struct Unzipped<R> {
    /// The `Take` is there only to count the compressed bytes that have been read.
    decoder: MultiGzDecoder<io::Take<R>>,
    /// The bytes of text produced so far.
    size: u64,
}

impl<R: BufRead> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let failed = |cause: String| io::Error::other(format!("cannot unzip: {cause}"));
        let compressed_size = u64::MAX - self.decoder.get_ref().limit();
        if self.size > ALWAYS_ALLOWED_BYTES.max(compressed_size.saturating_mul(MAX_EXPANSION)) {
            return Err(failed(format!(
                "it expands over {MAX_EXPANSION} times, which no events do"
            )));
        }
        let length = self.decoder.read(buffer).map_err(|cause| failed(cause.to_string()))?;
        self.size += length as u64;
        Ok(length)
    }
}
