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
use crate::doctor::rules::unmatchable_patterns;
use crate::drift::index::Index;
use crate::local::files::{Disk, FileBackend};
use crate::local::input;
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

const DEFAULT_CONFIG: &str = "driftwire.toml";

// The flags that say which states, code and configuration to read.
#[derive(clap::Args)]
pub struct StateArgs {
    /// A state file, a directory or an s3:// prefix. Can be repeated
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// A root module's directory, or a file written by `driftwire facts`
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The configuration file [default: driftwire.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl StateArgs {
    /// Whether `--state` or `--source` was given.
    pub fn is_given(&self) -> bool {
        !self.state.is_empty() || self.source.is_some()
    }

    /// Reads the configuration, the code and the states.
    pub async fn open(&self, console: &mut Console) -> Result<(Settings, LoadedStates)> {
        let settings = settings(self.config.as_deref(), console)?;
        // Broken code does not stop the run. The same drift is found without the code, and only
        // the plan verdicts are less certain.
        let facts = (self.source.as_ref())
            .and_then(|path| source(path, console).map_err(|error| console.error(error)).ok());
        let loaded = states(&self.state, facts, &settings.config, console).await?;
        Ok((settings, loaded))
    }
}

/// Reads the states that `--state` names, or else the configured ones. Reports each state that
/// cannot be read, and fails if none can.
pub async fn states(
    state_flags: &[String],
    source: Option<SourceFacts>,
    config: &Config,
    console: &mut Console,
) -> Result<LoadedStates> {
    let backends = backends(state_flags, config).await?;
    let sources = ConfiguredSources { config: config.clone(), cache: Mutex::default() };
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

/// Opens a backend for each `--state`, or else for each of `states` in the configuration.
pub async fn backends(
    state_flags: &[String],
    config: &Config,
) -> Result<Vec<Box<dyn StateBackend>>> {
    let locations = if state_flags.is_empty() { &config.states } else { state_flags };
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

/// Reads the code that the configuration's `[[source]]` tables name for each state.
struct ConfiguredSources {
    config: Config,
    /// The facts of each directory. Workspaces share a directory, so it is read only once.
    cache: Mutex<BTreeMap<String, Result<Arc<SourceFacts>>>>,
}

impl Sources for ConfiguredSources {
    fn facts_for(&self, state: &str) -> Option<Result<Arc<SourceFacts>>> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = cache.entry(self.config.source_for(state)?);
        let facts =
            slot.or_insert_with_key(|dir| source(dir.as_ref(), &Console::default()).map(Arc::new));
        Some(facts.clone().map_err(|cause| Error::at(format!("the source of {state}"), cause)))
    }
}

/// Reads source facts from a root module's directory, or from a file written by `driftwire facts`.
pub fn source(path: &Path, console: &Console) -> Result<SourceFacts> {
    let is_code = [".tf", ".tf.json", ".tofu"]
        .iter()
        .any(|extension| path.to_string_lossy().ends_with(extension));
    if path.is_file() && is_code {
        return Err(Error::at(path.display(), "give the folder that this file is in"));
    } else if path.is_file() {
        return SourceFacts::parse(&input::read(path, input::FACTS)?)
            .map_err(|cause| Error::at(path.display(), cause));
    }
    let (facts, warnings) = source::read(&Disk, path, catalog::is_catalogued)
        .map_err(|cause| Error::new(cause.to_string()))?;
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
    /// Makes a responder with these settings that judges events as of the current time.
    pub fn responder<'a>(
        &'a self,
        states: &'a Arc<Index>,
        ledger: &'a dyn Ledger,
    ) -> Responder<'a> {
        Responder::new(&self.config, states, ledger, Timestamp::now())
            .with_policies(self.policies.as_ref())
    }
}

/// Reads the file that `--config` names, or else `./driftwire.toml` if it exists.
pub fn settings(flag: Option<&Path>, console: &Console) -> Result<Settings> {
    let Some(path) = flag.or(Some(Path::new(DEFAULT_CONFIG)).filter(|path| path.exists())) else {
        return Ok(Settings::default());
    };
    let mut config = Config::parse(&String::from_utf8_lossy(&input::read(path, input::CONFIG)?))
        .map_err(|cause| Error::at(path.display(), cause))?;
    let expired = config.expire(Timestamp::now());
    for warning in [expired, unmatchable_patterns(&config), config.escaped_paths()].concat() {
        console.warn(Error::at(path.display(), warning));
    }
    config.rebase(path.parent().unwrap_or(path));
    let policies =
        config.finding_policies.as_ref().map(|dir| finding_policies(dir, console)).transpose()?;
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

    /// Returns the table name in `dynamodb://TABLE`. Any other location is an error.
    pub fn table(text: &'a str) -> Result<&'a str> {
        match Self::parse(text) {
            Self::DynamoDb { table } => Ok(table),
            Self::Sqlite(_) => Err(Error::at(text, "write dynamodb://TABLE")),
        }
    }
}

/// Opens a ledger for writing, and creates a missing SQLite file. With no location, the ledger is
/// in memory.
pub async fn ledger(location: Option<&str>) -> Result<Box<dyn Ledger>> {
    Ok(match location.map(LedgerLocation::parse) {
        Some(LedgerLocation::DynamoDb { table }) => {
            Box::new(Table::new(&aws_for(table).await, table))
        }
        Some(LedgerLocation::Sqlite(path)) => Box::new(SqliteLedger::open(path)?),
        None => Box::new(MemoryLedger::default()),
    })
}

/// Opens a ledger but never creates one, so that a mistyped path is an error, not an empty ledger.
pub async fn existing_ledger(location: &str) -> Result<Box<dyn Ledger>> {
    if matches!(LedgerLocation::parse(location), LedgerLocation::Sqlite(path) if !path.exists()) {
        return Err(Error::at(location, "no such ledger; `driftwire replay --ledger` makes one"));
    }
    ledger(Some(location)).await
}

/// Opens a ledger that exists, for a command that only reads it.
pub async fn ledger_to_read(location: &str) -> Result<Box<dyn Ledger>> {
    match LedgerLocation::parse(location) {
        LedgerLocation::Sqlite(path) if path.exists() => {
            Ok(Box::new(SqliteLedger::open_read_only(path)?))
        }
        _ => existing_ledger(location).await,
    }
}

/// The AWS configuration for a deployment's table, in the region of its ARN if it has one.
pub async fn aws_for(table: &str) -> Aws {
    Aws::shared().await.in_region_of(table)
}

/// Loads the description of a deployment, which the Terraform module writes to its table.
pub async fn deployment(ledger: &str) -> Result<Deployment> {
    let table = LedgerLocation::table(ledger)?;
    let deployment = Deployment::load(&Table::new(&aws_for(table).await, table)).await?;
    deployment.ok_or_else(|| {
        Error::at(ledger, "the table does not describe a deployment; apply the module")
    })
}
