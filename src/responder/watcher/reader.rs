//! From one object in a store to what it declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::catalog::{self, Origin};
use crate::drift::index::Declared;
use crate::responder::ports::{Error, Keys, Listed, Result, Sources, Store};
use crate::terraform::facts::{self, Facts};
use crate::terraform::state::encrypted::{Envelope, Lock};
use crate::terraform::state::{State, looks_like_state};
use crate::text;

pub const LOCK_SUFFIX: &str = ".tflock";
/// Objects with these endings are never states, so they are not even looked into.
const NEVER_STATES: [&str; 9] =
    [LOCK_SUFFIX, facts::SUFFIX, ".backup", ".lock.info", ".tf", ".hcl", ".zip", ".gz", "/"];
/// A state gives itself away within its first few lines.
const HEAD: u64 = 1024;

/// What reading a state may need besides the state.
pub struct Reader {
    pub keys: Box<dyn Keys>,
    /// Facts for each state that they fit.
    pub source: Option<Arc<Facts>>,
    /// Facts for the other states, in place of those that lie beside them.
    pub sources: Option<Box<dyn Sources>>,
}

/// What became of one object at one version.
#[derive(Clone, Default)]
pub struct Known {
    /// Empty after a failure that may pass, so that the object is read again.
    pub version: String,
    /// The last version that could be read.
    pub declared: Option<Arc<Declared>>,
    /// Its facts come from code, and not from a file beside it.
    pub from_code: bool,
    pub unreadable: bool,
    pub error: Option<Error>,
    pub warning: Option<String>,
}

/// An object that may be a state, and what lies beside it.
pub struct Candidate<'a> {
    store: &'a dyn Store,
    pub listed: &'a Listed,
    facts: Option<&'a Listed>,
    lock: Option<&'a Listed>,
}

impl Reader {
    /// `alone` says that there is one state, which the source is then meant for.
    pub async fn read(&self, candidate: &Candidate<'_>, before: Known, alone: bool) -> Known {
        let Candidate { store, listed, facts, .. } = *candidate;
        let location = &listed.location;
        let version = format!("{} {}", listed.version, facts.map_or("", |facts| &facts.version));
        if before.version == version {
            return before;
        }
        let unreadable = |version, error| Known {
            version,
            unreadable: true,
            error: Some(error),
            ..before.clone()
        };
        let bytes = match self.content(candidate).await {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Known { version, ..Known::default() },
            Err(error) => return unreadable(String::new(), error),
        };
        let state = match State::parse(&bytes) {
            Ok(state) => state,
            Err(cause) => return unreadable(version, Error::at(location, cause)),
        };

        let mut known = Known { version, ..Known::default() };
        let mut found = self.code_for(location, &state, alone, &mut known.warning);
        known.from_code = found.is_some();
        if let Some(Listed { location, .. }) = facts.filter(|_| found.is_none()) {
            let parse = |bytes| {
                Facts::parse(&text::to_utf8(bytes)).map_err(|cause| Error::at(location, cause))
            };
            found = Some(store.read(location, None).await.and_then(parse).map(Arc::new));
        }
        // Without its facts a state still shows the same drift.
        let facts = found.transpose().unwrap_or_else(|error| {
            (known.version, known.error) = (String::new(), Some(error));
            None
        });
        let origin = Origin { location: location.clone(), written: listed.written, facts };
        Known { declared: Some(catalog::declare(&state, origin).into()), ..known }
    }

    /// Addresses repeat across states, so code that was not named for this state has to fit it.
    fn code_for(
        &self,
        location: &str,
        state: &State,
        alone: bool,
        warning: &mut Option<String>,
    ) -> Option<Result<Arc<Facts>>> {
        let fits = |facts: &Arc<Facts>| facts.fits(state.resources.iter().map(|it| &it.address));
        let given = self.source.clone().filter(|source| alone || fits(source));
        let found = given.map(Ok).or_else(|| self.sources.as_ref()?.facts_for(location));
        let consequence = match &found {
            _ if state.resources.is_empty() => None,
            Some(Ok(facts)) if !fits(facts) => Some(""),
            None if self.source.is_some() => Some(", so it is not used for this state"),
            _ => None,
        };
        *warning = consequence
            .map(|it| format!("{location}: most of its resources are not in the source{it}"));
        found
    }

    /// A backend's key can be anything, so an object under another name is told by how it begins.
    async fn content(&self, candidate: &Candidate<'_>) -> Result<Option<Vec<u8>>> {
        let Listed { location, size, .. } = candidate.listed;
        let read = async |head| candidate.store.read(location, head).await.map(text::to_utf8);
        // To Terraform, an empty object is no state.
        if *size == 0 || !candidate.must_be_a_state() && !looks_like_state(&read(Some(HEAD)).await?)
        {
            return Ok(None);
        }
        let bytes = read(None).await?;
        match Envelope::parse(&bytes).map_err(|cause| Error::at(location, cause))? {
            Some(envelope) => {
                self.decrypt(&envelope).await.map(Some).map_err(|cause| Error::at(location, cause))
            }
            None => Ok(Some(bytes)),
        }
    }

    async fn decrypt(&self, envelope: &Envelope) -> Result<Vec<u8>> {
        let mut failure = Error::new("its key provider is neither pbkdf2 nor aws_kms");
        for lock in envelope.locks() {
            let key = match lock {
                Lock::Passphrase(derivation) => {
                    (self.keys.passphrase().await).and_then(|passphrase| {
                        derivation.key(&passphrase).map_err(|it| Error::new(it.to_string()))
                    })
                }
                Lock::Kms { ciphertext_blob, encryption_context } => {
                    self.keys
                        .data_key(ciphertext_blob.0, encryption_context.unwrap_or_default())
                        .await
                }
            };
            match key.map(|key| envelope.open(&key)) {
                Ok(Some(state)) => return Ok(state),
                Ok(None) => failure = Error::new("the passphrase or key does not open it"),
                Err(error) => failure = error,
            }
        }
        Err(Error::at("the state is encrypted", failure))
    }
}

impl<'a> Candidate<'a> {
    pub fn all_in(
        store: &'a dyn Store,
        listing: &'a BTreeMap<String, Listed>,
    ) -> impl Iterator<Item = Self> {
        let beside = |listed: &Listed, suffix| listing.get(&format!("{}{suffix}", listed.location));
        let all = listing.values().map(move |listed| Self {
            store,
            listed,
            facts: beside(listed, facts::SUFFIX),
            lock: beside(listed, LOCK_SUFFIX),
        });
        all.filter(|it| {
            it.must_be_a_state()
                || !NEVER_STATES.iter().any(|end| it.listed.location.ends_with(end))
        })
    }

    fn must_be_a_state(&self) -> bool {
        let location = &self.listed.location;
        location.ends_with(".tfstate") || location == self.store.location()
    }

    /// Plans take the lock too, but write nothing. A lock that cannot be read has just been freed.
    pub async fn applying_since(&self) -> Option<Timestamp> {
        let lock = self.store.read(&self.lock?.location, None).await.ok()?;
        let lock: serde_json::Value = serde_json::from_slice(&lock).ok()?;
        let created = lock["Created"].as_str().and_then(|time| time.parse().ok());
        (lock["Operation"] == "OperationTypeApply").then(|| created.unwrap_or_default())
    }
}
