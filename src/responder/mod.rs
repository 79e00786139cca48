//! The one use case: put observations in the ledger, judge them, and tell the sinks.
//!
//! A [`Responder`] does that for one object at a time. The CLI drives it over states that the
//! [`watcher`] reads whole, and the [`service`] over the index that is [`stored`] on a shelf.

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
use crate::alerts::Outlet;
use crate::config::Config;
use crate::drift::index::Index;
use crate::drift::judge::{Context, Effect, Effects, RateFinding, judge};
use crate::drift::live_read;
use crate::ledger::{Dossier, Log};
use crate::model::{Object, Op};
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
    outlets: &'a [Outlet],
    /// Where to settle what the calls leave in doubt.
    cloud: Option<&'a dyn Cloud>,
    now: Timestamp,
    /// False in a replay, where every settle time has passed and nothing is sent.
    is_live: bool,
    /// The dossiers whose outboxes this responder has leased, as it saved them.
    leased: Mutex<BTreeMap<String, (Dossier, u64)>>,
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
            outlets: &[],
            cloud: None,
            now,
            is_live: false,
            leased,
            fresh,
        }
    }

    /// A responder that waits for states, and puts its alerts in outboxes for a courier.
    pub fn live(self, outlets: &'a [Outlet]) -> Self {
        Self { is_live: true, outlets, ..self }
    }

    pub fn with_policies(self, policies: Option<&'a impl RateFinding>) -> Self {
        Self { policies: policies.map(|policies| policies as _), ..self }
    }

    pub fn reading(self, cloud: Option<&'a dyn Cloud>) -> Self {
        Self { cloud, ..self }
    }

    /// Adds observations to an object's dossier and judges it. Once this succeeds they are safe in
    /// the ledger, with any alerts that they raise.
    pub async fn observe(&self, object: &Object, observations: Log) -> Result<Effects> {
        self.observe_within(MAX_HOPS, object, observations).await
    }

    async fn observe_within(
        &self,
        hops: usize,
        object: &Object,
        observations: Log,
    ) -> Result<Effects> {
        let mut spare = None;
        for _ in 0..MAX_CONFLICTS {
            let stored = self.ledger.load(&object.to_string()).await?;
            let (before, revision) = stored.unwrap_or_else(|| (Dossier::new(object.clone()), 0));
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
    pub async fn witness(&self, object: &Object, sightings: Log) -> Result<bool> {
        let stored = self.ledger.load(&object.to_string()).await?;
        let dossier = stored.map_or_else(|| Dossier::new(object.clone()), |it| it.0);
        let mut probe = dossier.clone();
        probe.log.merge(&sightings);
        let Some(index) = self.states.about(&probe).await? else { return Ok(false) };
        let context = Context {
            index: &index,
            config: self.config,
            policies: self.policies,
            now: self.live_now(),
        };
        let (news, meanings) = live_read::news(dossier, &sightings, &context);
        if meanings.is_empty() && news.is_empty() {
            return Ok(false);
        } else if !meanings.is_empty() {
            amend(self.ledger, &object.to_string(), |it| it.learn(&meanings)).await?;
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
        before: &Dossier,
        revision: u64,
        observations: &Log,
        spare: &mut Option<(String, Arc<Index>)>,
    ) -> Result<Option<Effects>> {
        let mut dossier = before.clone();
        dossier.log.merge(observations);
        let outline = self.live_now().map(|_| dossier.outline());
        let index = match spare.take().filter(|it| Some(&it.0) == outline.as_ref()) {
            Some((_, index)) => Some(index),
            None => self.states.about(&dossier).await?,
        };
        let effects = match &index {
            Some(index) => {
                let effects = self.judge(hops, &mut dossier, index).await?;
                for state in self.post(&mut dossier, index) {
                    if self.states.has_moved_on(&state).await {
                        return Ok(None);
                    }
                }
                effects
            }
            None => {
                dossier.due = self.live_now();
                calls(&dossier).map(|id| (id.clone(), (Effect::Waiting, Vec::new()))).collect()
            }
        };
        let is_leased = self.lease(&mut dossier);
        // All that it was given belonged elsewhere.
        let is_void = revision == 0 && dossier.log.is_empty();
        if dossier == *before || is_void {
            return Ok(Some(effects));
        } else if !self.ledger.save(&dossier, revision).await? {
            *spare = outline.zip(index);
            return Ok(None);
        }
        if self.is_live {
            let known: BTreeSet<_> = calls(before).collect();
            locked(&self.fresh).extend(calls(&dossier).filter(|id| !known.contains(id)).cloned());
        }
        if is_leased {
            locked(&self.leased).insert(dossier.object.to_string(), (dossier, revision + 1));
        }
        Ok(Some(effects))
    }

    async fn judge(&self, hops: usize, dossier: &mut Dossier, index: &Index) -> Result<Effects> {
        let mut moved = Vec::new();
        if hops > 0 {
            for (object, observations) in rehome(dossier, index).0 {
                moved.push(Box::pin(self.observe_within(hops - 1, &object, observations)).await?);
            }
        }
        let context =
            Context { index, config: self.config, policies: self.policies, now: self.live_now() };
        let mut effects = judge(dossier, &context);
        if let Some((cloud, now)) = self.cloud.zip(self.live_now())
            && dossier.is_in_doubt()
            && live::can_scan(&dossier.object.name)
        {
            // The finding stands with its doubts if the cloud cannot be read.
            match live::survey(cloud, &dossier.object).await {
                Ok(ops) => effects = live_read::settle(dossier, &ops, now, &context),
                Err(error) => tracing::warn!(%error, "live read failed"),
            }
        }
        dossier.honour_journals(self.now);
        effects.extend(moved.into_iter().flatten());
        Ok(effects)
    }
}

/// Takes out what belongs in other dossiers. An event is filed under the name that it used, and a
/// state or another call may show that to be a group's name, or a subnet's association.
fn rehome(dossier: &mut Dossier, index: &Index) -> Batch {
    let mut batch = Batch::default();
    // With a state missing, the index could point somewhere else just for now.
    if index.incomplete && dossier.findings().next().is_some() {
        return batch;
    }
    let target = dossier.log.alias().map(|name| dossier.object.sibling(name.clone()));
    if target.is_none() && !intake::is_misfiled(&dossier.object, &dossier.log, index) {
        return batch;
    }
    for mut observation in dossier.log.drain() {
        let change = &mut observation.change;
        let home = match &target {
            Some(target) if !matches!(change.op, Op::Alias { .. }) => {
                change.subject = target.name.clone();
                target
            }
            _ => &dossier.object,
        };
        batch.route(home, observation, index);
    }
    dossier.log = batch.0.remove(&dossier.object).unwrap_or_default();
    batch
}

fn calls(dossier: &Dossier) -> impl Iterator<Item = &String> {
    dossier.log.observations().map(|observation| &observation.call.id)
}
