//! Opens what the flags name: states, source, configuration and ledger.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;

use super::console::Console;
use super::policy::finding_policies;
use crate::aws::{Aws, S3Backend, StateKeys, Table};
use crate::catalog;
use crate::config::Config;
use crate::drift::index::Index;
use crate::local::files::{Disk, FileBackend};
use crate::local::memory::MemoryLedger;
use crate::local::sqlite::SqliteLedger;
use crate::model::StateLocation;
use crate::policy::FindingPolicies;
use crate::ports::{Deployment, Error, Ledger, Result, Sources, StateBackend};
use crate::responder::Responder;
use crate::states::Loader;
use crate::states::{LoadedStates, MAX_STATE_BYTES, Reader};
use crate::terraform::facts::SourceFacts;
use crate::terraform::source;
use crate::util::text;

const DEFAULT_CONFIG: &str = "driftwire.toml";

#[derive(clap::Args)]
pub struct StateArgs {
    /// A state file, a folder of them, or an s3:// prefix. Can be repeated
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// The root module's folder, or a file from `driftwire facts`, for a sure plan verdict
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The configuration [default: driftwire.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl StateArgs {
    pub fn is_named(&self) -> bool {
        !self.state.is_empty() || self.source.is_some()
    }

    pub async fn open(&self, console: &mut Console) -> Result<(Settings, LoadedStates)> {
        let settings = settings(self.config.as_deref(), console)?;
        // Without the code the same drift is found, so broken code does not stop the run.
        let facts = (self.source.as_ref())
            .and_then(|path| source(path, console).map_err(|it| console.error(it)).ok());
        let loaded = states(&self.state, facts, &settings.config, console).await?;
        Ok((settings, loaded))
    }
}

/// The states that the flags name, or else the configuration. Reports each that cannot be read, and
/// fails if none can.
pub async fn states(
    flags: &[String],
    source: Option<SourceFacts>,
    config: &Config,
    console: &mut Console,
) -> Result<LoadedStates> {
    let backends = backends(flags, config).await?;
    let sources = Configured { config: config.clone(), read: Mutex::default() };
    let loader = Loader {
        reader: Reader { keys: Box::new(StateKeys(None)), max_bytes: MAX_STATE_BYTES },
        source: source.map(Arc::new),
        sources: Box::new(sources),
    };
    let loaded = LoadedStates::read(backends, &loader).await;
    loaded.errors.iter().for_each(|error| console.error(error));
    loaded.warnings.iter().for_each(|warning| console.warn(warning));
    if loaded.parsed_states.is_empty() {
        return Err(Error::new("no Terraform state could be read, so nothing was judged"));
    }
    Ok(loaded)
}

pub async fn backends(flags: &[String], config: &Config) -> Result<Vec<Box<dyn StateBackend>>> {
    let locations = if flags.is_empty() { &config.states } else { flags };
    if locations.is_empty() {
        return Err(Error::new(format!(
            "no states: give --state, or `states` in {DEFAULT_CONFIG}"
        )));
    }
    let mut backends: Vec<Box<dyn StateBackend>> = Vec::new();
    for location in locations {
        backends.push(match StateLocation::parse(location) {
            StateLocation::S3 { .. } => {
                Box::new(S3Backend::open(Aws::shared().await, location, &config.bucket).await?)
            }
            StateLocation::File(path) => Box::new(FileBackend(path.into())),
        });
    }
    Ok(backends)
}

/// The code that the configuration names for each state. Workspaces share a folder, read once.
struct Configured {
    config: Config,
    read: Mutex<BTreeMap<String, Result<Arc<SourceFacts>>>>,
}

impl Sources for Configured {
    fn facts_for(&self, state: &str) -> Option<Result<Arc<SourceFacts>>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let facts = read.entry(self.config.source_for(state)?);
        let facts =
            facts.or_insert_with_key(|dir| source(dir.as_ref(), &Console::default()).map(Arc::new));
        Some(facts.clone().map_err(|cause| Error::at(format!("the source of {state}"), cause)))
    }
}

/// The facts of a folder of code, or those in a facts file.
pub fn source(path: &Path, console: &Console) -> Result<SourceFacts> {
    let is_code =
        [".tf", ".tf.json", ".tofu"].iter().any(|it| path.to_string_lossy().ends_with(it));
    if path.is_file() && is_code {
        return Err(Error::at(path.display(), "give the folder that this file is in"));
    } else if path.is_file() {
        return SourceFacts::parse(&read(path)?).map_err(|cause| Error::at(path.display(), cause));
    }
    let (facts, warnings) = source::read(&Disk, path, catalog::is_catalogued)
        .map_err(|it| Error::new(it.to_string()))?;
    warnings.iter().for_each(|warning| console.warn(warning));
    Ok(facts)
}

/// `driftwire.toml`, and the finding policies that it names.
#[derive(Default)]
pub struct Settings {
    pub config: Config,
    policies: Option<FindingPolicies>,
}

impl Settings {
    pub fn responder<'a>(
        &'a self,
        states: &'a Arc<Index>,
        ledger: &'a dyn Ledger,
    ) -> Responder<'a> {
        Responder::new(&self.config, states, ledger, Timestamp::now())
            .with_policies(self.policies.as_ref())
    }
}

