//! Deciding what is drift.
//!
//! Events become [`change`]s and states become [`holding`]s. The [`index`] routes each change to
//! the [`dossier`] of one cloud object, whose [`log`] is replayed into a [`timeline`] of readings
//! for each [`fact`]. The [`judge`] compares the latest reading with what the view of that
//! object declares, and a difference is a [`finding`].

pub mod case;
pub mod change;
pub mod claim;
pub mod dossier;
pub mod fact;
pub mod finding;
pub mod holding;
pub mod index;
pub mod journal;
pub mod judge;
pub mod log;
pub mod object;
pub mod severity;
pub mod sighting;
pub mod timeline;
pub mod verdict;

mod ids;
mod view;
