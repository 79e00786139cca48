//! Fetches the provider from S3 into the reader's ephemeral storage. It is too large for a zip.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::write::GzDecoder;
use ring::digest::{Context, SHA256};
use tempfile::NamedTempFile;

use crate::aws::{Aws, S3Backend};
use crate::ports::{Error, Result};

/// Downloads and unpacks the gzipped binary at `url`, and returns its path in `folder`. It gets
/// that path only if its SHA-256 checksum is `sha256`, so nothing else is ever run.
pub async fn stage(aws: &Aws, url: &str, sha256: &str, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("terraform-provider-aws_{sha256}"));
    if path.exists() {
        return Ok(path);
    }
    let failed = |cause: io::Error| Error::at(path.display(), cause);
    let file = NamedTempFile::new_in(folder).map_err(failed)?;
    let mut unpacker = GzDecoder::new(Checksummed {
        output: BufWriter::with_capacity(1 << 20, file),
        checksum: Context::new(&SHA256),
    });
    S3Backend::open(aws, url, &[]).await?.stream(|piece| unpacker.write_all(piece)).await?;
    let Checksummed { output, checksum } =
        unpacker.finish().map_err(|cause| Error::at(url, cause))?;
    let actual: String =
        checksum.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    if actual != sha256 {
        return Err(Error::at(
            url,
            format!("its checksum is {actual}, and the pinned one is {sha256}"),
        ));
    }
    let file = output.into_inner().map_err(|error| failed(error.into_error()))?;
    file.as_file().set_permissions(Permissions::from_mode(0o500)).map_err(failed)?;
    file.persist(&path).map_err(|error| failed(error.error))?;
    Ok(path)
}

struct Checksummed<W> {
    output: W,
    checksum: Context,
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.checksum.update(bytes);
        self.output.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
