//! The tick, which runs once a minute. It indexes the states that have changed, judges the ledger
//! entries that are due, sends the alerts that are waiting, and runs the catch-up.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::{CONCURRENT_ENTRIES, Invocation};
use crate::model::StateLocation;
use crate::ports::{Budget, Error, LEASE, Metric, Result, Stored, later};
use crate::responder::Responder;
use crate::states::index::FirstWrites;
use crate::states::index::{
    IndexStatus, Indexer, STATE_STATUSES, StateStatus, StoredIndex, groups_of,
};
use crate::states::{Candidate, Listing, applying};

/// Every unresolved finding is reviewed this often, even if no state changes. That notices rules in
/// the configuration that have expired. It also corrects an entry that was judged against an old
/// state at the moment when the review for the new state passed it by.
const FULL_REVIEW_INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const CONCURRENT_STATES: usize = 8;

/// The status of each state, by location.
type StateStatuses = BTreeMap<String, Stored<StateStatus>>;

impl Invocation<'_> {
    /// Runs one tick, and returns the errors of its steps. It does nothing if another tick is
    /// running.
    pub async fn tick(&self) -> Result<Vec<Error>> {
        let mut index_status = IndexStatus::load(self.row_store()).await?;
        let now = self.budget.clock.now();
        if index_status.value.lease > Some(now) {
            return Ok(Vec::new());
        }
        index_status.value.lease = Some(later(now, LEASE));
        if !index_status.save(self.row_store()).await? {
            return Ok(Vec::new());
        }
        let errors = self.run_steps(&mut index_status).await.unwrap_or_else(|error| vec![error]);
        index_status.value.lease = None;
        index_status.value.last_tick = Some(now);
        index_status.save(self.row_store()).await?;
        self.metrics.add(Metric::Ticks, 1);
        Ok(errors)
    }

    async fn run_steps(&self, index_status: &mut Stored<IndexStatus>) -> Result<Vec<Error>> {
        let (statuses, mut errors) = self.sync_index(&mut index_status.value).await?;
        index_status.save(self.row_store()).await?;

        let stored_index = StoredIndex::new(self.indexer(self.budget), index_status.value.clone());
        let responder = self.responder(&stored_index);
        if index_status.value.is_ready {
            let due = self.service.ledger.keys(Some(self.budget.clock.now())).await?;
            let (_, failures) = self.review(&responder, &due, self.budget.half()).await;
            errors.extend(failures);
            errors.extend(
                self.review_changed_states(
                    &responder,
                    statuses.into_values().collect(),
                    self.budget.half(),
                )
                .await,
            );
            errors.extend(self.review_hourly(&responder, &mut index_status.value).await);
            errors.extend(self.deliver(&responder, true).await);
        }
        // The catch-up gets a new responder, so that alerts which a sink has just refused are not
        // offered again.
        let responder = self.responder(&stored_index);
        errors.extend(self.catch_up(&responder).await.unwrap_or_else(|error| vec![error]));
        errors.extend(self.deliver(&responder, false).await);
        Ok(errors)
    }

    /// Lists the backends, indexes the states that were written or deleted, and updates
    /// `index_status` to match.
    async fn sync_index(
        &self,
        index_status: &mut IndexStatus,
    ) -> Result<(StateStatuses, Vec<Error>)> {
        let indexer = self.indexer(self.budget.half());
        // Load the statuses before listing. Otherwise a state that is created and indexed in
        // between would have a status but no file, and so look deleted.
        let statuses = Stored::<StateStatus>::all(self.row_store(), STATE_STATUSES).await?;
        let mut statuses: StateStatuses =
            statuses.into_iter().map(|status| (status.name.clone(), status)).collect();
        let mut listings = Vec::new();
        let mut failed_backends = Vec::new();
        let mut errors = Vec::new();
        index_status.applying.clear();
        for backend in indexer.backends {
            match backend.list().await.map(|listed| Listing::new(backend.as_ref(), listed)) {
                Ok(listing) => {
                    match applying(&listing).await {
                        Ok(locked_states) => index_status.applying.extend(locked_states),
                        Err(error) => errors.push(error),
                    }
                    listings.push(listing);
                }
                Err(error) => {
                    errors.push(error);
                    failed_backends.push(backend.location());
                }
            }
        }
        let candidates: BTreeMap<_, _> = listings
            .iter()
            .flat_map(Listing::candidates)
            .map(|candidate| (candidate.listed.location.clone(), candidate))
            .collect();
        for location in candidates.keys() {
            statuses
                .entry(location.clone())
                .or_insert_with(|| Stored::new(STATE_STATUSES, location));
        }
        // The states in a backend that could not be listed are left alone, not treated as deleted.
        let is_behind = |status: &Stored<StateStatus>| {
            !failed_backends
                .iter()
                .any(|backend| StateLocation::parse(backend).contains(&status.name))
                && indexer.is_behind(status, candidates.get(&status.name))
        };
        let first_writes = FirstWrites::of(&statuses);
        let behind = statuses.values_mut().filter(|status| is_behind(status));
        let behind = behind.map(|status| (candidates.get(&status.name), status)).collect();
        errors.extend(index_all(&indexer, behind).await);
        errors.extend(indexer.backdate_copies(&mut statuses, &first_writes).await.err());
        errors.extend(indexer.compare(&mut statuses, index_status).await.err());

        let all_statuses = || statuses.values().map(|status| &status.value);
        let is_unread = |status: &&Stored<StateStatus>| {
            status.value.version.is_empty() && candidates.contains_key(&status.name)
        };
        let unread = statuses.values().filter(is_unread).count();
        // If a backend gives no state at all, its states are likely among the files that it
        // refuses.
        let refuses_all = |listing: &&Listing| {
            let own = || {
                listing.candidates().map(|candidate| &statuses[&candidate.listed.location].value)
            };
            own().any(|status| status.refused_since.is_some())
                && own().all(|status| status.state.is_none() && !status.is_unreadable)
        };
        let unreadable = all_statuses().filter(|status| status.is_unreadable).count()
            + listings.iter().filter(refuses_all).count();
        let overlapping =
            all_statuses().filter(|status| status.present().is_some() && status.overlap.is_some());
        // CloudWatch charges for each metric, and most deployments never need this one.
        if let count @ 1.. = overlapping.count() {
            self.metrics.add(Metric::OverlappingStates, count);
        }
        let states = all_statuses().filter_map(StateStatus::present);
        index_status.last_written = states.clone().filter_map(|state| state.written).max();
        index_status.incomplete = unread + unreadable + failed_backends.len() > 0;
        index_status.is_ready |= unread == 0 && states.clone().next().is_some();
        if unread == 0 && states.clone().next().is_none() {
            errors.push(Error::new("no Terraform state could be read, so nothing is judged"));
        }
        for error in all_statuses().filter_map(|status| status.fault.as_ref()) {
            tracing::error!(%error, "state not read");
        }
        self.metrics.add(Metric::States, states.count());
        self.metrics.add(Metric::UnreadableStates, unreadable + failed_backends.len());
        let still_behind =
            statuses.values().filter(|status| status.value.fault.is_none() && is_behind(status));
        self.metrics.add(Metric::StatesBehind, still_behind.count());
        Ok((statuses, errors))
    }

    /// For each of these states that has changed, judges again the unresolved ledger entries for
    /// its resources. A state stays marked for review until all of them have been judged.
    pub(super) async fn review_changed_states(
        &self,
        responder: &Responder<'_>,
        mut statuses: Vec<Stored<StateStatus>>,
        budget: Budget<'_>,
    ) -> Vec<Error> {
        statuses.retain(|status| status.value.needs_review && status.value.lease.is_none());
        let mut errors = Vec::new();
        let work = async {
            let unresolved =
                if statuses.is_empty() { Vec::new() } else { self.unresolved_keys().await? };
            let unresolved: Vec<_> =
                unresolved.iter().filter_map(|key| Some((key, groups_of(key)?))).collect();
            for mut status in statuses.into_iter().take_while(|_| budget.has_time()) {
                let Some(manifest) = self.indexer(budget).manifest(&status).await? else {
                    continue;
                };
                let state_groups: BTreeSet<_> = manifest.groups().collect();
                let affected = unresolved.iter().filter(|(_, entry_groups)| {
                    entry_groups.iter().any(|group| state_groups.contains(group.as_str()))
                });
                let keys: Vec<_> = affected.map(|(key, _)| (*key).clone()).collect();
                let (reviewed, failures) = self.review(responder, &keys, budget).await;
                if reviewed == keys.len() && failures.is_empty() {
                    status.value.needs_review = false;
                    status.save(self.row_store()).await?;
                }
                errors.extend(failures);
            }
            Ok(())
        };
        let result: Result<()> = work.await;
        errors.into_iter().chain(result.err()).collect()
    }

    /// Starts or continues the hourly review of every unresolved entry. It goes in the order of
    /// their keys, and records where the next tick is to continue.
    async fn review_hourly(
        &self,
        responder: &Responder<'_>,
        index_status: &mut IndexStatus,
    ) -> Vec<Error> {
        let now = self.budget.clock.now();
        let (began, next_key) = &mut index_status.round;
        if next_key.is_none() && later(*began, FULL_REVIEW_INTERVAL) <= now {
            *began = now;
            *next_key = Some(String::new());
        }
        let Some(from) = next_key.clone() else { return Vec::new() };
        let mut keys = match self.unresolved_keys().await {
            Ok(keys) => keys,
            Err(error) => return vec![error],
        };
        keys.retain(|key| *key >= from);
        keys.sort();
        let (reviewed, errors) = self.review(responder, &keys, self.budget.half()).await;
        *next_key = keys.get(reviewed).cloned();
        errors
    }

    /// The keys of the entries that have an unresolved finding, a waiting event or an unsent alert.
    async fn unresolved_keys(&self) -> Result<Vec<String>> {
        self.service.ledger.keys(Some(Timestamp::MAX)).await
    }

    /// Judges these entries again, until time runs out. Returns how many it tried, and the errors.
    async fn review(
        &self,
        responder: &Responder<'_>,
        keys: &[String],
        budget: Budget<'_>,
    ) -> (usize, Vec<Error>) {
        let reviews =
            keys.iter().take_while(|_| budget.has_time()).map(|key| responder.review(key));
        let results: Vec<_> =
            stream::iter(reviews).buffer_unordered(CONCURRENT_ENTRIES).collect().await;
        (results.len(), results.into_iter().filter_map(Result::err).collect())
    }
}

/// Indexes states until time runs out. Small ones are read concurrently, and large ones one at a
/// time to limit memory use.
async fn index_all(
    indexer: &Indexer<'_>,
    behind: Vec<(Option<&Candidate<'_>>, &mut Stored<StateStatus>)>,
) -> Vec<Error> {
    let max_small_bytes = indexer.reader.max_bytes / CONCURRENT_STATES as u64;
    let (small, large): (Vec<_>, Vec<_>) = behind.into_iter().partition(|(candidate, _)| {
        candidate.is_none_or(|candidate| candidate.listed.size <= max_small_bytes)
    });
    let mut errors = Vec::new();
    for (states, concurrency) in [(small, CONCURRENT_STATES), (large, 1)] {
        let states = states.into_iter().take_while(|_| indexer.budget.has_time());
        let work = states.map(|(candidate, status)| indexer.index(status, candidate));
        let results: Vec<_> = stream::iter(work).buffer_unordered(concurrency).collect().await;
        errors.extend(results.into_iter().filter_map(Result::err));
    }
    errors
}
