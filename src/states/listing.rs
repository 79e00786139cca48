//! Picks out the states from the objects in a backend, with the facts file and lock beside each.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::ports::{Listed, Result, StateBackend};
use crate::terraform::facts;

pub const LOCK_SUFFIX: &str = ".tflock";

/// Objects with these endings are never states, so they are not even looked into.
const NEVER_STATES: [&str; 9] =
    [LOCK_SUFFIX, facts::SUFFIX, ".backup", ".lock.info", ".tf", ".hcl", ".zip", ".gz", "/"];

/// A store's objects, by location.
pub struct Listing<'a> {
    pub backend: &'a dyn StateBackend,
    objects: BTreeMap<String, Listed>,
}

/// An object that may be a state, and what lies beside it.
pub struct Candidate<'a> {
    pub backend: &'a dyn StateBackend,
    pub listed: &'a Listed,
    pub facts: Option<&'a Listed>,
    lock: Option<&'a Listed>,
}

impl<'a> Listing<'a> {
    pub fn new(backend: &'a dyn StateBackend, listed: Vec<Listed>) -> Self {
        Self { backend, objects: listed.into_iter().map(|it| (it.location.clone(), it)).collect() }
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate<'_>> {
        self.objects.keys().filter_map(|location| self.candidate(location))
    }

    pub fn candidate(&self, location: &str) -> Option<Candidate<'_>> {
        let beside = |suffix| self.objects.get(&format!("{location}{suffix}"));
        let (backend, listed) = (self.backend, self.objects.get(location)?);
        let candidate =
            Candidate { backend, listed, facts: beside(facts::SUFFIX), lock: beside(LOCK_SUFFIX) };
        let may_be =
            candidate.must_be_a_state() || !NEVER_STATES.iter().any(|end| location.ends_with(end));
        may_be.then_some(candidate)
    }
}

impl Candidate<'_> {
    /// Changes whenever the state or its facts do.
    pub fn version(&self) -> String {
        format!("{} {}", self.listed.version, self.facts.map_or("", |facts| &facts.version))
    }

    pub fn must_be_a_state(&self) -> bool {
        let location = &self.listed.location;
        location.ends_with(".tfstate") || location == self.backend.location()
    }
}

/// Since when each state that is being applied has been locked, by either kind of lock.
pub async fn applying(listing: &Listing<'_>) -> Result<BTreeMap<String, Timestamp>> {
    let mut locks = listing.backend.locks().await?;
    for Candidate { listed, lock, .. } in listing.candidates() {
        // A lock that cannot be read has just been freed.
        if let Some(lock) = lock
            && let Ok(json) = listing.backend.read(&lock.location, None).await
        {
            locks.push((listed.location.clone(), json));
        }
    }
    // Plans take the lock too, but write nothing.
    let since = |(state, json): (String, Vec<u8>)| {
        let lock: serde_json::Value = serde_json::from_slice(&json).ok()?;
        let created = lock["Created"].as_str().and_then(|time| time.parse().ok());
        (lock["Operation"] == "OperationTypeApply").then(|| (state, created.unwrap_or_default()))
    };
    Ok(locks.into_iter().filter_map(since).collect())
}
