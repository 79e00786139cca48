//! Finds the states in the stores, with their source facts, and reads them all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{Listing, ReadResult, Reader};
use crate::catalog::{DeclaredState, ParsedState, declare_around};
use crate::drift::index::Index;
use crate::model::ResourceId;
use crate::ports::{Error, Result, StateBackend};
use crate::terraform::facts::{self, SourceFacts};
use crate::util::text::to_utf8;
use crate::util::threads::{cores, spread};

const CONCURRENT_READS: usize = 8;

pub struct LoadedStates {
    backends: Vec<Box<dyn StateBackend>>,
    /// With the position of each one's store.
    known: BTreeMap<String, (usize, ReadResult)>,
    /// The newest of each lineage.
    pub parsed_states: Vec<Arc<ParsedState>>,
    incomplete: bool,
    /// What could not be read.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl LoadedStates {
    pub async fn read(backends: Vec<Box<dyn StateBackend>>, reader: &Reader) -> Self {
        let (mut listings, mut errors) = (Vec::new(), Vec::new());
        for (position, backend) in backends.iter().enumerate() {
            match backend.list().await {
                Ok(listed) => listings.push((position, Listing::new(backend.as_ref(), listed))),
                Err(error) => errors.push(error),
            }
        }
        let mut incomplete = !errors.is_empty();
        let candidates: Vec<_> =
            listings.iter().flat_map(|(at, all)| all.candidates().map(|it| (*at, it))).collect();
        let reads = candidates.iter().map(async |(at, it)| {
            (it.listed.location.clone(), (*at, reader.read(it, candidates.len() == 1).await))
        });
        let known: BTreeMap<_, _> = stream::iter(reads).buffered(CONCURRENT_READS).collect().await;
        let all = || known.values().map(|(_, known)| known);

        for (_, listing) in &listings {
            let mut found = listing.candidates().map(|it| &known[&it.listed.location].1);
            if !found.any(|it| it.parsed.is_some() || it.unreadable) {
                errors
                    .push(Error::at(listing.backend.location(), "no Terraform state found there"));
            }
        }
        errors.extend(all().filter_map(|known| known.error.clone()));
        let mut warnings: Vec<_> = all().filter_map(|known| known.warning.clone()).collect();
        incomplete |= all().any(|known| known.unreadable);

        let mut parsed_states = all().filter_map(|known| known.parsed.clone()).collect();
        warnings.append(&mut keep_the_newest(&mut parsed_states, |it: &Arc<ParsedState>| {
            it.lineage_and_serial()
        }));
        Self { backends, known, parsed_states, incomplete, errors, warnings }
    }

    pub fn index(&self) -> Arc<Index> {
        self.index_of(spread(&self.parsed_states, cores(), |parsed| parsed.declare()))
    }

    /// An index with only what bears on these objects, which is much quicker to make.
    pub fn index_around<'a>(
        &self,
        names: impl IntoIterator<Item = (&'a str, ResourceId)>,
    ) -> Arc<Index> {
        self.index_of(declare_around(&self.parsed_states, names))
    }

    fn index_of(&self, states: Vec<DeclaredState>) -> Arc<Index> {
        let mut index = Index::new(states.into_iter().map(Arc::new).collect());
        index.incomplete = self.incomplete;
        index.into()
    }

    /// The states beside which lie other facts than those that were just read from code.
    pub async fn outdated_facts(&self) -> BTreeSet<String> {
        let mut outdated = BTreeSet::new();
        for (location, (backend, known)) in self.known.iter().filter(|it| it.1.1.from_code) {
            let beside = format!("{location}{}", facts::SUFFIX);
            if let Some(facts) = known.parsed.as_ref().and_then(|it| it.origin().facts.as_deref())
                && let Ok(bytes) = self.backends[*backend].read(&beside, None).await
                && !SourceFacts::parse(&to_utf8(bytes))
                    .is_ok_and(|it| it.to_json() == facts.to_json())
            {
                outdated.insert(location.clone());
            }
        }
        outdated
    }

    /// Writes beside each state the facts that were read from code for it, and returns where.
    pub async fn publish_facts(&self) -> Result<BTreeSet<String>> {
        let mut written = BTreeSet::new();
        for (location, (backend, known)) in self.known.iter().filter(|it| it.1.1.from_code) {
            if let Some(facts) = known.parsed.as_ref().and_then(|it| it.origin().facts.as_ref()) {
                let location = format!("{location}{}", facts::SUFFIX);
                self.backends[*backend].write(&location, facts.to_json().into()).await?;
                written.insert(location);
            }
        }
        Ok(written)
    }
}

/// Keeps one state of each lineage, in the order of their locations, and returns a warning for each
/// copy. `edition` gives a state's lineage, serial and location.
pub fn keep_the_newest<T>(
    states: &mut Vec<T>,
    lineage_and_serial: fn(&T) -> (&str, u64, &str),
) -> Vec<String> {
    states.sort_by_key(|state| std::cmp::Reverse(lineage_and_serial(state).1));
    let (mut newest, mut warnings) = (BTreeMap::<String, String>::new(), Vec::new());
    states.retain(|state| {
        let (lineage, _, location) = lineage_and_serial(state);
        let first = newest.entry(lineage.into()).or_insert_with(|| location.into());
        if first != location {
            warnings.push(format!(
                "{location}: passed over as a copy of {first}, which has the same lineage"
            ));
        }
        first == location
    });
    states.sort_by(|a, b| lineage_and_serial(a).2.cmp(lineage_and_serial(b).2));
    warnings
}
