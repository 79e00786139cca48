//! Reading a whole ledger, and changing a dossier without judging it.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::MAX_CONFLICTS;
use super::ports::{Error, Ledger, Result};
use crate::drift::dossier::Dossier;

const CONCURRENT_READS: usize = 16;

/// Acknowledgements that have run out are shown so, though nothing has judged them since.
pub async fn dossiers(ledger: &dyn Ledger) -> Result<Vec<Dossier>> {
    let keys = ledger.keys(None).await?;
    let loads = stream::iter(keys.iter().map(|key| ledger.load(key))).buffered(CONCURRENT_READS);
    let loaded: Vec<_> = loads.try_collect().await?;
    let mut dossiers: Vec<_> = loaded.into_iter().flatten().map(|(dossier, _)| dossier).collect();
    let now = Timestamp::now();
    dossiers.iter_mut().for_each(|dossier| dossier.honour_journals(now));
    Ok(dossiers)
}

/// `change` is called again whenever someone else has written the dossier meanwhile.
pub async fn amend<T>(
    ledger: &dyn Ledger,
    key: &str,
    mut change: impl FnMut(&mut Dossier) -> T,
) -> Result<T> {
    for _ in 0..MAX_CONFLICTS {
        let loaded = ledger.load(key).await?;
        let (before, revision) = loaded.ok_or_else(|| Error::at(key, "it has left the ledger"))?;
        let mut dossier = before.clone();
        let result = change(&mut dossier);
        if dossier == before || ledger.save(&dossier, revision).await? {
            return Ok(result);
        }
    }
    Err(Error::at(key, "the ledger entry keeps changing under this write"))
}
