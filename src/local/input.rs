//! Reads the files that a command needs whole, such as a plan or the configuration.

use std::fs::File;
use std::io::{self, Read, stdin};
use std::path::Path;

use crate::ports::{Error, Result};
use crate::util::text::{UNMARKED_UTF16, is_unmarked_utf16, to_utf8};

/// The size that a kind of file must stay under, and the error for one that does not.
#[derive(Clone, Copy)]
pub struct Limit(u64, &'static str);

pub const PLAN: Limit = Limit(1 << 30, "a plan must be under 1 GiB");
pub const FACTS: Limit = Limit(1 << 30, "a file of source facts must be under 1 GiB");
pub const POLICY: Limit = Limit(256 << 20, "a policy or its data must be under 256 MiB");
pub const CODE: Limit = Limit(64 << 20, "a file of Terraform code must be under 64 MiB");
pub const CONFIG: Limit = Limit(16 << 20, "a configuration file must be under 16 MiB");

/// Reads a file as UTF-8. One that is over the limit is refused without being read.
pub fn read(path: &Path, limit: Limit) -> Result<Vec<u8>> {
    read_bytes(path, limit).map_err(|cause| Error::at(path.display(), cause))
}

/// The same as [`read`], with an error that does not name the file.
pub fn read_bytes(path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_within(&file, file.metadata()?.len(), limit)
}

/// Reads a plan from a file or, for `-`, from standard input. Returns its name, for messages, and
/// its content.
pub fn read_plan(path: &Path) -> Result<(String, Vec<u8>)> {
    if path != "-" {
        return Ok((path.display().to_string(), read(path, PLAN)?));
    }
    let name = "standard input";
    Ok((name.into(), read_within(stdin(), 0, PLAN).map_err(|cause| Error::at(name, cause))?))
}

/// `size` is 0 if it is not known, as for a pipe.
fn read_within(input: impl Read, size: u64, Limit(max, too_large): Limit) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size < max {
        bytes.try_reserve_exact(size as usize)?;
        input.take(max).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) >= max {
        Err(io::Error::other(too_large))
    } else if is_unmarked_utf16(&bytes) {
        Err(io::Error::other(UNMARKED_UTF16))
    } else {
        Ok(to_utf8(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_read_only_up_to_the_limit() {
        let limit = Limit(4, "too large");
        assert_eq!(read_within(&b"abc"[..], 0, limit).unwrap(), b"abc");
        assert_eq!(read_within(io::repeat(b'a'), 0, limit).unwrap_err().to_string(), "too large");
    }
}
