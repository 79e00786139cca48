//! Stores new observations: finds the ledger entries that they belong in, then judges and saves
//! each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::batch::move_to_owner;
use super::{Responder, live};
use crate::drift::index::Index;
use crate::drift::judge::{Effect, Effects, is_of_other_states, judge};
use crate::drift::live_read;
use crate::drift::reads::{self, ObjectRead};
use crate::ledger::{LedgerEntry, Log};
use crate::model::ResourceKey;
use crate::ports::{Attempt, Error, Result, compare_and_swap};
use crate::util::threads::locked;

/// How far a chain of aliases is followed. Only forged records can make one a circle.
const MAX_HOPS: usize = 32;

/// The outcome of one attempt at an update.
enum Update {
    Done(Effects),
    /// Another worker saved an entry first.
    Conflict,
    /// A state that an alert is about has been written since it was indexed.
    StateChanged,
}

/// A ledger entry that has been given its new observations, but is not yet judged or saved.
struct Draft {
    /// The entry as it is stored, and its revision.
    before: LedgerEntry,
    revision: u64,
    entry: LedgerEntry,
    /// What the states declare about it. There is none while one of them is being indexed.
    index: Option<Arc<Index>>,
}

/// The index look-ups of earlier attempts. Repeating one after a lost race takes long enough to
/// lose the next race too.
type IndexCache = BTreeMap<(ResourceKey, String), Arc<Index>>;

