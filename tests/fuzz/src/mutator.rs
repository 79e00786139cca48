//! A mutator that changes one JSON value and keeps the rest well formed. Input with random bytes
//! changed seldom gets past the parser to the code behind it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use libfuzzer_sys::fuzzer_mutate;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Values of each JSON type that a parser may not expect.
#[rustfmt::skip]
const EDGE_CASES: [&str; 14] = [
    "null", "true", "0", "-1", "1.5", "1e308", "18446744073709551615", r#""""#, r#""é\n""#, "[]",
    "[null]", "[{}]", "{}", r#"{"":""}"#,
];

/// Mutates the first `size` bytes of `data`, and returns the new size. It falls back to libFuzzer's
/// own mutator.
pub fn mutate(data: &mut [u8], size: usize, max: usize, seed: u32) -> usize {
    match with_another_value(&data[..size], seed).filter(|changed| changed.len() <= max) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, max),
    }
}

/// Replaces a random value with an edge case, another value from the input, or a mutated string.
/// One time in four it returns `None`, so that plain byte mutations happen too.
fn with_another_value(json: &[u8], seed: u32) -> Option<Vec<u8>> {
    let random =
        |draw: u8| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, draw)) as usize;
    let old = value_after(json, random(0).checked_rem(json.len())?)?;
    let new = match random(1) % 4 {
        0 => EDGE_CASES[random(2) % EDGE_CASES.len()].into(),
        1 => json[value_after(json, random(2) % json.len())?].into(),
        2 => {
            let mut text = serde_json::from_slice::<String>(&json[old.clone()]).ok()?.into_bytes();
            let size = text.len();
            let max = size + 64;
            text.resize(max, 0);
            let size = fuzzer_mutate(&mut text, size, max);
            serde_json::to_vec(&String::from_utf8_lossy(&text[..size])).ok()?
        }
        _ => return None,
    };
    Some([&json[..old.start], &new, &json[old.end..]].concat())
}

/// Finds the value of the first key that ends at or after `from`.
fn value_after(json: &[u8], from: usize) -> Option<Range<usize>> {
    let rest = json[from + memchr::memmem::find(&json[from..], b"\":")? + 2..].trim_ascii_start();
    let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()?;
    let start = json.len() - rest.len();
    Some(start..start + value.get().len())
}
