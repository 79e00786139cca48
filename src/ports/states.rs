//! Where states are kept, and what is needed to read them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Result;
use crate::drift::index::Index;
use crate::ledger::LedgerEntry;
use crate::terraform::facts::SourceFacts;

/// A file or folder of states, or an S3 prefix.
#[async_trait]
pub trait StateBackend: Send + Sync {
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
    fn facts_for(&self, state: &str) -> Option<Result<Arc<SourceFacts>>>;
}

/// What the states declare, whether it is all at hand or has to be looked up.
#[async_trait]
pub trait States: Send + Sync {
    /// An index with at least what bears on this dossier. There is none while the states are being
    /// indexed.
    async fn index_for(&self, entry: &LedgerEntry) -> Result<Option<Arc<Index>>>;
    /// Whether a state has been written since it was indexed. If so, ask again.
    async fn has_changed(&self, location: &str) -> bool;
}

#[async_trait]
impl States for Arc<Index> {
    async fn index_for(&self, _: &LedgerEntry) -> Result<Option<Arc<Index>>> {
        Ok(Some(self.clone()))
    }

    async fn has_changed(&self, _: &str) -> bool {
        false
    }
}
