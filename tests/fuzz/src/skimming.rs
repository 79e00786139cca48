//! The skimmer accepts no JSON that serde_json refuses, and ends each value where that does.

use serde::Deserialize;

use crate::util::json::{Raw, skim};

pub fn skims_truly(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Some((ours, _)) = skim::<Raw>(text) {
        assert_eq!(Raw::deserialize(&mut serde_json::Deserializer::from_str(text)).unwrap(), ours);
    }
}
