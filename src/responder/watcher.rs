//! Finds the states in the stores, with their source facts and locks, and keeps an index of them.
//! A refresh reads only what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::ports::{Error, Listed, Result, Store};
use crate::catalog::{self, Origin};
use crate::drift::index::{Declared, Index};
use crate::terraform::facts::{self, Facts};
use crate::terraform::state::{State, looks_like_state};
use crate::text;

pub const LOCK_SUFFIX: &str = ".tflock";
/// Objects with these endings are never states, so they are not even looked into.
const NEVER_STATES: [&str; 9] =
    [LOCK_SUFFIX, facts::SUFFIX, ".backup", ".lock.info", ".tf", ".hcl", ".zip", ".gz", "/"];
/// A state gives its lineage within its first few lines.
const HEAD: u64 = 1024;
const CONCURRENT_READS: usize = 8;

#[derive(Default)]
pub struct Watcher {
    stores: Vec<Box<dyn Store>>,
    /// Facts for each state that they fit, in place of those that lie beside it.
    source: Option<Arc<Facts>>,
    known: BTreeMap<String, Known>,
    index: Index,
    /// What the index was built from.
    fingerprint: String,
    /// What could not be read at the last refresh.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

/// What became of one object at one version.
#[derive(Clone, Default)]
struct Known {
    /// Empty after a failure that may pass, so that the object is read again.
    version: String,
    /// The last version that could be read.
    declared: Option<Arc<Declared>>,
    unreadable: bool,
    error: Option<Error>,
    warning: Option<String>,
}

/// An object that may be a state.
struct Candidate<'a> {
    store: &'a dyn Store,
    listed: &'a Listed,
    facts: Option<&'a Listed>,
    lock: Option<&'a Listed>,
}

impl Watcher {
    pub fn new(stores: Vec<Box<dyn Store>>, source: Option<Facts>) -> Self {
        Self { stores, source: source.map(Arc::new), ..Self::default() }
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
            listings.iter().flat_map(|(store, all)| candidates(*store, all)).collect();
        let alone = candidates.iter().filter(|it| it.must_be_a_state()).count() == 1;
        let reads: Vec<_> =
            candidates.iter().map(|candidate| self.read(candidate, alone)).collect();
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

    /// Writes the watcher's source facts beside each state that they fit, and returns where.
    pub async fn publish_source(&self, json: &[u8]) -> Result<Vec<String>> {
        let mut written = BTreeSet::new();
        for store in &self.stores {
            for listed in store.list().await? {
                let declared = self.known.get(&listed.location).and_then(|it| it.declared.as_ref());
                let facts = declared.and_then(|declared| declared.facts.as_ref());
                if facts.zip(self.source.as_ref()).is_some_and(|(its, ours)| Arc::ptr_eq(its, ours))
                {
                    let location = listed.location + facts::SUFFIX;
                    store.write(&location, json.into()).await?;
                    written.insert(location);
                }
            }
        }
        Ok(written.into_iter().collect())
    }

    /// `alone` says that there is one state, which the source is then meant for.
    async fn read(&self, candidate: &Candidate<'_>, alone: bool) -> Known {
        let Candidate { store, listed, facts, .. } = *candidate;
        let location = &listed.location;
        let version = format!("{} {}", listed.version, facts.map_or("", |facts| &facts.version));
        let before = self.known.get(location).cloned().unwrap_or_default();
        if before.version == version {
            return before;
        }
        let unreadable = |version, error| Known {
            version,
            unreadable: true,
            error: Some(error),
            ..before.clone()
        };
        let bytes = match candidate.content().await {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Known { version, ..Known::default() },
            Err(error) => return unreadable(String::new(), error),
        };
        let state = match State::parse(&bytes) {
            Ok(state) => state,
            Err(cause) => return unreadable(version, Error::at(location, cause)),
        };

        let mut known = Known { version, ..Known::default() };
        let fits = |source: &Arc<Facts>| source.fits(state.resources.iter().map(|it| &it.address));
        let mut origin = Origin {
            location: location.clone(),
            written: listed.written,
            facts: self.source.clone().filter(|source| alone || fits(source)),
        };
        if self.source.as_ref().is_some_and(|source| !fits(source)) {
            let consequence = if alone { "" } else { ", so it is not used for this state" };
            known.warning = Some(format!(
                "{location}: most of its resources are not in the source{consequence}"
            ));
        }
        if let Some(Listed { location, .. }) = facts.filter(|_| origin.facts.is_none()) {
            let parse = |bytes| {
                Facts::parse(&text::to_utf8(bytes)).map_err(|cause| Error::at(location, cause))
            };
            match store.read(location, None).await.and_then(parse) {
                Ok(facts) => origin.facts = Some(facts.into()),
                Err(error) => (known.version, known.error) = (String::new(), Some(error)),
            }
        }
        Known { declared: Some(catalog::declare(&state, origin).into()), ..known }
    }
}

fn candidates<'a>(
    store: &'a dyn Store,
    listing: &'a BTreeMap<String, Listed>,
) -> impl Iterator<Item = Candidate<'a>> {
    let beside = |listed: &Listed, suffix| listing.get(&format!("{}{suffix}", listed.location));
    let all = listing.values().map(move |listed| Candidate {
        store,
        listed,
        facts: beside(listed, facts::SUFFIX),
        lock: beside(listed, LOCK_SUFFIX),
    });
    all.filter(|candidate| {
        let location = &candidate.listed.location;
        candidate.must_be_a_state() || !NEVER_STATES.iter().any(|ending| location.ends_with(ending))
    })
}

impl Candidate<'_> {
    fn must_be_a_state(&self) -> bool {
        let location = &self.listed.location;
        location.ends_with(".tfstate") || location == self.store.location()
    }

    /// A backend's key can be anything, so an object under another name is told by how it begins.
    async fn content(&self) -> Result<Option<Vec<u8>>> {
        let read = async |head| {
            Ok::<_, Error>(text::to_utf8(self.store.read(&self.listed.location, head).await?))
        };
        // To Terraform, an empty object is no state.
        if self.listed.size == 0
            || !self.must_be_a_state() && !looks_like_state(&read(Some(HEAD)).await?)
        {
            return Ok(None);
        }
        read(None).await.map(Some)
    }

    /// Plans take the lock too, but write nothing. A lock that cannot be read has just been freed.
    async fn applying_since(&self) -> Option<Timestamp> {
        let lock = self.store.read(&self.lock?.location, None).await.ok()?;
        let lock: serde_json::Value = serde_json::from_slice(&lock).ok()?;
        let created = lock["Created"].as_str().and_then(|time| time.parse().ok());
        (lock["Operation"] == "OperationTypeApply").then(|| created.unwrap_or_default())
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
