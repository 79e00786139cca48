//! A state declares the same whether it is read whole, packed or in pieces.

use std::hint::black_box;

use crate::catalog::{DeclaredState, Origin, ParsedState, StateChunk, declare};
use crate::skimming::skims_truly;
use crate::terraform::state::encrypted::Envelope;
use crate::terraform::state::pieces::{complete, cut};
use crate::terraform::state::{State, lineage_in, looks_like_state};
use crate::util::text;

pub fn state(input: &[u8]) {
    let json = text::to_utf8(input.into());
    skims_truly(&json);
    black_box((lineage_in(&json), looks_like_state(&json)));
    // No key is derived: that is slow by design.
    if let Ok(Some(envelope)) = Envelope::parse(&json) {
        black_box(envelope.locks());
        assert_eq!(envelope.open(&[0; 32]), None);
    }
    if let Ok(state) = State::parse_all(&json) {
        black_box(state.outputs());
        state.resources.iter().for_each(|it| drop(black_box((it.typed(), it.marks()))));
    }
    let Ok(state) = State::parse(&json) else { return };
    let whole = gist(&declare(&state, origin()));
    assert_eq!(stocked(vec![StateChunk::new(&state)]), whole, "packed");
    if let Some(chunks) = in_pieces(&json) {
        assert_eq!(stocked(chunks), whole, "in pieces");
    }
}

/// Nothing where a piece is refused, since the whole is read then.
fn in_pieces(json: &[u8]) -> Option<Vec<StateChunk>> {
    let (end, start) = cut(json)?;
    let pieces =
        [complete(json[..end].into(), true, false), complete(json[start..].into(), false, true)];
    pieces.iter().map(|piece| Some(StateChunk::new(&State::parse(piece).ok()?))).collect()
}

fn stocked(chunks: Vec<StateChunk>) -> String {
    gist(&ParsedState::new(chunks, origin()).declare())
}

fn gist(declared: &DeclaredState) -> String {
    serde_json::to_string(&(declared.lineage_and_serial(), &declared.declarations)).unwrap()
}

fn origin() -> Origin {
    Origin { location: "main".into(), written: None, facts: None }
}
