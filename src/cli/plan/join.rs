//! Holds a plan against a ledger, and writes there what the plan proves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::cli::console::Console;
use crate::cli::open::Settings;
use crate::drift::index::Index;
use crate::ledger::{FindingDetails, JournalAction, LedgerEntry, finding_details};
use crate::local::memory::MemoryLedger;
use crate::model::{Call, Observation, ResourceKey, Status};
use crate::ports::{Ledger, Result, amend, load_all};
use crate::review::{Drift, LIVE_READ_SOURCE, Recorded, RefreshedValue, Review, Stack, Why};

pub struct Join<'a> {
    pub stack: &'a Stack<'a>,
    pub settings: &'a Settings,
    /// What new drift is judged against.
    pub states: Arc<Index>,
    /// Those are only the plan's own prior state.
    pub is_stand_in: bool,
    pub known: &'a [LedgerEntry],
    pub console: &'a Console,
}

type RefreshedValues = BTreeMap<ResourceKey, Vec<RefreshedValue>>;

impl Join<'_> {
    pub async fn read(&self) -> Result<Review> {
        let mut review = Review::of(self.stack.plan);
        self.fates(self.known)
            .iter()
            .for_each(|(details, why)| review.add(self.drift(details, *why, None)));
        review.unrecorded = self.news().await?.0;
        Ok(review)
    }

    pub async fn record(&self, ledger: &dyn Ledger) -> Result<Review> {
        let (mut news, mut refreshed_values) = self.news().await?;
        // Judged without another state that has a say in it, a dossier would accuse that state's calls.
        let shared = self.known.iter().filter(|it| self.is_stand_in && it.lineages().count() > 1);
        for entry in shared.filter(|it| refreshed_values.remove(&it.object).is_some()) {
            let id = self.stack.plan.secrets.mask(&entry.object.name.id);
            self.console
                .warn(format!("{id} may be in several states; give --state to record its drift"));
        }
        self.record_live_read(ledger, &refreshed_values).await?;

        let fates = self.fates(self.known);
        let mut done = self.settle(ledger, &fates).await?;
        done.extend(news.iter().map(|it| (it.finding.id.clone(), Recorded::New)));
        let whys: BTreeMap<_, _> =
            fates.iter().map(|(details, why)| (&details.finding.id, *why)).collect();
        let mut review = Review::of(self.stack.plan);
        for details in finding_details(&load_all(ledger, Timestamp::now()).await?) {
            let (id, is_live) = (&details.finding.id, details.finding.status != Status::Resolved);
            let why = match done.get(id) {
                Some(Recorded::Resolved) => whys.get(id).copied(),
                _ => is_live.then(|| self.stack.fate(&details)).flatten(),
            };
            if let Some(why) = why {
                news.retain(|it| it.finding.id != *id);
                review.add(self.drift(&details, why, done.get(id).copied()));
            }
        }
        review.unrecorded = news;
        Ok(review)
    }

    async fn settle(
        &self,
        ledger: &dyn Ledger,
        fates: &[(FindingDetails<'_>, Why)],
    ) -> Result<BTreeMap<String, Recorded>> {
        let mut done = BTreeMap::new();
        if self.stack.seems_unrefreshed(fates) {
            self.console
                .warn("the plan misses drift that a refresh would find, so it settles nothing");
            return Ok(done);
        }
        for (details, why) in fates {
            let Some(action) = self.stack.settlement(details, *why) else { continue };
            let finding = details.finding;
            let write = |entry: &mut LedgerEntry| {
                // A call that has arrived meanwhile may be newer than the plan.
                entry.findings().any(|it| it.id == finding.id && it.last_seen == finding.last_seen)
                    && entry.record(&finding.id, action.clone(), Timestamp::now())
            };
            if amend(ledger, &details.entry.object.to_string(), write).await? {
                let reopened = action == JournalAction::StillReverted;
                let recorded = if reopened { Recorded::Reopened } else { Recorded::Resolved };
                done.insert(finding.id.clone(), recorded);
            }
        }
        Ok(done)
    }

    /// The drift that only the plan shows, and the sightings that it rests on. They are tried on a
    /// copy of the ledger, since it takes a finding to tell drift from noise.
    async fn news(&self) -> Result<(Vec<Drift>, RefreshedValues)> {
        let mut refreshed_values = self.stack.refreshed_values(&self.states, self.known);
        let copy = MemoryLedger::default();
        for entry in self.known.iter().filter(|it| refreshed_values.contains_key(&it.object)) {
            copy.save(entry, 0).await?;
        }
        self.record_live_read(&copy, &refreshed_values).await?;

        let tried = load_all(&copy, Timestamp::now()).await?;
        let is_sighted = |details: &FindingDetails| {
            let mut all = refreshed_values.get(&details.entry.object).into_iter().flatten();
            all.any(|it| it.property == *details.property)
        };
        let mut news = self.fates(&tried);
        news.retain(|(details, why)| is_sighted(details) && self.stack.is_drift(details, *why));
        let facts: BTreeSet<_> =
            news.iter().map(|(it, _)| (&it.entry.object, it.property)).collect();
        refreshed_values.retain(|object, all| {
            all.retain(|it| facts.contains(&(object, &it.property)));
            !all.is_empty()
        });
        let heeded = news.iter().filter(|(details, _)| details.finding.status != Status::Ignored);
        Ok((
            heeded.map(|(details, why)| self.drift(details, *why, None)).collect(),
            refreshed_values,
        ))
    }

    async fn record_live_read(
        &self,
        ledger: &dyn Ledger,
        refreshed_values: &RefreshedValues,
    ) -> Result<()> {
        let time = self.stack.plan.time.unwrap_or_else(Timestamp::now);
        let call = Arc::new(Call::live_read(LIVE_READ_SOURCE, time));
        let observe =
            |it: &RefreshedValue| Observation { call: call.clone(), change: it.change.clone() };
        let responder = self.settings.responder(&self.states, ledger);
        for (object, all) in refreshed_values {
            responder.record_live_read(object, all.iter().map(observe).collect()).await?;
        }
        Ok(())
    }

    /// The unresolved findings on the plan's stack.
    fn fates<'d>(&self, entries: &'d [LedgerEntry]) -> Vec<(FindingDetails<'d>, Why)> {
        let live =
            finding_details(entries).into_iter().filter(|it| it.finding.status != Status::Resolved);
        live.filter_map(|details| Some((details, self.stack.fate(&details)?))).collect()
    }

    fn drift(&self, details: &FindingDetails, why: Why, recorded: Option<Recorded>) -> Drift {
        Drift::new(details, why, &self.stack.plan.secrets, recorded)
    }
}
