//! Finds Terraform states in their backends, and reads what they declare.
//!
//! The CLI loads every state into memory ([`LoadedStates`]). The function cannot do that for each event,
//! so it keeps an [`index`] in DynamoDB, and updates it whenever a state is written.

pub mod index;
mod loaded;
mod parse;
mod reader;

pub use self::loaded::{LoadedStates, keep_the_newest};
pub use self::reader::{
    Candidate, LOCK_SUFFIX, Listing, MAX_STATE_BYTES, ReadResult, Reader, applying,
};
