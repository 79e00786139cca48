//! A quick way through JSON of which most is passed over or kept as text, as in states and events.
//!
//! It reads only structure and plain strings, and hands every other value to serde_json. What it
//! returns is what serde_json would. It gives no reasons: where it fails, serde_json has the last word.

mod raw;
mod scan;

use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::de::StrRead;

pub use self::raw::Raw;

/// Half of what serde_json allows, so that nothing passes here that it would refuse.
const MAX_DEPTH: u8 = 64;

/// As `serde_json::from_str`.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> serde_json::Result<T> {
    match skim(text) {
        Some((value, end)) if scan::blanks(text.as_bytes(), end) == text.len() => Ok(value),
        _ => serde_json::from_str(text),
    }
}

/// The value that the text begins with, and where it ends.
pub fn skim<'a, T: Deserialize<'a>>(text: &'a str) -> Option<(T, usize)> {
    let at = scan::blanks(text.as_bytes(), 0);
    let mut skimmer = Skimmer { text, at, depth_left: MAX_DEPTH };
    T::deserialize(&mut skimmer).ok().map(|value| (value, skimmer.at))
}

#[derive(Debug, thiserror::Error)]
#[error("this is for serde_json to read")]
struct Doubt;

impl serde::de::Error for Doubt {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Result<T> = std::result::Result<T, Doubt>;

struct Skimmer<'a> {
    text: &'a str,
    /// Never at a blank when a value is to be read.
    at: usize,
    depth_left: u8,
}

impl<'a> Skimmer<'a> {
    #[inline]
    fn is_at(&self, byte: u8) -> bool {
        self.text.as_bytes().get(self.at) == Some(&byte)
    }

    #[inline]
    fn token(&mut self, byte: u8) -> Result<()> {
        self.at = scan::token(self.text.as_bytes(), self.at, byte).ok_or(Doubt)?;
        Ok(())
    }

    #[inline]
    fn raw(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.at = scan::value(self.text.as_bytes(), start, self.depth_left).ok_or(Doubt)?;
        self.text.get(start..self.at).ok_or(Doubt)
    }

    /// A string without escapes.
    #[inline]
    fn plain(&mut self) -> Option<&'a str> {
        let start = self.is_at(b'"').then_some(self.at + 1)?;
        let end = scan::plain(self.text.as_bytes(), start);
        self.at = (self.text.as_bytes().get(end)? == &b'"').then_some(end + 1)?;
        self.text.get(start..end)
    }

    fn within<T>(
        &mut self,
        [open, close]: [u8; 2],
        visit: impl FnOnce(Members<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        self.token(open)?;
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Doubt)?;
        let value = visit(Members { skimmer: self, close, is_first: true })?;
        self.depth_left += 1;
        self.at = self.is_at(close).then_some(self.at + 1).ok_or(Doubt)?;
        Ok(value)
    }

    fn hand_over<T>(
        &mut self,
        read: impl FnOnce(&mut serde_json::Deserializer<StrRead<'a>>) -> serde_json::Result<T>,
    ) -> Result<T> {
        let mut json = serde_json::Deserializer::from_str(self.raw()?);
        read(&mut json).and_then(|value| json.end().map(|()| value)).map_err(Doubt::custom)
    }
}

macro_rules! hand_over {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            self.hand_over(|json| json.$method($($name,)* visitor))
        }
    )*};
}

impl<'a> Deserializer<'a> for &mut Skimmer<'a> {
    type Error = Doubt;

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.within(*b"{}", |members| visitor.visit_map(members))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.within(*b"[]", |members| visitor.visit_seq(members))
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.plain() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.hand_over(|json| json.deserialize_str(visitor)),
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.is_at(b'n') {
            true => self.raw().and_then(|_| visitor.visit_none()),
            false => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        match name {
            raw::NAME => visitor.visit_borrowed_str(self.raw()?),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.raw().and_then(|_| visitor.visit_unit())
    }

    hand_over! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_unit()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_f32()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_f64()
        deserialize_bytes() deserialize_byte_buf() deserialize_tuple(length: usize)
        deserialize_unit_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}

/// Those of an object or a list.
struct Members<'s, 'a> {
    skimmer: &'s mut Skimmer<'a>,
    close: u8,
    is_first: bool,
}

impl Members<'_, '_> {
    #[inline(always)]
    fn has_next(&mut self) -> Result<bool> {
        self.skimmer.at = scan::blanks(self.skimmer.text.as_bytes(), self.skimmer.at);
        if self.skimmer.is_at(self.close) {
            return Ok(false);
        } else if !std::mem::take(&mut self.is_first) {
            self.skimmer.token(b',')?;
        }
        Ok(true)
    }
}

impl<'a> SeqAccess<'a> for Members<'_, 'a> {
    type Error = Doubt;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.has_next()?.then(|| seed.deserialize(&mut *self.skimmer)).transpose()
    }
}

impl<'a> MapAccess<'a> for Members<'_, 'a> {
    type Error = Doubt;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match self.has_next()? {
            false => Ok(None),
            true if self.skimmer.is_at(b'"') => seed.deserialize(&mut *self.skimmer).map(Some),
            true => Err(Doubt),
        }
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        self.skimmer.token(b':')?;
        seed.deserialize(&mut *self.skimmer)
    }
}

#[cfg(test)]
mod tests;
