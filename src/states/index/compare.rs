//! Compares all the indexed states by the resources that they hold, to find backups and states that
//! a migration left behind.
//!
//! Which state answers for a resource does not wait for this: each look-up decides that from the
//! rows that it reads. This adds what only whole states can show, and reports it.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;

use super::{AddressList, IndexStatus, Indexer, StateStatus};
use crate::model::Standing;
use crate::ports::{Result, Stored, later};
use crate::util::text::digest;

/// A comparison reads a blob for every state, so an ordinary apply causes at most one in this time.
const INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const CONCURRENT_READS: usize = 16;

type Statuses = BTreeMap<String, Stored<StateStatus>>;

impl Indexer<'_> {
    /// Brings each state's standing up to date. Overlaps are looked for at once when a state
    /// appears or goes, or when one that overlaps is written.
    pub async fn compare(
        &self,
        statuses: &mut Statuses,
        index_status: &mut IndexStatus,
    ) -> Result<()> {
        let now = self.budget.clock.now();
        let is_due = index_status.compared.as_ref().is_none_or(|(time, compared)| {
            *compared != summary(statuses)
                || later(*time, INTERVAL) <= now
                    && statuses.values().any(|status| status.value.indexed >= *time)
        });
        let holdings = if is_due { self.holdings(statuses).await? } else { None };

        let indexed = statuses.values().filter(|status| status.value.state.is_some());
        let locations: Vec<_> = indexed.map(|status| status.name.clone()).collect();
        let states = locations.iter().filter_map(|location| {
            let held = holdings.as_ref().and_then(|holdings| holdings.get(location));
            Some((statuses[location].value.rank(location)?, held.map_or(&[][..], Vec::as_slice)))
        });
        let standings = Standing::of_all(&states.collect::<Vec<_>>());

        let mut is_saved = true;
        for (location, mut standing) in locations.iter().zip(standings) {
            let Some(status) = statuses.get_mut(location) else { continue };
            match &standing.overlap {
                _ if holdings.is_none() => standing.overlap = status.value.overlap.clone(),
                Some(overlap) if !standing.is_missing => {
                    tracing::warn!(state = location, %overlap, "states overlap");
                }
                _ => {}
            }
            if status.value.standing() == standing {
                continue;
            }
            // Saving a leased status would make the lease holder's own save fail, and waste its
            // work.
            if status.value.lease.is_some() {
                is_saved = false;
                continue;
            }
            status.value.overlap = standing.overlap;
            status.value.has_higher_serial = standing.has_higher_serial;
            status.value.needs_review = true;
            is_saved &= status.save(self.row_store).await?;
        }
        if holdings.is_some() && is_saved {
            index_status.compared = Some((now, summary(statuses)));
        }
        Ok(())
    }

    /// What each state holds, by location. Returns `None` if time runs out or a state is indexed
    /// meanwhile, and the next tick tries again.
    async fn holdings(&self, statuses: &Statuses) -> Result<Option<BTreeMap<String, Vec<u64>>>> {
        let blobs = statuses
            .iter()
            .filter_map(|(location, status)| Some((location, status.value.address_list.as_ref()?)));
        let reads = blobs.map(async |(location, blob)| {
            if !self.budget.has_time() {
                return Ok(None);
            }
            let list = blob.read::<AddressList>(self.row_store).await;
            list.map(|list| Some((location.clone(), list?.holdings)))
        });
        let read: Vec<_> =
            stream::iter(reads).buffer_unordered(CONCURRENT_READS).try_collect().await?;
        Ok(read.into_iter().collect())
    }
}

/// A digest that changes when a state appears or goes, when one that overlaps is written, or when
/// another build, whose version ends each status's, has indexed them.
fn summary(statuses: &Statuses) -> String {
    let overlapping: BTreeSet<_> = statuses
        .iter()
        .filter_map(|(location, status)| Some([location, &status.value.overlap.as_ref()?.with]))
        .flatten()
        .collect();
    let states = statuses.iter().filter(|(_, status)| status.value.state.is_some());
    digest(states.flat_map(|(location, status)| {
        let version = status.value.version.as_str();
        let build = version.rsplit(' ').next().unwrap_or_default();
        [location.as_str(), if overlapping.contains(location) { version } else { build }]
    }))
}
