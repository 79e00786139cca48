//! Finds the states in the stores, with their source facts and locks, and keeps an index of them.
//! A refresh reads only what has changed.

mod reader;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use self::reader::{Candidate, Known};
pub use self::reader::{LOCK_SUFFIX, Reader};
use super::ports::{Error, Result, Store};
use crate::drift::index::{Declared, Index};
use crate::terraform::facts;
use crate::text;

const CONCURRENT_READS: usize = 8;

pub struct Watcher {
    stores: Vec<Box<dyn Store>>,
    reader: Reader,
    known: BTreeMap<String, Known>,
    index: Index,
    /// What the index was built from.
    fingerprint: String,
    /// What could not be read at the last refresh.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl Watcher {
    pub fn new(stores: Vec<Box<dyn Store>>, reader: Reader) -> Self {
        let (known, index, fingerprint, errors, warnings) = Default::default();
        Self { stores, reader, known, index, fingerprint, errors, warnings }
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Changes when the index does.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Fails only if no state at all can be read; see `errors` for the rest.
    pub async fn refresh(&mut self) -> Result<()> {
        let (mut listings, mut errors, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for store in &self.stores {
            match store.list().await {
                Ok(listing) => {
                    let by_location = listing.into_iter().map(|it| (it.location.clone(), it));
                    listings.push((store.as_ref(), by_location.collect::<BTreeMap<_, _>>()));
                }
                Err(error) => errors.push(error),
            }
        }
        let mut incomplete = !errors.is_empty();
        let candidates: Vec<_> =
            listings.iter().flat_map(|(store, all)| Candidate::all_in(*store, all)).collect();
        let before =
            |it: &Candidate| self.known.get(&it.listed.location).cloned().unwrap_or_default();
        let reads: Vec<_> = candidates
            .iter()
            .map(|it| self.reader.read(it, before(it), candidates.len() == 1))
            .collect();
        let read: Vec<_> = stream::iter(reads).buffered(CONCURRENT_READS).collect().await;

        let (mut known, mut applying) = (BTreeMap::new(), BTreeMap::new());
        for (candidate, read) in candidates.iter().zip(read) {
            let location = &candidate.listed.location;
            applying
                .extend(candidate.applying_since().await.map(|since| (location.clone(), since)));
            known.insert(location.clone(), read);
        }
        for (store, listing) in &listings {
            let found = |it: &Known| it.declared.is_some() || it.unreadable;
            if !listing.keys().filter_map(|location| known.get(location)).any(found) {
                errors.push(Error::at(store.location(), "no Terraform state found there"));
            }
        }
        errors.extend(known.values().filter_map(|known| known.error.clone()));
        warnings.extend(known.values().filter_map(|known| known.warning.clone()));
        incomplete |= known.values().any(|known| known.unreadable);

        let states = newest_of_each_lineage(&known, &mut warnings);
        let versions =
            known.iter().map(|(location, known)| format!("{location} {}", known.version));
        let fingerprint = text::digest(versions.chain([format!("{applying:?} {incomplete}")]));
        let none = states.is_empty();
        if fingerprint != self.fingerprint {
            self.index = Index::new(states);
            (self.index.applying, self.index.incomplete) = (applying, incomplete);
        }
        (self.known, self.fingerprint, self.errors, self.warnings) =
            (known, fingerprint, errors, warnings);
        if none {
            Err(Error::new("no Terraform state could be read, so nothing was judged"))
        } else {
            Ok(())
        }
    }

    /// Writes beside each state the facts that were read from code for it, and returns where.
    pub async fn publish_facts(&self) -> Result<BTreeSet<String>> {
        let mut written = BTreeSet::new();
        for store in &self.stores {
            for listed in store.list().await? {
                let known = self.known.get(&listed.location).filter(|known| known.from_code);
                if let Some(facts) = known.and_then(|known| known.declared.as_ref()?.facts.as_ref())
                {
                    let location = listed.location + facts::SUFFIX;
                    store.write(&location, facts.to_json().into()).await?;
                    written.insert(location);
                }
            }
        }
        Ok(written)
    }
}

fn newest_of_each_lineage(
    known: &BTreeMap<String, Known>,
    warnings: &mut Vec<String>,
) -> Vec<Arc<Declared>> {
    let mut states: Vec<_> = known.values().filter_map(|known| known.declared.clone()).collect();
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
