//! The plain data that every other module shares.
//!
//! A CloudTrail event becomes some [`Change`]s, and a resource in a state becomes some
//! [`Declaration`]s. Both are in the same normal form, so that `"tcp"` equals `6` and the order of a
//! policy's statements does not matter. They are compared one [`Property`] at a time, and a difference
//! is a [`Finding`].

mod actor;
mod change;
mod declaration;
mod expectation;
mod finding;
mod iam_policy;
mod location;
mod member;
mod property;
mod resource;
mod rule;
mod secrets;
mod value;
mod verdict;

pub use self::actor::*;
pub use self::change::*;
pub use self::declaration::*;
pub use self::expectation::*;
pub use self::finding::*;
pub use self::iam_policy::*;
pub use self::location::*;
pub use self::member::*;
pub use self::property::*;
pub use self::resource::*;
pub use self::rule::*;
pub use self::secrets::*;
pub use self::value::*;
pub use self::verdict::*;
