//! Decides what is drift.
//!
//! 1. The [`index`] says which ledger entry each change belongs in.
//! 2. The [`timeline`] replays that entry's events into the values of each property, oldest first.
//! 3. The view says what the states declare about the same properties.
//! 4. The [`judge`] compares the latest value with the declared one. A difference is a finding.
//!
//! Much of the work comes from one difficulty: a state holds what Terraform last saw, which is not
//! always what the code wants. If someone opens port 8080 by hand, the next refresh copies that
//! rule into the state. So the judge saves what was expected before the drift as a *baseline*.

pub mod index;
pub mod judge;
pub mod live_read;
pub mod reads;
pub mod severity;
pub mod timeline;

mod namesakes;
mod overruled;
mod rule_ids;
mod view;
