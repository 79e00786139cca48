//! The provider's schemas. Asking for them takes two seconds and 190 MB, so they are kept in a file.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prost::Message;
use tempfile::NamedTempFile;

use super::process::Process;
use super::{convert, protocol};
use crate::ports::{Error, Result};
use crate::refresh::Schema;
use crate::util::text::digest;
use crate::util::threads::locked;

/// The version of the file, which is the protocol's own message.
const FORMAT: &str = "1";

pub struct Schemas {
    pub provider: Schema,
    encoded: HashMap<String, Vec<u8>>,
    decoded: Mutex<HashMap<String, Arc<Schema>>>,
}

impl Schemas {
    /// Reads the schemas from the folder `cache`, or else asks the binary and leaves them there.
    pub async fn load(binary: &Path, cache: Option<&Path>, time_limit: Duration) -> Result<Self> {
        let about = std::fs::metadata(binary)
            .map(|file| format!("{:?}", (file.len(), file.modified().ok())));
        let name = digest([&binary.to_string_lossy(), about.unwrap_or_default().as_str()]);
        let file = cache.map(|folder| folder.join(format!("schema-{FORMAT}-{name}")));
        let cached = file
            .as_ref()
            .and_then(|file| protocol::Schemas::decode(&std::fs::read(file).ok()?[..]).ok());
        let schemas = match cached.filter(|schemas| !schemas.resources.is_empty()) {
            Some(schemas) => schemas,
            None => {
                // This process ends at once, which gives the memory back.
                let process = Process::start(binary, None, time_limit).await?;
                let schemas: protocol::Schemas =
                    process.call("GetSchema", protocol::Empty {}).await?;
                // Without the file, the next run is only slower.
                let _ = file.map(|file| save(&file, &schemas.encode_to_vec()));
                schemas
            }
        };
        if !schemas.resources.keys().any(|kind| kind.starts_with("aws_")) {
            return Err(Error::new("the provider is not the AWS provider"));
        }
        Ok(Self {
            provider: convert::schema(&schemas.provider)?,
            encoded: schemas.resources,
            decoded: Mutex::default(),
        })
    }

    pub fn of(&self, kind: &str) -> Result<Arc<Schema>> {
        let mut decoded = locked(&self.decoded);
        if let Some(schema) = decoded.get(kind) {
            return Ok(schema.clone());
        }
        let encoded = self.encoded.get(kind).ok_or_else(|| {
            Error::new("the provider is older than the state, and lacks this type")
        })?;
        Ok(decoded.entry(kind.into()).or_insert(convert::schema(encoded)?.into()).clone())
    }
}

/// Writes the file in one step, since another run may be reading it.
fn save(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut temporary = NamedTempFile::new_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.persist(file).map(drop).map_err(Into::into)
}
