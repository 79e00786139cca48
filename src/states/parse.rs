//! Parses a state on the other threads, a large one in pieces.

use std::io::Read;

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::catalog::StateChunk;
use crate::terraform::state::pieces::{complete, cut};
use crate::terraform::state::{State, StateError};
use crate::util::pieces::Pieces;
use crate::util::threads::{cores, in_background};

pub const LARGE: u64 = 4 << 20;

pub async fn whole(json: Vec<u8>) -> Result<Vec<StateChunk>, StateError> {
    if json.len() as u64 >= LARGE
        && let Some(chunks) = in_pieces(&json[..]).await
    {
        return Ok(chunks);
    }
    in_background(move || chunk(&json)).await.map(|chunk| vec![chunk])
}

/// The thread that parses it has just read it, so it is in that core's cache.
pub async fn small(mut input: impl Read + Send + 'static, size: u64) -> Option<Vec<StateChunk>> {
    let read = move || {
        let mut json = Vec::with_capacity(usize::try_from(size).ok()?);
        input.read_to_end(&mut json).ok()?;
        chunk(&json).ok()
    };
    in_background(read).await.map(|chunk| vec![chunk])
}

/// There are none for a state in another form, or a broken one: only the whole tells what is wrong.
pub async fn in_pieces(input: impl Read) -> Option<Vec<StateChunk>> {
    let mut pieces = Pieces::new(input, cut, (8 * LARGE, "it cannot be cut"));
    let placed = std::iter::from_fn(|| Some((pieces.next()?, pieces.is_done()))).enumerate();
    let chunks = placed.map(|(at, (piece, is_last))| {
        in_background(move || {
            chunk(&complete(piece.map_err(drop)?, at == 0, is_last)).map_err(drop)
        })
    });
    stream::iter(chunks).buffered(2 * cores()).try_collect().await.ok()
}

fn chunk(json: &[u8]) -> Result<StateChunk, StateError> {
    State::parse(json).map(|state| StateChunk::new(&state))
}
