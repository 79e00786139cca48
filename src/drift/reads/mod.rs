//! Decides what the provider should read for a ledger entry, and adds what it found to the entry.

mod record;
mod wanted;

pub use self::record::{ObjectRead, record};
pub use self::wanted::{
    HOLD, Occasion, Target, WantedRead, is_being_applied, is_held, request, wanted,
};
