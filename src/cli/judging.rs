//! What `replay`, `backfill` and `scan` share: gather events, judge them all at once, and print the findings.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rayon::prelude::*;

use super::console::{Console, Format};
use super::decode::{Decoded, DecodedRecord, Decoder};
use super::open;
use super::open::LedgerLocation;
use super::tally::{Tally, by_status};
use crate::drift::index::Index;
use crate::ledger::{Log, by_urgency};
use crate::model::{ResourceKey, Status};
use crate::ports::{Error, Ledger, Result};
use crate::responder::batch::Batch;
use crate::responder::intake::Outcome;
use crate::states::LoadedStates;
use crate::util::text::counted;
use crate::util::threads::locked;

const CONCURRENT_ENTRIES: usize = 16;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    state_args: open::StateArgs,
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
    settings: open::Settings,
    pub decoder: Decoder,
    pub loaded: LoadedStates,
    ledger: Box<dyn Ledger>,
    is_stored: bool,
    is_remote: bool,
    format: Format,
    batch: Batch,
    tally: Tally,
}

impl<'a> Judging<'a> {
    pub async fn open(flags: Flags, console: &'a mut Console) -> Result<Self> {
        let Flags { state_args, ledger, format, explain } = flags;
        let (settings, loaded) = state_args.open(console).await?;
        let is_stored = ledger.is_some();
        let is_remote = matches!(
            ledger.as_deref().map(LedgerLocation::parse),
            Some(LedgerLocation::DynamoDb { .. })
        );
        let ledger = open::ledger(ledger.as_deref()).await?;
        let decoder =
            Decoder { config: settings.config.clone().into(), since: Timestamp::MIN, explain };
        let (batch, tally) = (Batch::default(), Tally::new(explain));
        Ok(Self {
            console,
            settings,
            decoder,
            loaded,
            ledger,
            is_stored,
            is_remote,
            format,
            batch,
            tally,
        })
    }

    /// Takes in the events of a file or page, or of the part of one that follows so many lines.
    pub fn take(&mut self, name: &str, lines_before: usize, decoded: Decoded) {
        self.tally.count(decoded.counts);
        for DecodedRecord { line, fate, words } in decoded.kept {
            let place = || format!("{name}:{}", lines_before + line);
            let label = || match fate {
                Err(Outcome::Broken) => place(),
                _ => format!("{}: {words}", place()).trim_end_matches(": ").into(),
            };
            match &fate {
                Err(Outcome::Broken) => self.console.error(Error::at(place(), &words)),
                Err(it @ Outcome::Nameless) => self.console.warn(Error::at(label(), it.words().1)),
                _ => {}
            }
            self.tally.record(label, fate.as_ref().map(|it| it.call.id.as_str()).map_err(|it| *it));
            fate.map(|write| self.batch.add(write)).ok();
        }
        decoded.failure.inspect(|cause| self.console.error(Error::at(name, cause)));
    }

    /// Returns whether any finding is open.
    pub async fn conclude(mut self) -> Result<bool> {
        let mut earlier: BTreeSet<_> = self.ledger.keys(None).await?.into_iter().collect();
        let index = match earlier.is_empty() && !self.is_remote {
            true => self.loaded.index_around(self.batch.names()),
            false => self.loaded.index(),
        };
        let mut batch = std::mem::take(&mut self.batch);
        batch.reroute(&index);
        for object in batch.0.keys() {
            earlier.remove(&object.to_string());
        }

        let responder = self.settings.responder(&index, self.ledger.as_ref());
        let batch: Vec<_> =
            batch.0.into_iter().map(|(object, log)| (object, Mutex::new(log))).collect();
        let observe = async |(object, log): &(ResourceKey, Mutex<Log>)| {
            let log = std::mem::take(&mut *locked(log));
            responder.observe(object, log).await
        };
        let effects = each(&batch, self.is_remote, observe).await?;
        let earlier: Vec<_> = earlier.into_iter().collect();
        each(&earlier, self.is_remote, async |key| responder.review(key).await).await?;

        effects.into_iter().for_each(|effects| self.tally.judged(effects));
        self.tally.explain(self.console);
        let records = self.tally.summary();
        self.print(&records).await
    }

    /// As [`Self::conclude`], for objects that were read. The rest of the ledger is left as it is.
    pub async fn record_live_read(
        self,
        index: &Arc<Index>,
        read: Vec<(ResourceKey, Log)>,
    ) -> Result<bool> {
        let responder = self.settings.responder(index, self.ledger.as_ref());
        let objects = counted(read.len(), "live object");
        for (object, live_values) in read {
            responder.record_live_read(&object, live_values).await?;
        }
        self.print(&objects).await
    }

    async fn print(self, judged: &str) -> Result<bool> {
        let load = async |key: &String| self.ledger.findings(key).await;
        let findings = each(&self.ledger.keys(None).await?, self.is_remote, load).await?;
        let findings = by_urgency(findings.iter().flatten(), |finding| finding);
        self.console.findings(&findings, self.format);
        let states = counted(self.loaded.parsed_states.len(), "state");
        let summary = format!("{judged} against {states}: {}", by_status(&findings));
        self.console.summary(&summary, self.format);
        // The process is about to end, which frees all this much sooner.
        if !self.is_stored {
            std::mem::forget(self.ledger);
        }
        std::mem::forget(self.loaded);
        Ok(findings.iter().any(|finding| finding.status == Status::Open))
    }
}

/// A table keeps its callers waiting, and a ledger here keeps them busy.
async fn each<T: Sync, U: Send>(
    items: &[T],
    is_remote: bool,
    work: impl AsyncFn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    if is_remote {
        return stream::iter(items.iter().map(|it| work(it)))
            .buffered(CONCURRENT_ENTRIES)
            .try_collect()
            .await;
    }
    let at_once = |item: &T| {
        work(item).now_or_never().unwrap_or_else(|| Err(Error::new("the ledger stalled")))
    };
    let results: Vec<_> = items.par_iter().map(at_once).collect();
    results.into_iter().collect()
}