/// Reads the file that the flag names, or else the one in the working folder if there is one.
pub fn settings(flag: Option<&Path>, console: &Console) -> Result<Settings> {
    let Some(path) = flag.or(Some(Path::new(DEFAULT_CONFIG)).filter(|path| path.exists())) else {
        return Ok(Settings::default());
    };
    let mut config = Config::parse(&String::from_utf8_lossy(&read(path)?))
        .map_err(|cause| Error::at(path.display(), cause))?;
    config.rebase(path.parent().unwrap_or(path));
    for warning in config.expire(Timestamp::now()) {
        console.warn(Error::at(path.display(), warning));
    }
    let policies =
        config.finding_policies.as_ref().map(|it| finding_policies(it, console)).transpose()?;
    Ok(Settings { config, policies })
}

/// What `--ledger` names.
pub enum LedgerLocation<'a> {
    DynamoDb { table: &'a str },
    Sqlite(&'a Path),
}

impl<'a> LedgerLocation<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.strip_prefix("dynamodb://") {
            Some(table) => Self::DynamoDb { table },
            None => Self::Sqlite(Path::new(text)),
        }
    }

    /// The table of a deployment. A SQLite file is an error.
    pub fn table(text: &'a str) -> Result<&'a str> {
        match Self::parse(text) {
            Self::DynamoDb { table } => Ok(table),
            Self::Sqlite(_) => Err(Error::at(text, "write dynamodb://TABLE")),
        }
    }
}

/// Opens a ledger, and makes a SQLite file that is not there yet. With none named, it is in memory.
pub async fn ledger(location: Option<&str>) -> Result<Box<dyn Ledger>> {
    Ok(match location.map(LedgerLocation::parse) {
        Some(LedgerLocation::DynamoDb { table }) => {
            Box::new(Table::new(Aws::shared().await, table))
        }
        Some(LedgerLocation::Sqlite(path)) => Box::new(SqliteLedger::open(path)?),
        None => Box::new(MemoryLedger::default()),
    })
}

/// For a command that only reads one, a mistyped path must not look like an empty ledger.
pub async fn existing_ledger(location: &str) -> Result<Box<dyn Ledger>> {
    if matches!(LedgerLocation::parse(location), LedgerLocation::Sqlite(path) if !path.exists()) {
        return Err(Error::at(location, "no such ledger; `driftwire replay --ledger` makes one"));
    }
    ledger(Some(location)).await
}

/// What the module has written in a deployment's table.
pub async fn deployment(ledger: &str) -> Result<Deployment> {
    let table = LedgerLocation::table(ledger)?;
    let deployment = Deployment::load(&Table::new(Aws::shared().await, table)).await?;
    deployment.ok_or_else(|| {
        Error::at(ledger, "the table does not describe a deployment; apply the module")
    })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map(text::to_utf8).map_err(|cause| Error::at(path.display(), cause))
}
