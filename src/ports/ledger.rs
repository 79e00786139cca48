//! Where ledger entries are stored, with helpers to read them all or to change one.

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{Attempt, Error, Result, compare_and_swap};
use crate::ledger::LedgerEntry;
use crate::model::Finding;

const CONCURRENT_READS: usize = 16;

/// Stores one [`LedgerEntry`] for each AWS resource, under the key `ACCOUNT/REGION/KIND/ID`.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Returns the entry with this key, and its revision.
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>>;
    /// Saves an entry that was loaded at revision `read`, which is 0 for a new entry. Returns
    /// false, and saves nothing, if another worker has saved it since.
    async fn save(&self, entry: &LedgerEntry, read: u64) -> Result<bool>;
    /// The keys of the entries that need attention by the given time, or of all entries if there is
    /// no time. `Timestamp::MAX` includes every entry with an unresolved finding.
    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>>;

    /// One entry's findings. An in-memory ledger overrides this to avoid copying the whole entry.
    async fn findings(&self, key: &str) -> Result<Vec<Finding>> {
        Ok(self.load(key).await?.map(|(entry, _)| entry.into_findings()).unwrap_or_default())
    }
}

/// Loads every entry as it stands at `now`. An acknowledgement that has expired is shown as
/// expired, even if the entry has not been judged since.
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
