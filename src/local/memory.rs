//! A ledger that lasts for one run.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use jiff::Timestamp;

use crate::drift::dossier::Dossier;
use crate::responder::ports::{Ledger, Result};

#[derive(Default)]
pub struct MemoryLedger(Mutex<BTreeMap<String, (Dossier, u64)>>);

impl MemoryLedger {
    fn dossiers(&self) -> MutexGuard<'_, BTreeMap<String, (Dossier, u64)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Ledger for MemoryLedger {
    async fn load(&self, key: &str) -> Result<Option<(Dossier, u64)>> {
        Ok(self.dossiers().get(key).cloned())
    }

    async fn save(&self, dossier: &Dossier, read: u64) -> Result<bool> {
        let (key, mut dossiers) = (dossier.object.to_string(), self.dossiers());
        let unchanged = dossiers.get(&key).map_or(0, |(_, revision)| *revision) == read;
        if unchanged {
            dossiers.insert(key, (dossier.clone(), read + 1));
        }
        Ok(unchanged)
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        let wanted = |dossier: &Dossier| {
            attention_by.is_none_or(|by| dossier.attention().is_some_and(|at| at <= by))
        };
        Ok(self
            .dossiers()
            .iter()
            .filter(|(_, (it, _))| wanted(it))
            .map(|(key, _)| key.clone())
            .collect())
    }
}
