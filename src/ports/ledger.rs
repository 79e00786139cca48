//! Reading a whole ledger, and changing a dossier without judging it.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{Attempt, Error, Result, compare_and_swap};
use crate::ledger::LedgerEntry;
use crate::model::Finding;

const CONCURRENT_READS: usize = 16;

#[async_trait]
pub trait Ledger: Send + Sync {
    /// A dossier, and its revision.
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>>;
    /// Writes the next revision, unless someone else has since `read` was loaded; then it returns
    /// false. A new dossier was read at revision 0.
    async fn save(&self, entry: &LedgerEntry, read: u64) -> Result<bool>;
    /// The dossiers that need attention by a given time, or all of them.
    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>>;

    /// One dossier's findings, which a ledger in memory can give without copying the rest.
    async fn findings(&self, key: &str) -> Result<Vec<Finding>> {
        Ok(self.load(key).await?.map(|(entry, _)| entry.into_findings()).unwrap_or_default())
    }
}

/// Acknowledgements that have run out are shown so, though nothing has judged them since.
pub async fn load_all(ledger: &dyn Ledger, now: Timestamp) -> Result<Vec<LedgerEntry>> {
    let keys = ledger.keys(None).await?;
    let loads = stream::iter(keys.iter().map(|key| ledger.load(key))).buffered(CONCURRENT_READS);
    let loaded: Vec<_> = loads.try_collect().await?;
    let mut entries: Vec<_> = loaded.into_iter().flatten().map(|(entry, _)| entry).collect();
    entries.iter_mut().for_each(|entry| entry.apply_journals(now));
    Ok(entries)
}

/// Changes an entry without judging it. `change` is called again if another worker writes the entry
/// first.
pub async fn amend<T>(
    ledger: &dyn Ledger,
    key: &str,
    mut change: impl FnMut(&mut LedgerEntry) -> T,
) -> Result<T> {
    compare_and_swap(key, async || {
        let loaded = ledger.load(key).await?;
        let (before, revision) = loaded.ok_or_else(|| Error::at(key, "it has left the ledger"))?;
        let mut entry = before.clone();
        let result = change(&mut entry);
        let is_saved = entry == before || ledger.save(&entry, revision).await?;
        Ok(Attempt::done_if(is_saved, result))
    })
    .await
}
