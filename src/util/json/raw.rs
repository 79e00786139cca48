//! A value's JSON. Unlike serde_json's `RawValue`, it is not checked a second time when skimmed.

use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The name by which the skimmer knows to give a value's text.
pub(super) const NAME: &str = "driftwire::Raw";

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    pub fn get(self) -> &'a str {
        self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(NAME, Text).map(Self)
    }
}

struct Text;

impl<'de> Visitor<'de> for Text {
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
