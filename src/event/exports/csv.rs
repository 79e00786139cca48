//! Reads the CSV that Athena, Logs Insights and the CloudWatch console write.

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::columns::{self, Header};

/// A spreadsheet that saves the file again may use any of these.
const DELIMITERS: [u8; 3] = *b",;\t";
/// More than any header needs, so that the first line of other input is not read to its end.
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Calls `on_row` with each row's offset and its record's JSON, or with why it has none. Returns
/// false, and calls nothing, if the input does not start with the header of a CloudTrail export.
pub fn read_csv(input: &[u8], on_row: &mut dyn FnMut(usize, Result<String, String>)) -> bool {
    let Some((delimiter, names)) = header(input) else { return false };
    let header = match Header::new(names.iter()) {
        Ok(header) => header,
        Err(cause) => {
            on_row(0, Err(cause));
            return true;
        }
    };
    let mut reader = ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(input);
    // Reading from memory, with rows of any length, cannot fail.
    for row in reader.byte_records().flatten() {
        // Files that were joined with `cat` repeat the header.
        if row == *names.as_byte_record() || row.as_slice().trim_ascii().is_empty() {
            continue;
        }
        // A row's position is before any line breaks that precede it.
        let start = row.position().map_or(0, |position| position.byte() as usize);
        let start = input.len() - input.get(start..).unwrap_or_default().trim_ascii_start().len();
        on_row(start, record(&header, names.len(), row));
    }
    true
}

fn header(input: &[u8]) -> Option<(u8, StringRecord)> {
    if input.starts_with(b"{") || input.starts_with(b"[") {
        return None;
    }
    let head = &input[..input.len().min(MAX_HEADER_BYTES)];
    DELIMITERS.into_iter().find_map(|delimiter| {
        let mut reader = ReaderBuilder::new().delimiter(delimiter).from_reader(head);
        let names = reader.headers().ok()?;
        names.iter().any(columns::is_known).then(|| (delimiter, names.clone()))
    })
}

fn record(header: &Header, columns: usize, row: ByteRecord) -> Result<String, String> {
    if row.len() != columns {
        return Err(format!(
            "the CSV's header has {columns} columns, and this row has {}",
            row.len()
        ));
    }
    let row =
        StringRecord::from_byte_record(row).map_err(|_| "this row of the CSV is not UTF-8")?;
    header.record(row.iter())
}
