//! A key-value table for everything that the function stores besides the ledger.

use async_trait::async_trait;

use super::Result;

/// Stores text in named rows within named groups. It holds the index, the catch-up's cursors and
/// the rate limits.
#[async_trait]
pub trait RowStore: Send + Sync {
    async fn get(&self, group: &str, name: &str) -> Result<Option<Row>>;
    /// All the rows of a group, sorted by name.
    async fn group(&self, group: &str) -> Result<Vec<Row>>;
    /// Writes a row that was loaded at revision `read`, which is 0 for a new row. Returns false,
    /// and writes nothing, if another worker has written it since.
    async fn swap(&self, group: &str, name: &str, body: String, read: u64) -> Result<bool>;
    /// Writes and deletes rows unconditionally. This is not atomic: after an error, some of the
    /// rows may have been written.
    async fn write(&self, rows: Vec<Put>) -> Result<()>;
}

/// A row as it was read. Pass its `revision` to [`RowStore::swap`] to replace it.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub name: String,
    pub body: String,
    pub revision: u64,
}

/// One unconditional write or deletion.
#[derive(Debug, Clone)]
pub struct Put {
    pub group: String,
    pub name: String,
    /// `None` deletes the row.
    pub body: Option<String>,
}
