//! Decides what is drift.
//!
//! 1. The [`index`] says which ledger entry each change belongs in.
//! 2. The [`timeline`] replays that entry's events into the values of each property, oldest first.
//! 3. The view says what the states declare about the same properties.
//! 4. [`judge`] compares the latest value with the declared one. A difference is a finding.

pub mod index;
pub mod judge;
pub mod live_read;
pub mod severity;
pub mod timeline;

mod rule_ids;
mod view;
