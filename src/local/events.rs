//! Finds the files of CloudTrail events in a folder, and reads them in chunks, gzipped or not.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::files::walk;
use super::gzip::unzipped;
use crate::event;
use crate::ports::{Error, Result};
use crate::util::chunks::{Chunks, has_cut};
use crate::util::text::to_utf8;

/// The size limit for one JSON document, which must fit in memory, and the error for exceeding it.
/// A trail's documents are a few megabytes.
const DOCUMENT_LIMIT: (u64, &str) =
    (2 << 30, "over 2 GiB of events in one JSON document; split it");
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "gz", "log"];

/// Returns the event files under a folder, and the number of other files that were skipped. A
/// trail's digest files have no records, and count as neither.
pub fn files_in(folder: &Path) -> Result<(Vec<PathBuf>, usize)> {
    let mut files = walk(folder)?;
    files.retain(|path| !path.to_string_lossy().contains("CloudTrail-Digest"));
    let total = files.len();
    files.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) || is_export(path)
    });
    match files.len() {
        0 => Err(Error::at(
            folder.display(),
            "no .json, .jsonl or .gz files, and no exports, in this folder",
        )),
        count => Ok((files, total - count)),
    }
}

/// Whether a file is a CSV export, or one of Firehose's, which have no extension. A file that
/// cannot be opened may be one, and reading it reports the error.
fn is_export(path: &Path) -> bool {
    if path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("csv")) {
        return false;
    }
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| unzipped(file).take(4096).read_to_end(&mut head));
    read.is_err() || event::is_export(&to_utf8(head))
}

/// Fails if a file starts with a document that is over the limit. That takes one pass over the
/// text, but none of the memory that [`chunks`] would fill before it found out.
pub fn check_size(mut file: &File) -> io::Result<()> {
    let (limit, too_large) = DOCUMENT_LIMIT;
    if file.metadata()?.len() <= limit {
        return Ok(());
    }
    let can_be_cut = has_cut(unzipped(file).take(limit), event::cut);
    file.rewind()?;
    // Any other error is reported by `chunks`, after the records that come before it.
    if can_be_cut.unwrap_or(true) { Ok(()) } else { Err(io::Error::other(too_large)) }
}

/// Splits the input into chunks of whole records, and unzips it if necessary. If reading fails, the
/// chunks so far are followed by the error.
pub fn chunks<'a>(input: impl Read + 'a) -> Chunks<Box<dyn Read + 'a>> {
    Chunks::new(unzipped(input), event::cut, DOCUMENT_LIMIT)
}