impl Responder<'_> {
    /// Adds observations, or a read by the provider, to a resource's entry. `loaded` is that entry
    /// and its revision, if the caller has just read them.
    pub(super) async fn update(
        &self,
        object: &ResourceKey,
        observations: &Log,
        read: Option<&ObjectRead>,
        mut loaded: Option<(LedgerEntry, u64)>,
    ) -> Result<Effects> {
        let mut indexes = IndexCache::new();
        compare_and_swap(object, async || {
            let stored = match loaded.take() {
                Some(stored) => stored,
                None => self.load(object).await?,
            };
            Ok(match self.try_update(stored, observations, read, &mut indexes).await? {
                Update::Done(effects) => Attempt::Done(effects),
                Update::Conflict => Attempt::Retry,
                Update::StateChanged => {
                    indexes.clear();
                    Attempt::Retry
                }
            })
        })
        .await
    }

    async fn try_update(
        &self,
        stored: (LedgerEntry, u64),
        observations: &Log,
        read: Option<&ObjectRead>,
        indexes: &mut IndexCache,
    ) -> Result<Update> {
        let mut drafts = self.route(stored, observations, indexes).await?;
        if let Some((read, Draft { entry, index, .. })) = read.zip(drafts.first_mut()) {
            let index = index
                .as_ref()
                .ok_or_else(|| Error::at(&entry.object, "its state is being indexed"))?;
            reads::record(entry, read, &self.context(index));
        }
        let mut effects = Effects::new();
        // An observation is saved in its new entry before it is removed from the old one, so a
        // crash in between loses nothing.
        for draft in drafts.into_iter().rev() {
            match self.judge_and_save(draft).await? {
                Update::Done(mut own) => {
                    own.append(&mut effects);
                    effects = own;
                }
                retry => return Ok(retry),
            }
        }
        Ok(Update::Done(effects))
    }

    /// Puts each observation in the entry that it belongs in, and writes nothing. The first draft
    /// is of the resource that the calls name. Usually it is the only one, but a call on an
    /// instance's root volume, for example, belongs in the instance's entry, which then follows.
    async fn route(
        &self,
        stored: (LedgerEntry, u64),
        observations: &Log,
        indexes: &mut IndexCache,
    ) -> Result<Vec<Draft>> {
        let mut drafts = Vec::with_capacity(1);
        let mut to_move = Vec::new();
        let mut draft = self.draft(stored, observations, indexes).await?;
        let mut hops = 0;
        loop {
            if let Some(index) = draft.index.as_ref().filter(|_| hops < MAX_HOPS) {
                let moved = move_to_owner(&mut draft.entry, index).0.into_iter().rev();
                to_move.extend(moved.map(|(owner, log)| (owner, log, hops + 1)));
            }
            drafts.push(draft);
            let Some((owner, log, owner_hops)) = to_move.pop() else { return Ok(drafts) };
            draft = self.draft(self.load(&owner).await?, &log, indexes).await?;
            hops = owner_hops;
        }
    }

    async fn draft(
        &self,
        (before, revision): (LedgerEntry, u64),
        observations: &Log,
        indexes: &mut IndexCache,
    ) -> Result<Draft> {
        let mut entry = before.clone();
        entry.log.merge(observations);
        // A replay has its whole index in memory, so there is nothing to cache.
        let cache_key = (!self.is_replay).then(|| (entry.object.clone(), entry.index_cache_key()));
        let index = match cache_key.as_ref().and_then(|key| indexes.get(key)) {
            Some(cached) => Some(cached.clone()),
            None => self.states.index_for(&entry).await?,
        };
        indexes.extend(cache_key.zip(index.clone()));
        Ok(Draft { before, revision, entry, index })
    }

    async fn judge_and_save(&self, draft: Draft) -> Result<Update> {
        let Draft { before, revision, mut entry, index } = draft;
        let mut needs_read = false;
        let effects = match index {
            // Without its states and without a new call, nothing more can be known of the entry.
            Some(index)
                if entry.log == before.log
                    && entry.reads == before.reads
                    && is_of_other_states(&entry, &index) =>
            {
                event_ids(&entry).map(|id| (id.clone(), (Effect::Undecided, Vec::new()))).collect()
            }
            Some(index) => {
                let effects = self.judge(&mut entry, &index).await;
                needs_read = self.read_requests.is_some()
                    && reads::request(&mut entry, &self.context(&index), self.now);
                for state in self.queue_alerts(&mut entry, &index) {
                    if self.states.has_changed(&state).await {
                        return Ok(Update::StateChanged);
                    }
                }
                effects
            }
            // The events are stored now, and the next tick judges them.
            None => {
                entry.due = self.now_unless_replay();
                event_ids(&entry).map(|id| (id.clone(), (Effect::Waiting, Vec::new()))).collect()
            }
        };
        let is_leased = self.lease(&mut entry);
        let all_moved_elsewhere = revision == 0 && entry.log.is_empty();
        if entry == before || all_moved_elsewhere {
            return Ok(Update::Done(effects));
        }
        if !self.ledger.save(&entry, revision).await? {
            return Ok(Update::Conflict);
        }
        if !self.is_replay {
            let known: BTreeSet<_> = event_ids(&before).collect();
            let new = event_ids(&entry).filter(|id| !known.contains(id));
            locked(&self.new_events).extend(new.cloned());
        }
        if let Some(requests) = self.read_requests.as_ref().filter(|_| needs_read) {
            let is_holding =
                entry.findings().any(|finding| reads::is_held(&entry.reads, finding, self.now));
            locked(requests).push((entry.object.clone(), is_holding));
        }
        if is_leased {
            locked(&self.leased).insert(entry.object.to_string(), (entry, revision + 1));
        }
        Ok(Update::Done(effects))
    }

    /// Brings the entry's findings up to date, with a live read if the events leave a doubt.
    async fn judge(&self, entry: &mut LedgerEntry, index: &Index) -> Effects {
        let context = self.context(index);
        let mut effects = judge(entry, &context);
        if let Some((cloud, now)) = self.cloud.zip(self.now_unless_replay())
            && entry.needs_live_read()
            && live::can_scan(&entry.object.name)
        {
            // If AWS cannot be read, the finding is reported with its doubts.
            match live::read_live(cloud, &entry.object).await {
                Ok(ops) => effects = live_read::resolve_ambiguities(entry, &ops, now, &context),
                Err(error) => tracing::warn!(%error, "live read failed"),
            }
        }
        entry.apply_journals(self.now);
        effects
    }
}

fn event_ids(entry: &LedgerEntry) -> impl Iterator<Item = &String> {
    entry.log.observations().map(|observation| &observation.call.id)
}
