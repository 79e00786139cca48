//! Adapters for one machine: files, a SQLite ledger, and a ledger in memory.

pub mod clock;
pub mod events;
pub mod files;
pub mod memory;
pub mod sqlite;
