//! Fuzzes states: a state must give the same declarations whether it is read whole, packed or in
//! pieces.

use std::hint::black_box;

use crate::catalog::{DeclaredState, Origin, ParsedState, StateChunk, declare};
use crate::skimming::check_skimmer;
use crate::terraform::state::chunks::{complete, cut};
use crate::terraform::state::encrypted::Envelope;
use crate::terraform::state::{State, lineage_in, looks_like_state};
use crate::util::text;

pub fn state(input: &[u8]) {
    let json = text::to_utf8(input.into());
    check_skimmer(&json);
    black_box((lineage_in(&json), looks_like_state(&json)));
    // Use a fixed key, because deriving one from a passphrase is slow by design.
    if let Ok(Some(envelope)) = Envelope::parse(&json) {
        black_box(envelope.key_providers());
        assert_eq!(envelope.open(&[0; 32]), None);
    }
    if let Ok(state) = State::parse_all(&json) {
        black_box(state.outputs());
        for resource in &state.resources {
            black_box((resource.typed(), resource.marks()));
        }
    }
    let Ok(state) = State::parse(&json) else { return };
    let whole = summary(&declare(&state, origin()));
    assert_eq!(summary_of_chunks(vec![StateChunk::new(&state)]), whole, "packed");
    if let Some(chunks) = in_pieces(&json) {
        assert_eq!(summary_of_chunks(chunks), whole, "in pieces");
    }
}

/// Parses the state in two pieces. Returns `None` if it cannot be cut or a piece does not parse, in
/// which case driftwire reads the state whole.
fn in_pieces(json: &[u8]) -> Option<Vec<StateChunk>> {
    let (end, start) = cut(json)?;
    let chunks =
        [complete(json[..end].into(), true, false), complete(json[start..].into(), false, true)];
    chunks.iter().map(|piece| Some(StateChunk::new(&State::parse(piece).ok()?))).collect()
}

fn summary_of_chunks(chunks: Vec<StateChunk>) -> String {
    summary(&ParsedState::new(chunks, origin()).declare())
}

/// The state's identity and declarations, as text that can be compared.
fn summary(declared: &DeclaredState) -> String {
    serde_json::to_string(&(&declared.lineage, declared.serial, &declared.declarations)).unwrap()
}

fn origin() -> Origin {
    Origin { location: "main".into(), written: None, facts: None }
}
