//! The tick: index what has changed, judge what has waited, send what is owed, and catch up.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::{CONCURRENT_ENTRIES, Invocation};
use crate::ports::{Budget, Error, LEASE, Metric, Result, Stored, later};
use crate::responder::Responder;
use crate::states::index::{
    IndexStatus, Indexer, STATE_STATUSES, StateStatus, StoredIndex, groups_of,
};
use crate::states::{Candidate, Listing, applying};

/// Every unresolved finding is reviewed this often even if no state changes. That notices expired
/// rules, and a dossier that was judged against older states just as a review passed it.
const ROUND: SignedDuration = SignedDuration::from_hours(1);
const CONCURRENT_STATES: usize = 8;

type StateStatuses = BTreeMap<String, Stored<StateStatus>>;

impl Invocation<'_> {
    /// Returns all that went wrong. It does nothing while another tick is running.
    pub async fn tick(&self) -> Result<Vec<Error>> {
        let (mut index_status, now) =
            (IndexStatus::load(self.row_store()).await?, self.budget.clock.now());
        if index_status.value.lease.replace(later(now, LEASE)) > Some(now)
            || !index_status.save(self.row_store()).await?
        {
            return Ok(Vec::new());
        }
        let errors = self.work(&mut index_status).await.unwrap_or_else(|error| vec![error]);
        (index_status.value.lease, index_status.value.last_tick) = (None, Some(now));
        index_status.save(self.row_store()).await?;
        self.metrics.add(Metric::Ticks, 1);
        Ok(errors)
    }

    async fn work(&self, index_status: &mut Stored<IndexStatus>) -> Result<Vec<Error>> {
        let (statuses, mut errors) = self.sync_index(&mut index_status.value).await?;
        index_status.save(self.row_store()).await?;

        let stored_index = StoredIndex::new(self.indexer(self.budget), index_status.value.clone());
        let responder = self.responder(&stored_index);
        if index_status.value.is_ready {
            let due = self.service.ledger.keys(Some(self.budget.clock.now())).await?;
            errors.extend(self.review(&responder, &due, self.budget.half()).await.1);
            errors.extend(
                self.review_for(&responder, statuses.into_values().collect(), self.budget.half())
                    .await,
            );
            errors.extend(self.round(&responder, &mut index_status.value).await);
            errors.extend(self.deliver(&responder, true).await);
        }
        // What a sink has just refused is not worth offering twice, so this one starts afresh.
        let responder = self.responder(&stored_index);
        errors.extend(self.catch_up(&responder).await.unwrap_or_else(|error| vec![error]));
        errors.extend(self.deliver(&responder, false).await);
        Ok(errors)
    }

    /// Lists the stores, and indexes the states that were written or deleted.
    async fn sync_index(
        &self,
        index_status: &mut IndexStatus,
    ) -> Result<(StateStatuses, Vec<Error>)> {
        let indexer = self.indexer(self.budget.half());
        // The cards come first: a card that is newer than the listing would look like a deletion.
        let statuses = Stored::<StateStatus>::all(self.row_store(), STATE_STATUSES).await?;
        let mut statuses: StateStatuses =
            statuses.into_iter().map(|status| (status.name.clone(), status)).collect();
        let (mut listings, mut unlisted, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        index_status.applying.clear();
        for backend in indexer.backends {
            match backend.list().await.map(|listed| Listing::new(backend.as_ref(), listed)) {
                Ok(listing) => {
                    index_status.applying.extend(
                        applying(&listing).await.map_err(|it| errors.push(it)).unwrap_or_default(),
                    );
                    listings.push(listing);
                }
                Err(error) => {
                    errors.push(error);
                    unlisted.push(backend.location());
                }
            }
        }
        let candidates: BTreeMap<_, _> = listings
            .iter()
            .flat_map(Listing::candidates)
            .map(|it| (it.listed.location.clone(), it))
            .collect();
        for location in candidates.keys() {
            statuses
                .entry(location.clone())
                .or_insert_with(|| Stored::new(STATE_STATUSES, location));
        }
        let is_behind = |status: &Stored<StateStatus>| {
            !unlisted.iter().any(|it| status.name.starts_with(it))
                && indexer.is_behind(status, candidates.get(&status.name))
        };
        let behind = statuses.values_mut().filter(|status| is_behind(status));
        let behind = behind.map(|status| (candidates.get(&status.name), status)).collect();
        errors.extend(index_all(&indexer, behind).await);
        errors.extend(self.mark_copies(&mut statuses).await.err());

        let all = || statuses.values().map(|status| &status.value);
        let is_unread = |status: &&Stored<StateStatus>| {
            status.value.version.is_empty() && candidates.contains_key(&status.name)
        };
        let (unread, unreadable) = (
            statuses.values().filter(is_unread).count(),
            all().filter(|it| it.is_unreadable).count(),
        );
        let states = all().filter_map(|status| status.state.as_ref());
        index_status.last_written = states.clone().filter_map(|state| state.written).max();
        index_status.incomplete = unread + unreadable + unlisted.len() > 0;
        index_status.is_ready |= unread == 0 && states.clone().next().is_some();
        if unread == 0 && states.clone().next().is_none() {
            errors.push(Error::new("no Terraform state could be read, so nothing is judged"));
        }
        all()
            .filter_map(|status| status.fault.as_ref())
            .for_each(|error| tracing::error!(%error, "state not read"));
        self.metrics.add(Metric::States, states.count());
        self.metrics.add(Metric::UnreadableStates, unreadable + unlisted.len());
        self.metrics.add(
            Metric::StatesBehind,
            statuses.values().filter(|it| it.value.fault.is_none() && is_behind(it)).count(),
        );
        Ok((statuses, errors))
    }

    /// Of the states of one lineage, the one with the highest serial counts.
    async fn mark_copies(&self, statuses: &mut StateStatuses) -> Result<()> {
        let mut states: Vec<_> =
            statuses.values_mut().filter_map(|it| Some((it.value.state.clone()?, it))).collect();
        states.sort_by_key(|(state, _)| std::cmp::Reverse(state.serial));
        let mut lineages = BTreeSet::new();
        for (state, status) in states {
            let is_copy = !lineages.insert(state.lineage);
            // Writing a card under its lease would undo the work of whoever holds that.
            if status.value.is_copy != is_copy && status.value.lease.is_none() {
                tracing::warn!(state = status.name, is_copy, "another state has the same lineage");
                (status.value.is_copy, status.value.needs_review) = (is_copy, true);
                status.save(self.row_store()).await?;
            }
        }
        Ok(())
    }

    /// Reviews the unresolved dossiers that these states bear on, where they have changed.
    pub(super) async fn review_for(
        &self,
        responder: &Responder<'_>,
        mut statuses: Vec<Stored<StateStatus>>,
        budget: Budget<'_>,
    ) -> Vec<Error> {
        statuses.retain(|status| status.value.needs_review && status.value.lease.is_none());
        let mut errors = Vec::new();
        let work = async {
            let watched = if statuses.is_empty() { Vec::new() } else { self.watched().await? };
            let watched: Vec<_> =
                watched.iter().filter_map(|key| Some((key, groups_of(key)?))).collect();
            for mut status in statuses.into_iter().take_while(|_| budget.has_time()) {
                let Some(manifest) = self.indexer(budget).manifest(&status).await? else {
                    continue;
                };
                let groups: BTreeSet<_> = manifest.groups().collect();
                let ours = watched
                    .iter()
                    .filter(|(_, its)| its.iter().any(|it| groups.contains(it.as_str())));
                let keys: Vec<_> = ours.map(|(key, _)| (*key).clone()).collect();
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

    async fn round(&self, responder: &Responder<'_>, index_status: &mut IndexStatus) -> Vec<Error> {
        let now = self.budget.clock.now();
        let (began, next) = &mut index_status.round;
        if next.is_none() && later(*began, ROUND) <= now {
            (*began, *next) = (now, Some(String::new()));
        }
        let Some(from) = next.clone() else { return Vec::new() };
        let mut keys = match self.watched().await {
            Ok(keys) => keys,
            Err(error) => return vec![error],
        };
        keys.retain(|key| *key >= from);
        keys.sort();
        let (reviewed, errors) = self.review(responder, &keys, self.budget.half()).await;
        *next = keys.get(reviewed).cloned();
        errors
    }

    async fn watched(&self) -> Result<Vec<String>> {
        self.service.ledger.keys(Some(Timestamp::MAX)).await
    }

    /// Returns how many of the keys it came to, and the errors.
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

/// Small states are read side by side, and large ones alone, for the sake of memory.
async fn index_all(
    indexer: &Indexer<'_>,
    behind: Vec<(Option<&Candidate<'_>>, &mut Stored<StateStatus>)>,
) -> Vec<Error> {
    let small = indexer.reader.max_bytes / CONCURRENT_STATES as u64;
    let (small, large): (Vec<_>, Vec<_>) =
        behind.into_iter().partition(|it| it.0.is_none_or(|it| it.listed.size <= small));
    let mut errors = Vec::new();
    for (states, width) in [(small, CONCURRENT_STATES), (large, 1)] {
        let states = states.into_iter().take_while(|_| indexer.budget.has_time());
        let work = states.map(|(candidate, status)| indexer.index(status, candidate));
        let results: Vec<_> = stream::iter(work).buffer_unordered(width).collect().await;
        errors.extend(results.into_iter().filter_map(Result::err));
    }
    errors
}
