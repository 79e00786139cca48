//! Tags. Their values are compared on every resource type, whether or not it has a table.

mod calls;
mod declare;
mod subjects;

pub use self::calls::{decode, is_tagging};
pub use self::declare::{is_catalogued, is_taggable, own, separate, volumes};
