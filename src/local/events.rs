//! Files of events: which they are, and their text in pieces, whether it is gzipped or not.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::files::walk;
use crate::event;
use crate::ports::{Error, Result};
use crate::util::pieces::Pieces;

/// One JSON document is held in memory whole. A trail's are a few megabytes.
const LIMIT: (u64, &str) = (2 << 30, "over 2 GiB of events in one JSON document; split it");
/// Trail files shrink about ten times, and one record over and over about three hundred.
const MAX_EXPANSION: u64 = 500;
/// Less text than this does no harm, however well it was packed.
const HARMLESS: u64 = 32 << 20;
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "gz", "log"];

/// The files of events in a folder, and how many others it has. A trail's digests hold no records.
pub fn files_in(folder: &Path) -> Result<(Vec<PathBuf>, usize)> {
    let mut files = walk(folder)?;
    files.retain(|path| !path.to_string_lossy().contains("CloudTrail-Digest"));
    let total = files.len();
    files.retain(|path| {
        path.extension()
            .is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
    });
    match files.len() {
        0 => Err(Error::at(folder.display(), "no .json, .jsonl or .gz files in this folder")),
        count => Ok((files, total - count)),
    }
}

/// As much as can be read, and then what stopped it.
pub fn pieces<'a>(input: impl Read + 'a) -> Pieces<Box<dyn Read + 'a>> {
    let mut input = BufReader::new(input);
    // No JSON begins with gzip's first byte, and a pipe may give only one.
    let text: Box<dyn Read> = match input.fill_buf() {
        Ok([0x1F, ..]) => {
            Box::new(Unzipped { decoder: MultiGzDecoder::new(input.take(u64::MAX)), size: 0 })
        }
        _ => Box::new(input),
    };
    Pieces::new(text, event::cut, LIMIT)
}

/// It stops as soon as the text has grown more than any events could.
struct Unzipped<R> {
    /// `Take` counts what has been used.
    decoder: MultiGzDecoder<io::Take<R>>,
    size: u64,
}

impl<R: BufRead> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let fault = |cause: String| io::Error::other(format!("cannot unzip: {cause}"));
        let used = u64::MAX - self.decoder.get_ref().limit();
        if self.size > HARMLESS.max(used.saturating_mul(MAX_EXPANSION)) {
            return Err(fault(format!(
                "it expands over {MAX_EXPANSION} times, which no events do"
            )));
        }
        let length = self.decoder.read(buffer).map_err(|cause| fault(cause.to_string()))?;
        self.size += length as u64;
        Ok(length)
    }
}
