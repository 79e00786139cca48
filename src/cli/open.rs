//! Opens what the flags name: states, source, configuration and ledger.

use std::path::Path;

use tokio::sync::OnceCell;

use super::console::Console;
use crate::aws::{Aws, DynamoLedger, S3Store};
use crate::config::Config;
use crate::local::files::{Disk, FileStore};
use crate::local::memory::MemoryLedger;
use crate::local::sqlite::SqliteLedger;
use crate::responder::ports::{Error, Ledger, Result, Store};
use crate::responder::watcher::Watcher;
use crate::terraform::facts::Facts;
use crate::terraform::source;
use crate::{catalog, text};

/// Only a run that names something in AWS looks for credentials.
async fn aws() -> &'static Aws {
    static AWS: OnceCell<Aws> = OnceCell::const_new();
    AWS.get_or_init(Aws::from_environment).await
}

/// Reports each state that cannot be read, and fails if none can.
pub async fn states(
    locations: &[String],
    source: Option<Facts>,
    console: &mut Console,
) -> Result<Watcher> {
    let mut stores: Vec<Box<dyn Store>> = Vec::new();
    for location in locations {
        stores.push(if location.starts_with("s3://") {
            Box::new(S3Store::new(aws().await, location)?)
        } else {
            Box::new(FileStore(location.clone()))
        });
    }
    let mut watcher = Watcher::new(stores, source);
    let refreshed = watcher.refresh().await;
    watcher.errors.iter().for_each(|error| console.error(error));
    watcher.warnings.iter().for_each(|warning| console.warn(warning));
    refreshed.map(|()| watcher)
}

/// The facts of a folder of code, or those in a facts file.
pub fn source(path: &Path, console: &Console) -> Result<Facts> {
    let is_code =
        [".tf", ".tf.json", ".tofu"].iter().any(|it| path.to_string_lossy().ends_with(it));
    if path.is_file() && is_code {
        return Err(Error::at(path.display(), "give the folder that this file is in"));
    } else if path.is_file() {
        return Facts::parse(&read(path)?).map_err(|cause| Error::at(path.display(), cause));
    }
    let (facts, warnings) = source::read(&Disk, path, catalog::is_catalogued)
        .map_err(|it| Error::new(it.to_string()))?;
    warnings.iter().for_each(|warning| console.warn(warning));
    Ok(facts)
}

pub fn config(path: Option<&Path>) -> Result<Config> {
    let Some(path) = path else { return Ok(Config::default()) };
    Config::parse(&String::from_utf8_lossy(&read(path)?))
        .map_err(|cause| Error::at(path.display(), cause))
}

pub async fn ledger(location: Option<&str>) -> Result<Box<dyn Ledger>> {
    let Some(location) = location else { return Ok(Box::new(MemoryLedger::default())) };
    Ok(match location.strip_prefix("dynamodb://") {
        Some(table) => Box::new(DynamoLedger::new(aws().await, table)),
        None => Box::new(SqliteLedger::open(location.as_ref())?),
    })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map(text::to_utf8).map_err(|cause| Error::at(path.display(), cause))
}
