//! The one use case: put observations in the ledger, judge them, and tell the sinks.
//!
//! A [`Responder`] does that for one object at a time. The CLI drives it over states that the
//! [`loaded`] reads whole, and the [`service`] over the index that is [`stored`] on a shelf.

pub mod auto_undo;
pub mod history;
pub mod intake;
pub mod live;
mod outbox;
pub mod service;
pub mod undo;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use self::intake::Batch;
use crate::alerts::RoutedSink;
use crate::config::Config;
use crate::drift::index::Index;
use crate::drift::judge::{Context, Effect, Effects, RateFinding, judge};
use crate::drift::live_read;
use crate::ledger::{LedgerEntry, Log};
use crate::model::{Op, ResourceKey};
use crate::ports::{Cloud, Error, Ledger, Result, States};
use crate::ports::{MAX_CONFLICTS, amend};
use crate::util::threads::locked;

/// How far a chain of aliases is followed. Only forged records can make one a circle.
const MAX_HOPS: usize = 32;

/// The responder at one moment: one invocation, or one replay.
pub struct Responder<'a> {
    config: &'a Config,
    policies: Option<&'a dyn RateFinding>,
    states: &'a dyn States,
    ledger: &'a dyn Ledger,
    sinks: &'a [RoutedSink],
    /// Where to settle what the calls leave in doubt.
    cloud: Option<&'a dyn Cloud>,
    now: Timestamp,
    /// False in a replay, where every settle time has passed and nothing is sent.
    is_live: bool,
    /// The dossiers whose outboxes this responder has leased, as it saved them.
    leased: Mutex<BTreeMap<String, (LedgerEntry, u64)>>,
    /// The calls that the ledger did not have before.
    fresh: Mutex<BTreeSet<String>>,
}

impl<'a> Responder<'a> {
    pub fn new(
        config: &'a Config,
        states: &'a dyn States,
        ledger: &'a dyn Ledger,
        now: Timestamp,
    ) -> Self {
        let (leased, fresh) = Default::default();
        Self {
            config,
            policies: None,
            states,
            ledger,
            sinks: &[],
            cloud: None,
            now,
            is_live: false,
            leased,
            fresh,
        }
    }

    /// A responder that waits for states, and puts its alerts in outboxes for a courier.
    pub fn live(self, sinks: &'a [RoutedSink]) -> Self {
        Self { is_live: true, sinks, ..self }
    }

    pub fn with_policies(self, policies: Option<&'a impl RateFinding>) -> Self {
        Self { policies: policies.map(|policies| policies as _), ..self }
    }

    pub fn with_live_reads(self, cloud: Option<&'a dyn Cloud>) -> Self {
        Self { cloud, ..self }
    }

    /// Adds observations to an object's dossier and judges it. Once this succeeds they are safe in
    /// the ledger, with any alerts that they raise.
    pub async fn observe(&self, object: &ResourceKey, observations: Log) -> Result<Effects> {
        self.observe_within(MAX_HOPS, object, observations).await
    }

    async fn observe_within(
        &self,
        hops: usize,
        object: &ResourceKey,
        observations: Log,
    ) -> Result<Effects> {
        let mut spare = None;
        for _ in 0..MAX_CONFLICTS {
            let stored = self.ledger.load(&object.to_string()).await?;
            let (before, revision) =
                stored.unwrap_or_else(|| (LedgerEntry::new(object.clone()), 0));
            if let Some(effects) =
                self.advance(hops, &before, revision, &observations, &mut spare).await?
            {
                return Ok(effects);
            }
        }
        Err(Error::at(object, "the ledger entry keeps changing under this write"))
    }

    /// As [`Self::observe`], for what was seen to be so and not seen to be done. Returns whether
    /// any of it was news.
    pub async fn record_live_read(&self, object: &ResourceKey, live_values: Log) -> Result<bool> {
        let stored = self.ledger.load(&object.to_string()).await?;
        let entry = stored.map_or_else(|| LedgerEntry::new(object.clone()), |it| it.0);
        let mut probe = entry.clone();
        probe.log.merge(&live_values);
        let Some(index) = self.states.index_for(&probe).await? else { return Ok(false) };
        let context = Context {
            index: &index,
            config: self.config,
            policies: self.policies,
            now: self.live_now(),
        };
        let (news, identities) = live_read::news(entry, &live_values, &context);
        if identities.is_empty() && news.is_empty() {
            return Ok(false);
        } else if !identities.is_empty() {
            amend(self.ledger, &object.to_string(), |it| it.learn(&identities)).await?;
        }
        self.observe(object, news).await.map(|_| true)
    }

