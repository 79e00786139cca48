//! CloudTrail records: finding them in their wrappers, and telling who made the call.

mod actor;
mod container;
mod record;

pub use actor::actor_of;
pub use container::{Entry, cut, read};
pub use record::Record;
