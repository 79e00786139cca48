//! A key-value table for everything that the function stores besides the ledger.

use async_trait::async_trait;

use super::Result;

/// Where the function keeps all that is not a dossier: text, in named rows of named groups.
#[async_trait]
pub trait RowStore: Send + Sync {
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
