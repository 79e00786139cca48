//! From one object in a store to what it declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::parse::{LARGE, in_pieces, small, whole};
use crate::catalog::{Origin, ParsedState, StateChunk};
use crate::ports::{Error, Keys, Listed, Result, Sources, StateBackend};
use crate::terraform::facts::{self, SourceFacts};
use crate::terraform::state::encrypted::{Envelope, Lock};
use crate::terraform::state::looks_like_state;
use crate::util::text;

pub const LOCK_SUFFIX: &str = ".tflock";
/// Objects with these endings are never states, so they are not even looked into.
const NEVER_STATES: [&str; 9] =
    [LOCK_SUFFIX, facts::SUFFIX, ".backup", ".lock.info", ".tf", ".hcl", ".zip", ".gz", "/"];
/// A state gives itself away within its first few lines.
const HEAD: u64 = 1024;
pub const MAX_STATE_BYTES: u64 = 2 << 30;

/// What reading a state may need besides the state.
pub struct Reader {
    pub keys: Box<dyn Keys>,
    /// Facts for each state that they fit.
    pub source: Option<Arc<SourceFacts>>,
    /// Facts for the other states, in place of those that lie beside them.
    pub sources: Option<Box<dyn Sources>>,
    /// A larger state is refused unread.
    pub max_bytes: u64,
}

/// What became of one object.
#[derive(Default)]
pub struct ReadResult {
    pub parsed: Option<Arc<ParsedState>>,
    /// Its facts come from code, and not from a file beside it.
    pub from_code: bool,
    pub unreadable: bool,
    /// The error may pass, so the object is worth reading again.
    pub is_passing: bool,
    pub error: Option<Error>,
    pub warning: Option<String>,
}

/// A store's objects, by location.
pub struct Listing<'a> {
    pub backend: &'a dyn StateBackend,
    objects: BTreeMap<String, Listed>,
}

/// An object that may be a state, and what lies beside it.
pub struct Candidate<'a> {
    backend: &'a dyn StateBackend,
    pub listed: &'a Listed,
    facts: Option<&'a Listed>,
    lock: Option<&'a Listed>,
}

impl Reader {
    /// `alone` says that there is one state, which the source is then meant for.
    pub async fn read(&self, candidate: &Candidate<'_>, alone: bool) -> ReadResult {
        let Candidate { backend, listed, facts, .. } = *candidate;
        let location = &listed.location;
        let unreadable = |error, is_passing| ReadResult {
            unreadable: true,
            is_passing,
            error: Some(error),
            ..ReadResult::default()
        };
        let chunks = match self.directly(candidate).await {
            Some(chunks) => chunks,
            None => match self.content(candidate).await {
                Ok(Some(bytes)) => match whole(bytes).await {
                    Ok(chunks) => chunks,
                    Err(cause) => return unreadable(Error::at(location, cause), false),
                },
                Ok(None) => return ReadResult::default(),
                Err(error) => return unreadable(error, true),
            },
        };

        let mut known = ReadResult::default();
        let mut found = self.code_for(location, &chunks, alone, &mut known.warning);
        known.from_code = found.is_some();
        if let Some(Listed { location, .. }) = facts.filter(|_| found.is_none()) {
            let parse = |bytes| {
                SourceFacts::parse(&text::to_utf8(bytes))
                    .map_err(|cause| Error::at(location, cause))
            };
            found = Some(backend.read(location, None).await.and_then(parse).map(Arc::new));
        }
        // Without its facts a state still shows the same drift.
        let facts = found.transpose().unwrap_or_else(|error| {
            (known.is_passing, known.error) = (true, Some(error));
            None
        });
        let origin = Origin { location: location.clone(), written: listed.written, facts };
        ReadResult { parsed: Some(ParsedState::new(chunks, origin).into()), ..known }
    }

    /// A plain state on disk is read where it is parsed, and a large one is never in memory whole.
    /// If it cannot be read so, it is read as any other.
    async fn directly(&self, candidate: &Candidate<'_>) -> Option<Vec<StateChunk>> {
        let Listed { location, size, .. } = candidate.listed;
        (candidate.must_be_a_state() && (1..=self.max_bytes).contains(size)).then_some(())?;
        let file = candidate.backend.open(location)?;
        if *size < LARGE { small(file, *size).await } else { in_pieces(file).await }
    }

    /// Addresses repeat across states, so code that was not named for this state has to fit it.
    fn code_for(
        &self,
        location: &str,
        chunks: &[StateChunk],
        alone: bool,
        warning: &mut Option<String>,
    ) -> Option<Result<Arc<SourceFacts>>> {
        let fits =
            |facts: &Arc<SourceFacts>| facts.fits(chunks.iter().flat_map(StateChunk::addresses));
        let given = self.source.clone().filter(|source| alone || fits(source));
        let found = given.map(Ok).or_else(|| self.sources.as_ref()?.facts_for(location));
        let consequence = match &found {
            _ if chunks.iter().flat_map(StateChunk::addresses).next().is_none() => None,
            Some(Ok(facts)) if !fits(facts) => Some(""),
            None if self.source.is_some() => Some(", so it is not used for this state"),
            _ => None,
        };
        *warning = consequence
            .map(|it| format!("{location}: most of its resources are not in the source{it}"));
        found
    }

    /// A backend's key can be anything, so an object under another name is told by how it begins.
    pub async fn content(&self, candidate: &Candidate<'_>) -> Result<Option<Vec<u8>>> {
        let Listed { location, size, .. } = candidate.listed;
        let read = async |head| candidate.backend.read(location, head).await.map(text::to_utf8);
        // To Terraform, an empty object is no state.
        if *size == 0 || !candidate.must_be_a_state() && !looks_like_state(&read(Some(HEAD)).await?)
        {
            return Ok(None);
        } else if (self.max_bytes + 1..u64::MAX).contains(size) {
            let [size, limit] = [size, &self.max_bytes].map(|bytes| bytes >> 20);
            return Err(Error::at(
                location,
                format!("the state has {size} MB, and the limit is {limit} MB"),
            ));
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

    fn must_be_a_state(&self) -> bool {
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
