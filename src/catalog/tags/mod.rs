//! Tags, which are compared by value on every type.

mod calls;
mod declare;

pub use self::calls::{decode, is_tagging};
pub use self::declare::{is_catalogued, is_taggable, own, separate, volumes};
