//! What `replay`, `backfill` and `scan` share: gather events, judge them all at once, and print the findings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::console::{Console, Format};
use super::open;
use super::tally::{Tally, by_status};
use crate::config::Config;
use crate::drift::case::cases;
use crate::drift::finding::Status;
use crate::drift::index::Index;
use crate::drift::log::Log;
use crate::drift::object::Object;
use crate::event::{self, Entry};
use crate::responder::Responder;
use crate::responder::intake::{Batch, Outcome, Write};
use crate::responder::ledger::dossiers;
use crate::responder::ports::{Error, Ledger, Result};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Flags {
    /// A state file, a folder of them, or an s3:// prefix. Can be repeated
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// The root module's folder, or a file from `driftwire facts`, for a sure plan verdict
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The configuration [default: driftwire.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep findings from run to run, in a SQLite file or dynamodb://TABLE
    #[arg(long)]
    pub ledger: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Tell on standard error what became of each record, and why
    #[arg(long)]
    explain: bool,
}

pub struct Judging<'a> {
    pub console: &'a mut Console,
    /// Earlier records are passed over uncounted.
    pub since: Timestamp,
    config: Config,
    pub index: Arc<Index>,
    ledger: Box<dyn Ledger>,
    format: Format,
    batch: Batch,
    tally: Tally,
}

impl<'a> Judging<'a> {
    pub async fn open(flags: Flags, console: &'a mut Console) -> Result<Self> {
        let Flags { state, source, config, ledger, format, explain } = flags;
        let config = open::config(config.as_deref(), console)?;
        // Without the code the same drift is found, so broken code does not stop the run.
        let source = source
            .and_then(|path| open::source(&path, console).map_err(|it| console.error(it)).ok());
        let index = open::states(&state, source, &config, console).await?.index;
        let ledger = open::ledger(ledger.as_deref()).await?;
        let (since, batch, tally) = (Timestamp::MIN, Batch::default(), Tally::new(explain));
        Ok(Self { console, since, config, index, ledger, format, batch, tally })
    }

    /// Takes in the events of one file or page, and returns the time of the oldest.
    pub fn take(&mut self, name: &str, bytes: &[u8]) -> Option<Timestamp> {
        let mut oldest = None;
        event::read(bytes, &mut |line, entry| {
            let place = || format!("{name}:{line}");
            match entry {
                Entry::Foreign => self.tally.record(place, Err(Outcome::Foreign)),
                Entry::Broken(cause) => {
                    self.console.error(Error::at(place(), cause));
                    self.tally.record(place, Err(Outcome::Broken));
                }
                Entry::Record(record) if record.time < self.since => {}
                Entry::Record(record) => {
                    oldest = Some(record.time.min(oldest.unwrap_or(Timestamp::MAX)));
                    let label = || format!("{}: {}", place(), record.name);
                    let fate = Write::of(&record, &self.config)
                        .map(|write| self.batch.add(write, &self.index));
                    if fate == Err(Outcome::Nameless) {
                        self.console.warn(format!("{}: {}", label(), Outcome::Nameless.words().1));
                    }
                    self.tally.record(label, fate.map(|_| record.id.as_ref()));
                }
            }
        });
        oldest
    }

    /// Returns whether any finding is open.
    pub async fn conclude(mut self) -> Result<bool> {
        let responder = Responder::new(&self.config, &self.index, self.ledger.as_ref());
        let mut earlier: BTreeSet<_> = self.ledger.keys(None).await?.into_iter().collect();
        for (object, observations) in std::mem::take(&mut self.batch.0) {
            earlier.remove(&object.to_string());
            self.tally.judged(responder.observe(&object, observations).await?);
        }
        for key in earlier {
            responder.review(&key).await?;
        }
        self.tally.explain(self.console);
        let records = self.tally.summary();
        self.print(&records).await
    }

    /// As [`Self::conclude`], for objects that were read. The rest of the ledger is left as it is.
    pub async fn witness(self, read: Vec<(Object, Log)>) -> Result<bool> {
        let responder = Responder::new(&self.config, &self.index, self.ledger.as_ref());
        let objects = counted(read.len(), "live object");
        for (object, sightings) in read {
            responder.witness(&object, sightings).await?;
        }
        self.print(&objects).await
    }

    async fn print(self, judged: &str) -> Result<bool> {
        let dossiers = dossiers(self.ledger.as_ref()).await?;
        let findings: Vec<_> = cases(&dossiers).iter().map(|case| case.finding).collect();
        findings.iter().for_each(|finding| self.console.finding(finding, self.format));
        let states = counted(self.index.states().len(), "state");
        let summary = format!("{judged} against {states}: {}", by_status(&findings));
        self.console.summary(&summary, self.format);
        Ok(findings.iter().any(|finding| finding.status == Status::Open))
    }
}
