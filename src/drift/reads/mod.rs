//! Decides what the provider should read for a ledger entry, and adds what it found to the entry.

mod record;
mod timing;
mod wanted;

pub use self::record::{ObjectRead, record};
pub use self::timing::{HOLD, is_being_applied, is_held, request};
pub use self::wanted::{Occasion, Target, WantedRead, wanted};
