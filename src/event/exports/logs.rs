//! What CloudWatch Logs puts around a record that is not JSON: a line's prefix, and compression.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::MultiGzDecoder;
use jiff::civil::Date;

/// How gzip's first bytes look in base64.
const GZIP_IN_BASE64: &str = "H4sI";
/// A subscription's record is about 1 MB before it is unzipped.
const MAX_UNZIPPED_BYTES: u64 = 32 << 20;
/// Enough for a time, and the longest name that a log stream can have.
const MAX_PREFIX_BYTES: usize = 600;

/// The offset of the record in a line such as `2026-01-31T19:00:40.000Z {...}`. An export to S3 has
/// only the time in front. `aws logs tail` adds the stream's name and, with `--format json`, a line
/// break.
pub fn after_log_prefix(text: &[u8]) -> Option<usize> {
    str::from_utf8(text.get(..10)?).ok()?.parse::<Date>().ok()?;
    let brace = text.iter().take(MAX_PREFIX_BYTES).position(|byte| *byte == b'{')?;
    let (prefix, space) = text[..brace].split_at(text[..brace].trim_ascii_end().len());
    // In a row of CSV, a delimiter or a quote comes before the record.
    let is_one_line = !prefix.iter().any(|byte| b"\n\t,;\"".contains(byte));
    (is_one_line && matches!(space, b" " | b"\n" | b" \n" | b"\r\n" | b" \r\n")).then_some(brace)
}

/// Unzips a subscription's data, which Lambda and Kinesis give in base64. Other text is returned as
/// it is.
pub fn unzip(text: String) -> Result<String, String> {
    if !text.starts_with(GZIP_IN_BASE64) {
        return Ok(text);
    }
    let damaged = || "this CloudWatch Logs data is damaged, or expands to over 32 MiB".to_owned();
    let zipped = BASE64_STANDARD.decode(text).map_err(|_| damaged())?;
    let mut decoder = MultiGzDecoder::new(&zipped[..]).take(MAX_UNZIPPED_BYTES);
    let unzipped = std::io::read_to_string(&mut decoder).ok().filter(|_| decoder.limit() > 0);
    unzipped.ok_or_else(damaged)
}
