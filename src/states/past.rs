//! Steps through the earlier versions of the states, for `backfill`.
//!
//! A refresh copies drift into a state, so today's state agrees with most of last week's manual
//! changes. A versioned bucket still has the state that was current when each was made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;

use super::loaded::{index_of, precedence_of};
use super::{LoadedStates, Reader, parse};
use crate::catalog::{Origin, ParsedState, declare_related};
use crate::drift::index::Index;
use crate::model::ResourceId;
use crate::ports::{Error, ListedFile, Result};
use crate::util::text::counted;

const CONCURRENT_READS: usize = 8;

/// The states as they were at one moment.
pub struct PastStates<'a> {
    loaded: &'a LoadedStates,
    /// The version of each of today's states, or `None` if it has not been written yet.
    current: Vec<Option<Arc<ParsedState>>>,
    /// See [`Index::history_starts`].
    pub history_starts: BTreeMap<String, Timestamp>,
    /// See [`Index::rolled_back`].
    pub rolled_back: BTreeSet<String>,
    /// Why versions could not be listed or read.
    errors: Vec<Error>,
}

/// The writes of states that matter to the events, oldest first.
pub struct PastWrites<'a> {
    loaded: &'a LoadedStates,
    writes: Vec<PastWrite>,
}

/// One write of one state.
pub struct PastWrite {
    pub time: Timestamp,
    /// The state's position among today's.
    position: usize,
    /// The version that was written, or `None` if it is today's.
    version: Option<ListedFile>,
}

impl<'a> PastStates<'a> {
    /// Lists the versions of the states that were written after the first of the events. Returns
    /// the states before any of those versions, and the writes to apply to them.
    pub async fn list(
        loaded: &'a LoadedStates,
        event_times: &BTreeSet<Timestamp>,
    ) -> (Self, PastWrites<'a>) {
        let current = loaded.parsed_states.iter().cloned().map(Some).collect();
        let mut past = Self {
            loaded,
            current,
            history_starts: BTreeMap::new(),
            rolled_back: BTreeSet::new(),
            errors: Vec::new(),
        };
        let since = event_times.first().copied().unwrap_or(Timestamp::MAX);
        let origins = loaded.parsed_states.iter().map(|state| state.origin()).enumerate();
        let listings = origins.filter(|(_, origin)| origin.written >= Some(since)).map(
            async |(position, Origin { location, .. })| {
                (position, loaded.backend_of(location).versions(location, since).await)
            },
        );
        let listings: Vec<_> = stream::iter(listings).buffered(CONCURRENT_READS).collect().await;

        let mut writes = Vec::new();
        for (position, versions) in listings {
            let versions = versions.map_err(|error| past.errors.push(error)).unwrap_or_default();
            let own = writes_around(position, versions, event_times);
            let Some(first) = own.first() else {
                past.use_todays(position);
                continue;
            };
            past.current[position] = None;
            if first.time >= since {
                let location = loaded.parsed_states[position].origin().location.clone();
                past.history_starts.insert(location, first.time);
            }
            writes.extend(own);
        }
        writes.sort_by_key(|write| write.time);
        (past, PastWrites { loaded, writes })
    }

    /// Moves on to after a write, and returns the versions before and after it. If the version
    /// could not be read, today's takes the place of all that follow.
    pub fn apply(
        &mut self,
        write: &PastWrite,
        state: Result<Arc<ParsedState>>,
    ) -> Vec<Arc<ParsedState>> {
        let position = write.position;
        let before = self.current[position].clone();
        if before
            .as_ref()
            .is_some_and(|state| Arc::ptr_eq(state, &self.loaded.parsed_states[position]))
        {
            return Vec::new();
        }
        match state {
            Ok(state) => self.current[position] = Some(state),
            Err(error) => {
                self.errors.push(error);
                self.use_todays(position);
            }
        }
        if let (Some(before), Some(after)) = (&before, &self.current[position]) {
            let [(old, _), (new, _)] = [before, after].map(|state| state.rank_and_hashes());
            if new.lineage == old.lineage && new.serial < old.serial {
                self.rolled_back.insert(new.location.into());
            } else if new.serial != old.serial {
                self.rolled_back.remove(new.location);
            }
        }
        before.into_iter().chain(self.current[position].clone()).collect()
    }

    fn use_todays(&mut self, position: usize) {
        let today = &self.loaded.parsed_states[position];
        let Origin { location, written, .. } = today.origin();
        self.history_starts.extend(written.map(|written| (location.clone(), written)));
        self.current[position] = Some(today.clone());
    }

    /// An index of what is needed to judge these resources at this moment.
    pub fn index_related<'n>(
        &self,
        names: impl IntoIterator<Item = (&'n str, ResourceId)>,
    ) -> Arc<Index> {
        let states: Vec<_> = self.current.iter().flatten().cloned().collect();
        let declared = declare_related(&states, names);
        let mut index = index_of(declared, &precedence_of(&states), self.loaded.incomplete);
        index.history_starts = self.history_starts.clone();
        index.rolled_back = self.rolled_back.clone();
        index.into()
    }

    /// Says which states lack the versions that their events should be judged against, and why.
    pub fn warning(&self) -> Option<String> {
        let first = self.history_starts.keys().next()?;
        let cause = match self.errors.first() {
            Some(error) => {
                format!("{error}; this needs s3:ListBucketVersions and s3:GetObjectVersion")
            }
            None => format!("{first} has no version that old"),
        };
        let states = counted(self.history_starts.len(), "state");
        Some(format!(
            "some events are older than the oldest version of {states}, so a manual change that a \
             refresh has recorded since is uncertain ({cause})"
        ))
    }
}

impl PastWrites<'_> {
    /// Downloads the versions in order, a few ahead. Each gets today's source facts, because those
    /// of its time are not kept with it.
    pub fn read(
        &self,
        reader: &Reader,
    ) -> impl Stream<Item = (&PastWrite, Result<Arc<ParsedState>>)> {
        let read = async |write: &PastWrite| {
            let today = &self.loaded.parsed_states[write.position];
            let Some(version) = &write.version else { return Ok(today.clone()) };
            let backend = self.loaded.backend_of(&version.location);
            let json = reader.open(backend, version, backend.read_version(version)).await?;
            let chunks = parse::from_bytes(json).await;
            let chunks = chunks.map_err(|cause| Error::at(&version.location, cause))?;
            let origin = Origin { written: version.written, ..today.origin().clone() };
            Ok(Arc::new(ParsedState::new(chunks, origin)))
        };
        stream::iter(&self.writes)
            .map(move |write| async move { (write, read(write).await) })
            .buffered(CONCURRENT_READS)
    }
}

/// The writes of one state that come just before or just after some event, and the last. The
/// others change no finding, so they are not downloaded.
fn writes_around(
    position: usize,
    mut versions: Vec<ListedFile>,
    event_times: &BTreeSet<Timestamp>,
) -> Vec<PastWrite> {
    versions.retain(|version| version.size > 0 && version.written.is_some());
    versions.reverse();
    let times: Vec<_> = versions.iter().filter_map(|version| version.written).collect();
    let write = |(number, version): (usize, ListedFile)| {
        let time = times[number];
        let Some(next) = times.get(number + 1) else {
            return Some(PastWrite { time, position, version: None });
        };
        let previous = number.checked_sub(1).map_or(Timestamp::MIN, |number| times[number]);
        let is_needed = number == 0 || event_times.range(previous..=*next).next().is_some();
        is_needed.then_some(PastWrite { time, position, version: Some(version) })
    };
    versions.into_iter().enumerate().filter_map(write).collect()
}
