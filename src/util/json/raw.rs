//! A JSON value that is kept as text, to be parsed later or not at all.

use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The newtype name that tells the skimmer to return a value's text instead of parsing it.
pub(super) const NAME: &str = "driftwire::Raw";

/// The text of one valid JSON value. It is like serde_json's `RawValue`, but the skimmer can
/// produce it without checking the text a second time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    /// The JSON text, including the quotes of a string.
    pub fn get(self) -> &'a str {
        self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(NAME, RawVisitor).map(Self)
    }
}

/// Gets a value's text from either deserializer. The skimmer calls `visit_borrowed_str`, and
/// serde_json calls `visit_newtype_struct`.
struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = &'de str;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_borrowed_str<E: Error>(self, json: &'de str) -> Result<&'de str, E> {
        Ok(json)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, json: D) -> Result<&'de str, D::Error> {
        <&RawValue>::deserialize(json).map(RawValue::get)
    }
}
