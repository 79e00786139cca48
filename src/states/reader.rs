//! Reads one state from its backend.

use std::sync::Arc;

use super::Candidate;
use crate::catalog::{self, DeclaredState, Origin};
use crate::ports::{Error, Keys, Listed, Result};
use crate::terraform::facts::SourceFacts;
use crate::terraform::state::encrypted::{Envelope, Lock};
use crate::terraform::state::{State, looks_like_state};
use crate::util::text;
use crate::util::threads::in_background;

/// A state gives itself away within its first few lines.
const HEAD: u64 = 1024;
pub const MAX_STATE_BYTES: u64 = 2 << 30;

/// Downloads and decrypts states.
pub struct Reader {
    pub keys: Box<dyn Keys>,
    /// A larger state is refused unread.
    pub max_bytes: u64,
}

/// The outcome of reading one object in a backend.
pub enum ReadResult<T> {
    /// The object is empty, or is some other kind of file.
    NotAState,
    /// Without its source facts a state still shows the same drift, so an error in those does not
    /// stop it from being used.
    Read { state: T, facts_error: Option<Error> },
    /// It could not be downloaded or decrypted. Another try may succeed.
    Unavailable(Error),
    /// It was downloaded, but is not a valid state. It will fail until it is written again.
    Invalid(Error),
}

impl<T> ReadResult<T> {
    pub fn state(&self) -> Option<&T> {
        if let Self::Read { state, .. } = self { Some(state) } else { None }
    }

    pub fn error(&self) -> Option<&Error> {
        match self {
            Self::NotAState => None,
            Self::Read { facts_error, .. } => facts_error.as_ref(),
            Self::Unavailable(error) | Self::Invalid(error) => Some(error),
        }
    }

    /// Whether there is a state whose resources are unknown.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Invalid(_))
    }

    /// Whether there is an error that may go away without the state being written.
    pub fn is_worth_retrying(&self) -> bool {
        self.error().is_some() && !matches!(self, Self::Invalid(_))
    }
}

impl Reader {
    /// Reads a state and the source facts beside it, and works out all that it declares.
    pub async fn declare(&self, candidate: &Candidate<'_>) -> ReadResult<DeclaredState> {
        let json = match self.content(candidate).await {
            Ok(Some(json)) => json,
            Ok(None) => return ReadResult::NotAState,
            Err(error) => return ReadResult::Unavailable(error),
        };
        let (origin, facts_error) = origin(candidate, facts_beside(candidate).await);
        let declare = move || State::parse(&json).map(|state| catalog::declare(&state, origin));
        match in_background(declare).await {
            Ok(state) => ReadResult::Read { state, facts_error },
            Err(cause) => ReadResult::Invalid(Error::at(&candidate.listed.location, cause)),
        }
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
                self.decrypt(&envelope).await.map(Some).map_err(|error| error.within(location))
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
        Err(failure.within("the state is encrypted"))
    }
}

/// Reads the file of source facts beside a state, if there is one.
pub(super) async fn facts_beside(candidate: &Candidate<'_>) -> Option<Result<Arc<SourceFacts>>> {
    let location = &candidate.facts?.location;
    let parse = |bytes| {
        SourceFacts::parse(&text::to_utf8(bytes)).map_err(|cause| Error::at(location, cause))
    };
    Some(candidate.backend.read(location, None).await.and_then(parse).map(Arc::new))
}

/// A state's origin with these source facts, or without them and with their error.
pub(super) fn origin(
    candidate: &Candidate<'_>,
    facts: Option<Result<Arc<SourceFacts>>>,
) -> (Origin, Option<Error>) {
    let (facts, error) = match facts.transpose() {
        Ok(facts) => (facts, None),
        Err(error) => (None, Some(error)),
    };
    let Listed { location, written, .. } = candidate.listed;
    (Origin { location: location.clone(), written: *written, facts }, error)
}
