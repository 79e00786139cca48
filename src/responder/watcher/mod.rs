//! Finds the states in the stores, with their source facts, and reads them all into one index.

mod reader;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};

pub use self::reader::{Candidate, Known, LOCK_SUFFIX, Listing, MAX_STATE_BYTES, Reader, applying};
use super::ports::{Error, Result, Store};
use crate::drift::index::{Declared, Index};
use crate::terraform::facts::{self, Facts};
use crate::text::to_utf8;

const CONCURRENT_READS: usize = 8;

pub struct Watcher {
    stores: Vec<Box<dyn Store>>,
    /// With the position of each one's store.
    known: BTreeMap<String, (usize, Known)>,
    pub index: Arc<Index>,
    /// What could not be read.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl Watcher {
    pub async fn read(stores: Vec<Box<dyn Store>>, reader: &Reader) -> Self {
        let (mut listings, mut errors) = (Vec::new(), Vec::new());
        for (position, store) in stores.iter().enumerate() {
            match store.list().await {
                Ok(listed) => listings.push((position, Listing::new(store.as_ref(), listed))),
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
            if !found.any(|it| it.declared.is_some() || it.unreadable) {
                errors.push(Error::at(listing.store.location(), "no Terraform state found there"));
            }
        }
        errors.extend(all().filter_map(|known| known.error.clone()));
        let mut warnings: Vec<_> = all().filter_map(|known| known.warning.clone()).collect();
        incomplete |= all().any(|known| known.unreadable);

        let states = all().filter_map(|known| known.declared.clone()).collect();
        let mut index = Index::new(newest_of_each_lineage(states, &mut warnings));
        index.incomplete = incomplete;
        Self { stores, known, index: index.into(), errors, warnings }
    }

    /// The states beside which lie other facts than those that were just read from code.
    pub async fn outdated_facts(&self) -> BTreeSet<String> {
        let mut outdated = BTreeSet::new();
        for (location, (store, known)) in self.known.iter().filter(|it| it.1.1.from_code) {
            let beside = format!("{location}{}", facts::SUFFIX);
            if let Some(facts) = known.declared.as_ref().and_then(|it| it.facts.as_deref())
                && let Ok(bytes) = self.stores[*store].read(&beside, None).await
                && !Facts::parse(&to_utf8(bytes)).is_ok_and(|it| it.to_json() == facts.to_json())
            {
                outdated.insert(location.clone());
            }
        }
        outdated
    }

    /// Writes beside each state the facts that were read from code for it, and returns where.
    pub async fn publish_facts(&self) -> Result<BTreeSet<String>> {
        let mut written = BTreeSet::new();
        for (location, (store, known)) in self.known.iter().filter(|it| it.1.1.from_code) {
            if let Some(facts) = known.declared.as_ref().and_then(|it| it.facts.as_ref()) {
                let location = format!("{location}{}", facts::SUFFIX);
                self.stores[*store].write(&location, facts.to_json().into()).await?;
                written.insert(location);
            }
        }
        Ok(written)
    }
}

pub fn newest_of_each_lineage(
    mut states: Vec<Arc<Declared>>,
    warnings: &mut Vec<String>,
) -> Vec<Arc<Declared>> {
    states.sort_by_key(|state| std::cmp::Reverse(state.serial));
    let mut newest: BTreeMap<String, String> = BTreeMap::new();
    states.retain(|state| {
        let first = newest.entry(state.lineage.clone()).or_insert_with(|| state.location.clone());
        if *first != state.location {
            warnings.push(format!(
                "{}: passed over as a copy of {first}, which has the same lineage",
                state.location
            ));
        }
        *first == state.location
    });
    states.sort_by(|a, b| a.location.cmp(&b.location));
    states
}
