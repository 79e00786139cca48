//! The one use case: put observations in the ledger, judge them, and tell the sinks.

pub mod intake;
mod outbox;
pub mod ports;
pub mod watcher;

use std::collections::BTreeMap;
use std::sync::Mutex;

use self::intake::Batch;
use self::ports::{Error, Ledger, Result, Sink};
use crate::drift::dossier::Dossier;
use crate::drift::judge::{Context, Effects, judge};
use crate::drift::log::Log;
use crate::drift::object::Object;

/// A write is tried again only when another got in first, so this many in a row is a fault.
const MAX_CONFLICTS: usize = 20;

/// The responder at one moment: one invocation, or one replay.
pub struct Responder<'a> {
    context: Context<'a>,
    ledger: &'a dyn Ledger,
    sinks: &'a [Box<dyn Sink>],
    /// The last error of each sink that has failed, and whether it is down altogether.
    failures: Mutex<BTreeMap<&'static str, (String, bool)>>,
}

impl<'a> Responder<'a> {
    pub fn new(context: Context<'a>, ledger: &'a dyn Ledger, sinks: &'a [Box<dyn Sink>]) -> Self {
        Self { context, ledger, sinks, failures: Mutex::default() }
    }

    /// Adds observations to an object's dossier and judges it. Once this succeeds they are safe in
    /// the ledger, with any alerts that a sink has yet to take.
    pub async fn observe(&self, object: &Object, observations: Log) -> Result<Effects> {
        for _ in 0..MAX_CONFLICTS {
            let stored = self.ledger.load(&object.to_string()).await?;
            let (before, revision) = stored.unwrap_or_else(|| (Dossier::new(object.clone()), 0));
            if let Some(effects) = self.advance(&before, revision, observations.clone()).await? {
                return Ok(effects);
            }
        }
        Err(Error::at(object, "the ledger entry keeps changing under this write"))
    }

    /// Judges a dossier again, for the time that has passed and the states that have changed.
    pub async fn review(&self, key: &str) -> Result<()> {
        if let Some((before, revision)) = self.ledger.load(key).await?
            && self.advance(&before, revision, Log::default()).await?.is_none()
        {
            self.observe(&before.object, Log::default()).await?;
        }
        Ok(())
    }

    /// Returns nothing if someone else wrote the dossier first.
    async fn advance(
        &self,
        before: &Dossier,
        revision: u64,
        mut observations: Log,
    ) -> Result<Option<Effects>> {
        let mut dossier = before.clone();
        self.rehome(&mut dossier).await?;
        dossier.log.extend(observations.drain());
        let effects = judge(&mut dossier, &self.context);
        let sending = self.post(&mut dossier);
        if dossier != *before && !self.ledger.save(&dossier, revision).await? {
            return Ok(None);
        }
        if sending {
            self.deliver(dossier, revision + 1).await?;
        }
        Ok(Some(effects))
    }

    /// An event that came before its state was filed under the name that it used. The state may
    /// show that to be a group's name, or an instance's volume.
    async fn rehome(&self, dossier: &mut Dossier) -> Result<()> {
        let index = self.context.index;
        // With a state missing, the index could point somewhere else just for now.
        if index.incomplete && dossier.findings().next().is_some() {
            return Ok(());
        }
        let mut batch = Batch::default();
        for observation in dossier.log.drain() {
            batch.route(&dossier.object, observation, index);
        }
        dossier.log = batch.0.remove(&dossier.object).unwrap_or_default();
        for (object, observations) in batch.0 {
            Box::pin(self.observe(&object, observations)).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
