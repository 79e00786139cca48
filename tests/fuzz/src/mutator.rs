//! Changes one JSON value and keeps the rest well-formed. Changing bytes alone seldom gets past the
//! parser to the code behind it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use libfuzzer_sys::fuzzer_mutate;
use serde::Deserialize;
use serde_json::value::RawValue;

#[rustfmt::skip]
const ODD: [&str; 14] = [
    "null", "true", "0", "-1", "1.5", "1e308", "18446744073709551615", r#""""#, r#""é\n""#, "[]",
    "[null]", "[{}]", "{}", r#"{"":""}"#,
];

pub fn mutate(data: &mut [u8], size: usize, max: usize, seed: u32) -> usize {
    match with_another_value(&data[..size], seed).filter(|it| it.len() <= max) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, max),
    }
}

fn with_another_value(json: &[u8], seed: u32) -> Option<Vec<u8>> {
    let roll =
        |die: u8| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, die)) as usize;
    let old = value_after(json, roll(0).checked_rem(json.len())?)?;
    let new = match roll(1) % 4 {
        0 => ODD[roll(2) % ODD.len()].into(),
        1 => json[value_after(json, roll(2) % json.len())?].into(),
        2 => {
            let mut text = serde_json::from_slice::<String>(&json[old.clone()]).ok()?.into_bytes();
            let (size, max) = (text.len(), text.len() + 64);
            text.resize(max, 0);
            let size = fuzzer_mutate(&mut text, size, max);
            serde_json::to_vec(&String::from_utf8_lossy(&text[..size])).ok()?
        }
        _ => return None,
    };
    Some([&json[..old.start], &new, &json[old.end..]].concat())
}

/// The value of the first key that ends at or after `from`.
fn value_after(json: &[u8], from: usize) -> Option<Range<usize>> {
    let rest = json[from + memchr::memmem::find(&json[from..], b"\":")? + 2..].trim_ascii_start();
    let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()?;
    let start = json.len() - rest.len();
    Some(start..start + value.get().len())
}
