//! A ledger in a SQLite file, with one row for each ledger entry. The table is named `dossiers` in
//! existing files, so that name cannot change.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::ledger::LedgerEntry;
use crate::ports::{Error, Ledger, Result};

/// "drft" in ASCII, which marks the file as a driftwire ledger.
const APPLICATION_ID: i64 = 0x6472_6674;
/// The version of the schema, stored as SQLite's `user_version`.
const VERSION: i64 = 1;

pub struct SqliteLedger {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl SqliteLedger {
    /// Opens a ledger, and creates the file if there is none. It refuses any other kind of
    /// database.
    pub fn open(path: &Path) -> Result<Self> {
        let connection =
            Connection::open(path).map_err(|cause| Error::at(path.display(), cause))?;
        let ledger = Self { path: path.into(), connection: connection.into() };
        match ledger.with_connection(prepare)? {
            (APPLICATION_ID, VERSION) => {}
            (APPLICATION_ID, other) => {
                return Err(ledger.error(format!(
                    "the ledger has version {other}, which needs a newer driftwire"
                )));
            }
            _ => return Err(ledger.error("this database is not a driftwire ledger")),
        }
        ledger.with_connection(|db| {
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        })?;
        Ok(ledger)
    }

    /// Runs `work` with the connection locked, and adds the file's path to any error.
    fn with_connection<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(&mut self.connection.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at(self.path.display(), cause)
    }
}

/// Sets up an empty database, and returns the database's application id and version.
fn prepare(connection: &mut Connection) -> rusqlite::Result<(i64, i64)> {
    connection.busy_timeout(Duration::from_secs(30))?;
    let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query: &str| db.query_row(query, [], |row| row.get::<_, i64>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        db.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID};
             PRAGMA user_version = {VERSION};
             CREATE TABLE dossiers (
                 object TEXT PRIMARY KEY, revision INTEGER NOT NULL, attention INTEGER, body TEXT NOT NULL
             ) STRICT;"
        ))?;
    }
    let id_and_version = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    db.commit().map(|()| id_and_version)
}

#[async_trait]
impl Ledger for SqliteLedger {
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>> {
        let query = "SELECT body, revision FROM dossiers WHERE object = ?1";
        let row: Option<(String, i64)> =
            self.with_connection(|db| db.query_row(query, [key], |row| row.try_into()).optional())?;
        let parse = |(body, revision): (String, i64)| match LedgerEntry::parse(body.as_bytes()) {
            Ok(entry) => Ok((entry, revision.unsigned_abs())),
            Err(cause) => Err(self.error(format!("{key}: {cause}"))),
        };
        row.map(parse).transpose()
    }

    async fn save(&self, entry: &LedgerEntry, read_revision: u64) -> Result<bool> {
        let statement = match read_revision {
            0 => "INSERT INTO dossiers VALUES (?1, ?2 + 1, ?3, ?4) ON CONFLICT DO NOTHING",
            _ => {
                "UPDATE dossiers SET revision = ?2 + 1, attention = ?3, body = ?4 WHERE object = ?1 AND revision = ?2"
            }
        };
        let body = serde_json::to_string(entry).map_err(|cause| self.error(cause))?;
        let attention = entry.next_work_at().map(Timestamp::as_second);
        let values =
            params![entry.object.to_string(), read_revision.cast_signed(), attention, body];
        self.with_connection(|db| db.execute(statement, values)).map(|rows| rows == 1)
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        let query =
            "SELECT object FROM dossiers WHERE ?1 IS NULL OR attention <= ?1 ORDER BY object";
        let by = attention_by.map(Timestamp::as_second);
        self.with_connection(|db| db.prepare(query)?.query_map([by], |row| row.get(0))?.collect())
    }
}
