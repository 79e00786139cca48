//! Reads CloudTrail records: finds them in the files and messages that wrap them, and works out who
//! made each call.

mod actor;
mod container;
mod record;

pub use actor::actor_of;
pub use container::{ParsedEvent, cut, read};
pub use record::Record;
