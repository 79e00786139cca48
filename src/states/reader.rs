//! Reads one state from its backend.

use std::sync::Arc;

use super::{Candidate, parse};
use crate::catalog::{DeclaredState, Origin};
use crate::ports::StateBackend;
use crate::ports::{Error, ErrorKind, Keys, ListedFile, Result};
use crate::terraform::facts::SourceFacts;
use crate::terraform::state::encrypted::{Envelope, KeyProvider};
use crate::terraform::state::looks_like_state;
use crate::util::text;

/// The first few lines of a file are enough to show whether it is a state.
const HEAD_BYTES: u64 = 1024;
/// The default for [`Reader::max_bytes`]: 2 GiB.
pub const MAX_STATE_BYTES: u64 = 2 << 30;

/// Downloads and decrypts states.
pub struct Reader {
    pub keys: Box<dyn Keys>,
    /// A larger state is refused without being downloaded.
    pub max_bytes: u64,
}

/// The outcome of reading one file in a backend.
pub enum ReadResult<T> {
    /// The file is empty, or is not a Terraform state.
    NotAState,
    /// The backend refuses to give the file, and nothing suggests that it is a state. A state
    /// bucket often has logs that are archived, or that belong to someone else.
    Refused(Error),
    /// The state was read. It shows the same drift without its source facts, so an error in those
    /// does not stop it from being used.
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
            Self::NotAState | Self::Refused(_) => None,
            Self::Read { facts_error, .. } => facts_error.as_ref(),
            Self::Unavailable(error) | Self::Invalid(error) => Some(error),
        }
    }

    pub fn refusal(&self) -> Option<&Error> {
        if let Self::Refused(error) = self { Some(error) } else { None }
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
        let json = match self.download(candidate).await {
            Ok(json) => json,
            Err(result) => return result,
        };
        let (origin, facts_error) = origin(candidate, facts_beside(candidate).await);
        match parse::declare(json, origin).await {
            Ok(state) => ReadResult::Read { state, facts_error },
            Err(cause) => ReadResult::Invalid(Error::at(&candidate.listed.location, cause)),
        }
    }

    /// Downloads a state's JSON and decrypts it if need be. Returns `None` if the file is not a
    /// state.
    pub async fn content(&self, candidate: &Candidate<'_>) -> Result<Option<Vec<u8>>> {
        match self.download::<()>(candidate).await {
            Ok(json) => Ok(Some(json)),
            Err(result) => result.error().cloned().map_or(Ok(None), Err),
        }
    }

    /// The same as [`Self::content`], but says why there is none. A backend's key can be anything,
    /// so a file that is not named like a state is recognised by its first bytes.
    pub(super) async fn download<T>(
        &self,
        candidate: &Candidate<'_>,
    ) -> Result<Vec<u8>, ReadResult<T>> {
        let Candidate { backend, listed, .. } = candidate;
        // Terraform treats an empty file as no state.
        if listed.size == 0 {
            return Err(ReadResult::NotAState);
        }
        if !candidate.must_be_a_state() {
            match backend.read(&listed.location, Some(HEAD_BYTES)).await.map(text::to_utf8) {
                Ok(head) if looks_like_state(&head) => {}
                Ok(_) => return Err(ReadResult::NotAState),
                Err(error) if error.kind() == ErrorKind::Denied && !candidate.seems_a_state() => {
                    return Err(ReadResult::Refused(error));
                }
                Err(error) => return Err(ReadResult::Unavailable(error)),
            }
        }
        let bytes = backend.read(&listed.location, None);
        self.open(*backend, listed, bytes).await.map_err(ReadResult::Unavailable)
    }

    /// Awaits the download of a state unless it is too large, and decrypts it if need be.
    pub(super) async fn open(
        &self,
        backend: &dyn StateBackend,
        listed: &ListedFile,
        download: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<Vec<u8>> {
        let ListedFile { location, size, .. } = listed;
        // A size of `u64::MAX` means unknown, as for a pipe.
        if (self.max_bytes + 1..u64::MAX).contains(size) {
            let [size, limit] = [size, &self.max_bytes].map(|bytes| bytes >> 20);
            return Err(Error::at(
                location,
                format!("the state has {size} MB, and the limit is {limit} MB"),
            ));
        }
        let bytes = text::to_utf8(download.await?);
        match Envelope::parse(&bytes).map_err(|cause| Error::at(location, cause))? {
            Some(envelope) => self
                .decrypt(&envelope, backend.region())
                .await
                .map_err(|error| error.within(location)),
            None => Ok(bytes),
        }
    }

    /// Tries each of the state's key providers in turn. If none works, returns the last error.
    async fn decrypt(&self, envelope: &Envelope, region: Option<String>) -> Result<Vec<u8>> {
        let mut failure = Error::new("its key provider is neither pbkdf2 nor aws_kms");
        for lock in envelope.key_providers() {
            let key = match lock {
                KeyProvider::Passphrase(derivation) => {
                    (self.keys.passphrase().await).and_then(|passphrase| {
                        derivation.key(&passphrase).map_err(|cause| Error::new(cause.to_string()))
                    })
                }
                KeyProvider::Kms { ciphertext_blob, encryption_context } => {
                    self.keys
                        .data_key(
                            ciphertext_blob.0,
                            encryption_context.unwrap_or_default(),
                            region.clone(),
                        )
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

/// Makes a state's [`Origin`]. If its source facts could not be read, the origin has none and their
/// error is returned with it.
pub(super) fn origin(
    candidate: &Candidate<'_>,
    facts: Option<Result<Arc<SourceFacts>>>,
) -> (Origin, Option<Error>) {
    let (facts, error) = match facts.transpose() {
        Ok(facts) => (facts, None),
        Err(error) => (None, Some(error)),
    };
    let ListedFile { location, written, .. } = candidate.listed;
    (Origin { location: location.clone(), written: *written, facts }, error)
}
