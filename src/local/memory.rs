//! A ledger and a row store in memory, which last for one run.

use std::collections::BTreeMap;
use std::sync::Mutex;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::ledger::LedgerEntry;
use crate::model::Finding;
use crate::ports::{Ledger, Put, Result, Row, RowStore};
use crate::util::threads::locked;

/// Each ledger entry and its revision, by key.
#[derive(Default)]
pub struct MemoryLedger(Mutex<BTreeMap<String, (LedgerEntry, u64)>>);

#[async_trait]
impl Ledger for MemoryLedger {
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>> {
        Ok(locked(&self.0).get(key).cloned())
    }

    async fn save(&self, entry: &LedgerEntry, read_revision: u64) -> Result<bool> {
        let key = entry.object.to_string();
        let mut entries = locked(&self.0);
        let unchanged = entries.get(&key).map_or(0, |(_, revision)| *revision) == read_revision;
        if unchanged {
            entries.insert(key, (entry.clone(), read_revision + 1));
        }
        Ok(unchanged)
    }

    async fn findings(&self, key: &str) -> Result<Vec<Finding>> {
        Ok(locked(&self.0)
            .get(key)
            .into_iter()
            .flat_map(|(entry, _)| entry.findings())
            .cloned()
            .collect())
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        let is_wanted = |entry: &LedgerEntry| {
            attention_by.is_none_or(|by| entry.next_work_at().is_some_and(|due| due <= by))
        };
        Ok(locked(&self.0)
            .iter()
            .filter(|(_, (entry, _))| is_wanted(entry))
            .map(|(key, _)| key.clone())
            .collect())
    }
}

/// The rows by group, and then by name.
#[derive(Default)]
pub struct MemoryRowStore(pub Mutex<BTreeMap<String, BTreeMap<String, Row>>>);

#[async_trait]
impl RowStore for MemoryRowStore {
    async fn get(&self, group: &str, name: &str) -> Result<Option<Row>> {
        Ok(locked(&self.0).get(group).and_then(|rows| rows.get(name)).cloned())
    }

    async fn group(&self, group: &str) -> Result<Vec<Row>> {
        Ok(locked(&self.0).get(group).into_iter().flat_map(BTreeMap::values).cloned().collect())
    }

    async fn swap(
        &self,
        group: &str,
        name: &str,
        body: String,
        read_revision: u64,
    ) -> Result<bool> {
        let mut groups = locked(&self.0);
        let rows = groups.entry(group.into()).or_default();
        let unchanged = rows.get(name).map_or(0, |row| row.revision) == read_revision;
        if unchanged {
            rows.insert(name.into(), Row { name: name.into(), body, revision: read_revision + 1 });
        }
        Ok(unchanged)
    }

    async fn write(&self, rows: Vec<Put>) -> Result<()> {
        let mut groups = locked(&self.0);
        for Put { group, name, body } in rows {
            let rows = groups.entry(group).or_default();
            match body {
                Some(body) => rows.insert(name.clone(), Row { name, body, revision: 0 }),
                None => rows.remove(&name),
            };
        }
        Ok(())
    }
}
