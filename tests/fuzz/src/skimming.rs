//! Compares the fast JSON skimmer with serde_json.

use serde::Deserialize;

use crate::util::json::{Raw, skim};

/// Checks that if the skimmer accepts a value, serde_json accepts it too and ends it at the same
/// place.
pub fn check_skimmer(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Some((skimmed, _)) = skim::<Raw>(text) {
        assert_eq!(
            Raw::deserialize(&mut serde_json::Deserializer::from_str(text)).unwrap(),
            skimmed
        );
    }
}
