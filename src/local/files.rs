//! States, code and events on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use flate2::bufread::MultiGzDecoder;
use walkdir::{DirEntry, WalkDir};

use crate::responder::ports::{Error, Listed, Result, Store};
use crate::terraform::{facts, source};
use crate::text;

/// One file of events is held in memory whole. Trail files are a few megabytes.
const MAX_EVENT_BYTES: u64 = 2 << 30;
const TOO_LARGE: &str = "over 2 GiB of events in one file; split it";
/// Trail files shrink about ten times, and one record over and over about three hundred.
const MAX_EXPANSION: u64 = 500;
/// How much is unzipped between looks at the size.
const STRIDE: u64 = 32 << 20;
const EVENT_EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "gz", "log"];

pub struct FileStore(pub String);

#[async_trait]
impl Store for FileStore {
    fn location(&self) -> &str {
        &self.0
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let root = Path::new(&self.0);
        let mut paths = if root.is_dir() { walk(root)? } else { vec![root.into()] };
        paths.extend(Some(PathBuf::from(self.0.clone() + facts::SUFFIX)).filter(|it| it.is_file()));
        let listed = |path: &PathBuf| {
            let metadata = fs::metadata(path).map_err(|cause| Error::at(path.display(), cause))?;
            let written = metadata.modified().ok().and_then(|time| time.try_into().ok());
            // A pipe, as from `<(terraform state pull)`, has no size to tell.
            let size = if metadata.is_file() { metadata.len() } else { u64::MAX };
            Ok(Listed {
                location: path.display().to_string(),
                version: format!("{written:?}{size}"),
                size,
                written,
            })
        };
        paths.iter().map(listed).collect()
    }

    async fn read(&self, location: &str, head: Option<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = File::open(location)
            .and_then(|it| it.take(head.unwrap_or(u64::MAX)).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|cause| Error::at(location, cause))
    }

    async fn write(&self, location: &str, bytes: Vec<u8>) -> Result<()> {
        fs::write(location, bytes).map_err(|cause| Error::at(location, cause))
    }
}

pub struct Disk;

impl source::Files for Disk {
    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        fs::read(file)
    }
}

/// The files of events in a folder, and how many others it has. A trail's digests hold no records.
pub fn event_files(folder: &Path) -> Result<(Vec<PathBuf>, usize)> {
    let mut files = walk(folder)?;
    files.retain(|path| !path.to_string_lossy().contains("CloudTrail-Digest"));
    let total = files.len();
    files.retain(|path| {
        path.extension()
            .is_some_and(|it| EVENT_EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
    });
    match files.len() {
        0 => Err(Error::at(folder.display(), "no .json, .jsonl or .gz files in this folder")),
        count => Ok((files, total - count)),
    }
}

/// The text of a file of events, gzipped or not: as much as could be read, and what stopped it.
pub fn read_events(input: impl Read) -> (Vec<u8>, Option<io::Error>) {
    let (bytes, failure) = match read_up_to(input, MAX_EVENT_BYTES) {
        (zipped, None) if zipped.starts_with(&[0x1F, 0x8B]) => {
            let (bytes, failure) = unzip(&zipped);
            (bytes, failure.map(|cause| io::Error::other(format!("cannot unzip: {cause}"))))
        }
        plain => plain,
    };
    (text::to_utf8(bytes), failure)
}

fn read_up_to(input: impl Read, limit: u64) -> (Vec<u8>, Option<io::Error>) {
    let mut bytes = Vec::new();
    let failure = input.take(limit + 1).read_to_end(&mut bytes).err();
    if bytes.len() as u64 > limit {
        return (Vec::new(), Some(io::Error::other(TOO_LARGE)));
    }
    (bytes, failure)
}

/// It stops as soon as the text has grown more than any events could.
fn unzip(zipped: &[u8]) -> (Vec<u8>, Option<io::Error>) {
    let (mut decoder, mut bytes) = (MultiGzDecoder::new(zipped), Vec::new());
    loop {
        let read = (&mut decoder).take(STRIDE).read_to_end(&mut bytes);
        let (used, size) = ((zipped.len() - decoder.get_ref().len()) as u64, bytes.len() as u64);
        let cause = match read {
            Err(cause) => return (bytes, Some(cause)),
            Ok(length) if (length as u64) < STRIDE => return (bytes, None),
            Ok(_) if size > used.saturating_mul(MAX_EXPANSION) => {
                format!("it expands over {MAX_EXPANSION} times, which no events do")
            }
            Ok(_) if size > MAX_EVENT_BYTES => TOO_LARGE.into(),
            Ok(_) => continue,
        };
        return (Vec::new(), Some(io::Error::other(cause)));
    }
}

/// The files below a folder, in order. Hidden ones are left out: `.terraform` has a file called
/// `terraform.tfstate` that is no state.
pub fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(visible)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            // A loop of links, or a link to nothing, hides no file.
            Err(error)
                if error.io_error().is_none_or(|it| it.kind() == io::ErrorKind::NotFound) => {}
            Err(error) => return Err(Error::at(folder.display(), error)),
        }
    }
    Ok(files)
}