    /// Judges a dossier again, for the time that has passed and the states that have changed.
    pub async fn review(&self, key: &str) -> Result<()> {
        if let Some((before, revision)) = self.ledger.load(key).await?
            && self
                .advance(MAX_HOPS, &before, revision, &Log::default(), &mut None)
                .await?
                .is_none()
        {
            self.observe(&before.object, Log::default()).await?;
        }
        Ok(())
    }

    /// The present time, unless this is a replay.
    fn live_now(&self) -> Option<Timestamp> {
        self.is_live.then_some(self.now)
    }

    pub fn is_fresh(&self, call: &str) -> bool {
        locked(&self.fresh).contains(call)
    }

    /// Returns nothing if someone else wrote the dossier first, or its state has moved on. A try
    /// that loses a race leaves its index in `spare`: looking it up again would lose the next too.
    async fn advance(
        &self,
        hops: usize,
        before: &LedgerEntry,
        revision: u64,
        observations: &Log,
        spare: &mut Option<(String, Arc<Index>)>,
    ) -> Result<Option<Effects>> {
        let mut entry = before.clone();
        entry.log.merge(observations);
        let index_cache_key = self.live_now().map(|_| entry.index_cache_key());
        let index = match spare.take().filter(|it| Some(&it.0) == index_cache_key.as_ref()) {
            Some((_, index)) => Some(index),
            None => self.states.index_for(&entry).await?,
        };
        let effects = match &index {
            Some(index) => {
                let effects = self.judge(hops, &mut entry, index).await?;
                for state in self.post(&mut entry, index) {
                    if self.states.has_changed(&state).await {
                        return Ok(None);
                    }
                }
                effects
            }
            None => {
                entry.due = self.live_now();
                calls(&entry).map(|id| (id.clone(), (Effect::Waiting, Vec::new()))).collect()
            }
        };
        let is_leased = self.lease(&mut entry);
        // All that it was given belonged elsewhere.
        let is_void = revision == 0 && entry.log.is_empty();
        if entry == *before || is_void {
            return Ok(Some(effects));
        } else if !self.ledger.save(&entry, revision).await? {
            *spare = index_cache_key.zip(index);
            return Ok(None);
        }
        if self.is_live {
            let known: BTreeSet<_> = calls(before).collect();
            locked(&self.fresh).extend(calls(&entry).filter(|id| !known.contains(id)).cloned());
        }
        if is_leased {
            locked(&self.leased).insert(entry.object.to_string(), (entry, revision + 1));
        }
        Ok(Some(effects))
    }

    async fn judge(&self, hops: usize, entry: &mut LedgerEntry, index: &Index) -> Result<Effects> {
        let mut moved = Vec::new();
        if hops > 0 {
            for (object, observations) in move_to_owner(entry, index).0 {
                moved.push(Box::pin(self.observe_within(hops - 1, &object, observations)).await?);
            }
        }
        let context =
            Context { index, config: self.config, policies: self.policies, now: self.live_now() };
        let mut effects = judge(entry, &context);
        if let Some((cloud, now)) = self.cloud.zip(self.live_now())
            && entry.needs_live_read()
            && live::can_scan(&entry.object.name)
        {
            // The finding stands with its doubts if the cloud cannot be read.
            match live::read_live(cloud, &entry.object).await {
                Ok(ops) => effects = live_read::settle(entry, &ops, now, &context),
                Err(error) => tracing::warn!(%error, "live read failed"),
            }
        }
        entry.apply_journals(self.now);
        effects.extend(moved.into_iter().flatten());
        Ok(effects)
    }
}

/// Takes out what belongs in other dossiers. An event is filed under the name that it used, and a
/// state or another call may show that to be a group's name, or a subnet's association.
fn move_to_owner(entry: &mut LedgerEntry, index: &Index) -> Batch {
    let mut batch = Batch::default();
    // With a state missing, the index could point somewhere else just for now.
    if index.incomplete && entry.findings().next().is_some() {
        return batch;
    }
    let target = entry.log.alias().map(|name| entry.object.sibling(name.clone()));
    if target.is_none() && !intake::is_misfiled(&entry.object, &entry.log, index) {
        return batch;
    }
    for mut observation in entry.log.drain() {
        let change = &mut observation.change;
        let home = match &target {
            Some(target) if !matches!(change.op, Op::Alias { .. }) => {
                change.subject = target.name.clone();
                target
            }
            _ => &entry.object,
        };
        batch.route(home, observation, index);
    }
    entry.log = batch.0.remove(&entry.object).unwrap_or_default();
    batch
}

fn calls(entry: &LedgerEntry) -> impl Iterator<Item = &String> {
    entry.log.observations().map(|observation| &observation.call.id)
}
