//! Loads every state in the backends into memory, with its source facts, for the CLI.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use rayon::prelude::*;

use super::{Candidate, Listing, Loader, ReadResult};
use crate::catalog::{DeclaredState, ParsedState, declare_related};
use crate::drift::index::Index;
use crate::model::ResourceId;
use crate::ports::{Error, Result, StateBackend};
use crate::terraform::facts::{self, SourceFacts};
use crate::util::text::to_utf8;

const CONCURRENT_READS: usize = 8;

/// All the states that the CLI was given.
pub struct LoadedStates {
    backends: Vec<Box<dyn StateBackend>>,
    /// The states whose source facts were read from code, by location, each with the position of
    /// its backend.
    facts_from_code: BTreeMap<String, (usize, Arc<SourceFacts>)>,
    /// The newest state of each lineage.
    pub parsed_states: Vec<Arc<ParsedState>>,
    /// Whether some backend or state could not be read.
    incomplete: bool,
    /// Why each backend, state or file of source facts could not be read.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl LoadedStates {
    /// Loads every state in the backends. A failure goes in `errors`, and the other states are
    /// used.
    pub async fn read(backends: Vec<Box<dyn StateBackend>>, loader: &Loader) -> Self {
        let mut listings = Vec::new();
        let mut errors = Vec::new();
        for (position, backend) in backends.iter().enumerate() {
            match backend.list().await {
                Ok(listed) => listings.push((position, Listing::new(backend.as_ref(), listed))),
                Err(error) => errors.push(error),
            }
        }
        let mut incomplete = !errors.is_empty();
        let mut candidates = Vec::new();
        for (backend, listing) in &listings {
            candidates.extend(listing.candidates().map(|candidate| (*backend, candidate)));
        }
        let loads = candidates.iter().map(async |(backend, candidate)| {
            let result = loader.load(candidate, candidates.len() == 1).await;
            (&candidate.listed.location, (*backend, result))
        });
        let results: BTreeMap<_, _> =
            stream::iter(loads).buffered(CONCURRENT_READS).collect().await;

        for (_, listing) in &listings {
            let is_not_a_state = |candidate: Candidate| {
                let (_, result) = &results[&candidate.listed.location];
                matches!(result, ReadResult::NotAState)
            };
            if listing.candidates().all(is_not_a_state) {
                errors
                    .push(Error::at(listing.backend.location(), "no Terraform state found there"));
            }
        }
        let mut parsed_states = Vec::new();
        let mut warnings = Vec::new();
        let mut facts_from_code = BTreeMap::new();
        for (location, (backend, result)) in &results {
            errors.extend(result.error().cloned());
            incomplete |= result.is_unreadable();
            let Some(loaded) = result.state() else { continue };
            warnings.extend(loaded.warning.clone());
            parsed_states.push(loaded.parsed.clone());
            if let Some(facts) = loaded.parsed.origin().facts.clone().filter(|_| loaded.from_code) {
                facts_from_code.insert((*location).clone(), (*backend, facts));
            }
        }
        warnings.extend(keep_the_newest(&mut parsed_states, |state| {
            state.lineage_serial_and_location()
        }));
        Self { backends, facts_from_code, parsed_states, incomplete, errors, warnings }
    }

    /// An index of everything that the states declare.
    pub fn index(&self) -> Arc<Index> {
        self.index_of(self.parsed_states.par_iter().map(|parsed| parsed.declare()).collect())
    }

    /// An index with only what is needed to judge these resources, which is much quicker to build.
    /// Each resource is given with its account.
    pub fn index_related<'a>(
        &self,
        names: impl IntoIterator<Item = (&'a str, ResourceId)>,
    ) -> Arc<Index> {
        self.index_of(declare_related(&self.parsed_states, names))
    }

    fn index_of(&self, states: Vec<DeclaredState>) -> Arc<Index> {
        let mut index = Index::new(states.into_iter().map(Arc::new).collect());
        index.incomplete = self.incomplete;
        index.into()
    }

    /// The states whose facts file differs from the facts that were just read from their code.
    pub async fn outdated_facts(&self) -> BTreeSet<String> {
        let mut outdated = BTreeSet::new();
        for (location, (backend, facts)) in &self.facts_from_code {
            let beside = format!("{location}{}", facts::SUFFIX);
            if let Ok(bytes) = self.backends[*backend].read(&beside, None).await
                && !SourceFacts::parse(&to_utf8(bytes))
                    .is_ok_and(|stored| stored.to_json() == facts.to_json())
            {
                outdated.insert(location.clone());
            }
        }
        outdated
    }

    /// Stores beside each state the source facts that were read from its code. Returns the
    /// locations that it wrote.
    pub async fn publish_facts(&self) -> Result<BTreeSet<String>> {
        let mut written = BTreeSet::new();
        for (location, (backend, facts)) in &self.facts_from_code {
            let beside = format!("{location}{}", facts::SUFFIX);
            self.backends[*backend].write(&beside, facts.to_json().into()).await?;
            written.insert(beside);
        }
        Ok(written)
    }
}

/// Keeps the state with the highest serial in each lineage, sorted by location, and returns a
/// warning for each copy that it drops. `lineage_and_serial` also gives the state's location.
pub fn keep_the_newest<T>(
    states: &mut Vec<T>,
    lineage_serial_and_location: fn(&T) -> (&str, u64, &str),
) -> Vec<String> {
    states.sort_by_key(|state| {
        let (_, serial, _) = lineage_serial_and_location(state);
        std::cmp::Reverse(serial)
    });
    let mut newest = BTreeMap::<String, String>::new();
    let mut warnings = Vec::new();
    states.retain(|state| {
        let (lineage, _, location) = lineage_serial_and_location(state);
        let first = newest.entry(lineage.into()).or_insert_with(|| location.into());
        if first != location {
            warnings.push(format!(
                "{location}: passed over as a copy of {first}, which has the same lineage"
            ));
        }
        first == location
    });
    states.sort_by(|left, right| {
        let (_, _, left_location) = lineage_serial_and_location(left);
        let (_, _, right_location) = lineage_serial_and_location(right);
        left_location.cmp(right_location)
    });
    warnings
}
