//! What the responder needs from the world: somewhere to read states, their keys and code, a ledger, and sinks.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::drift::dossier::Dossier;
use crate::drift::finding::Finding;
use crate::terraform::facts::Facts;

/// A failure of the outside world, worded for a person: where, and why.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn at(place: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self(format!("{place}: {cause}"))
    }
}

/// A file or folder of states, or an S3 prefix.
#[async_trait]
pub trait Store: Send + Sync {
    /// As the user wrote it.
    fn location(&self) -> &str;
    async fn list(&self) -> Result<Vec<Listed>>;
    /// Reads a whole object, or at least its first `head` bytes.
    async fn read(&self, location: &str, head: Option<u64>) -> Result<Vec<u8>>;
    async fn write(&self, location: &str, bytes: Vec<u8>) -> Result<()>;
}

#[derive(Debug, Clone)]
pub struct Listed {
    pub location: String,
    /// Changes whenever the content does.
    pub version: String,
    pub size: u64,
    pub written: Option<Timestamp>,
}

/// What opens an encrypted state.
#[async_trait]
pub trait Keys: Send + Sync {
    async fn passphrase(&self) -> Result<String>;
    async fn data_key(
        &self,
        wrapped: Vec<u8>,
        context: BTreeMap<String, String>,
    ) -> Result<Vec<u8>>;
}

/// The code of each state, where it is at hand.
pub trait Sources: Send + Sync {
    fn facts_for(&self, state: &str) -> Option<Result<Arc<Facts>>>;
}

#[async_trait]
pub trait Ledger: Send + Sync {
    /// A dossier, and its revision.
    async fn load(&self, key: &str) -> Result<Option<(Dossier, u64)>>;
    /// Writes the next revision, unless someone else has since `read` was loaded; then it returns
    /// false. A new dossier was read at revision 0.
    async fn save(&self, dossier: &Dossier, read: u64) -> Result<bool>;
    /// The dossiers that need attention by a given time, or all of them.
    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>>;
}

#[async_trait]
pub trait Sink: Send + Sync {
    /// Names the sink in the outbox, so it never changes.
    fn name(&self) -> &'static str;
    async fn send(&self, finding: &Finding) -> Result<(), SinkError>;
}

#[derive(Debug, thiserror::Error)]
pub enum SinkError {
    /// Other alerts would fare no better just now.
    #[error(transparent)]
    Down(#[from] Error),
    #[error(transparent)]
    Refused(Error),
}
