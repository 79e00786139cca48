//! What the responder needs from the world: states with their keys and code, a ledger and a shelf,
//! sinks, CloudTrail's history, and the time.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::catalog::live::Request;
use crate::drift::dossier::Dossier;
use crate::drift::finding::Finding;
use crate::drift::index::Index;
use crate::drift::object::Object;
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
    /// At least this one object, and whatever lies beside it.
    async fn list_at(&self, _location: &str) -> Result<Vec<Listed>> {
        self.list().await
    }
    /// The locks that are kept apart from the states: each state's location, and the lock's JSON.
    async fn locks(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(Vec::new())
    }
    /// Reads a whole object, or at least its first `head` bytes.
    async fn read(&self, location: &str, head: Option<u64>) -> Result<Vec<u8>>;
    /// The object as a stream, where that costs nothing.
    fn open(&self, _location: &str) -> Option<Box<dyn std::io::Read + Send>> {
        None
    }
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

    /// One dossier's findings, which a ledger in memory can give without copying the rest.
    async fn findings(&self, key: &str) -> Result<Vec<Finding>> {
        Ok(self.load(key).await?.map(|(dossier, _)| dossier.into_findings()).unwrap_or_default())
    }
}

/// What the states declare, whether it is all at hand or has to be looked up.
#[async_trait]
pub trait States: Send + Sync {
    /// An index with at least what bears on this dossier. There is none while the states are being
    /// indexed.
    async fn about(&self, dossier: &Dossier) -> Result<Option<Arc<Index>>>;
    /// Whether a state has been written since it was indexed. If so, ask again.
    async fn has_moved_on(&self, location: &str) -> bool;
}

#[async_trait]
impl States for Arc<Index> {
    async fn about(&self, _: &Dossier) -> Result<Option<Arc<Index>>> {
        Ok(Some(self.clone()))
    }

    async fn has_moved_on(&self, _: &str) -> bool {
        false
    }
}

/// Where the function keeps all that is not a dossier: text, in named rows of named groups.
#[async_trait]
pub trait Shelf: Send + Sync {
    async fn get(&self, group: &str, name: &str) -> Result<Option<Row>>;
    /// In the order of their names.
    async fn group(&self, group: &str) -> Result<Vec<Row>>;
    /// As [`Ledger::save`].
    async fn swap(&self, group: &str, name: &str, body: String, read: u64) -> Result<bool>;
    /// Writes and deletes rows without conditions. If it fails, some may be done.
    async fn write(&self, rows: Vec<Put>) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub name: String,
    pub body: String,
    pub revision: u64,
}

#[derive(Debug, Clone)]
pub struct Put {
    pub group: String,
    pub name: String,
    /// With none, the row is deleted.
    pub body: Option<String>,
}

#[async_trait]
pub trait Sink: Send + Sync {
    fn manner(&self) -> Manner;
    /// Sends one message. Only a chat is given more than one finding.
    async fn send(&self, findings: &[Finding]) -> Result<(), SinkError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It takes every finding, as fast as they come.
    Queue,
    /// As a queue, but it may ask for a pause.
    Webhook,
    /// People read it, so it gets few messages.
    Chat,
}

#[derive(Debug, thiserror::Error)]
pub enum SinkError {
    /// Other alerts would fare no better just now.
    #[error(transparent)]
    Down(#[from] Error),
    #[error(transparent)]
    Refused(Error),
    #[error("it asks for a pause of {0:#}")]
    Busy(SignedDuration),
}

/// The watched accounts themselves.
#[async_trait]
pub trait Cloud: Send + Sync {
    /// Makes a call in the account and region of `scope`. There is no answer if what it names does
    /// not exist.
    async fn call(&self, scope: &Object, request: &Request) -> Result<Option<serde_json::Value>>;
}

/// CloudTrail's history of writes.
#[async_trait]
pub trait History: Send + Sync {
    /// One page of the records in a span of time, newest first.
    async fn page(
        &self,
        stream: &Stream,
        span: [Timestamp; 2],
        token: Option<String>,
    ) -> Result<Page>;
}

/// The events of one account in one region.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Stream {
    pub account: String,
    pub region: String,
    /// The role to read them as, unless they are the caller's own.
    pub role: Option<String>,
}

pub struct Page {
    pub records: Vec<String>,
    pub next: Option<String>,
}

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
    async fn sleep(&self, time: SignedDuration);
}

/// The time that some work may take.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub clock: &'a dyn Clock,
    pub until: Timestamp,
}

impl Budget<'_> {
    pub fn has_time(&self) -> bool {
        self.clock.now() < self.until
    }

    /// Half of what is left.
    pub fn half(self) -> Self {
        let now = self.clock.now();
        Self { until: later(now, self.until.duration_since(now) / 2), ..self }
    }
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}
