//! Parses a state on background threads. A large state is split into chunks, which are parsed in
//! parallel.

use std::io::Read;

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::catalog::{self, DeclaredState, Origin, ParsedState, StateChunk};
use crate::terraform::state::chunks::{complete, cut};
use crate::terraform::state::{State, StateError};
use crate::util::chunks::Chunks;
use crate::util::threads::{cores, in_background};

/// A state of at least this size is parsed in chunks.
pub const LARGE_STATE_BYTES: u64 = 4 << 20;

/// Parses a state and works out all that it declares.
pub async fn declare(json: Vec<u8>, origin: Origin) -> Result<DeclaredState, StateError> {
    if (json.len() as u64) < LARGE_STATE_BYTES {
        let declare = move || State::parse(&json).map(|state| catalog::declare(&state, origin));
        return in_background(declare).await;
    }
    // A large state is packed first, so that its JSON is freed before the declarations are made.
    // Declaring it directly takes half as much memory again.
    Ok(ParsedState::new(from_bytes(json).await?, origin).declare())
}

/// Parses a state that is already in memory.
pub async fn from_bytes(json: Vec<u8>) -> Result<Vec<StateChunk>, StateError> {
    if json.len() as u64 >= LARGE_STATE_BYTES
        && let Some(chunks) = in_chunks(&json[..]).await
    {
        return Ok(chunks);
    }
    in_background(move || parse_chunk(&json)).await.map(|chunk| vec![chunk])
}

/// Reads and parses a small state on one thread, so that the bytes are still in that core's cache.
/// Returns `None` on any error.
pub async fn small_file(
    mut input: impl Read + Send + 'static,
    size: u64,
) -> Option<Vec<StateChunk>> {
    let read = move || {
        let mut json = Vec::with_capacity(usize::try_from(size).ok()?);
        input.read_to_end(&mut json).ok()?;
        parse_chunk(&json).ok()
    };
    in_background(read).await.map(|chunk| vec![chunk])
}

/// Splits a state as it is read, and parses the chunks in parallel. Returns `None` if the state is
/// broken or cannot be split. The caller then parses it in one go, which gives an accurate error.
pub async fn in_chunks(input: impl Read) -> Option<Vec<StateChunk>> {
    let mut chunks = Chunks::new(input, cut, (8 * LARGE_STATE_BYTES, "it cannot be cut"));
    let numbered = std::iter::from_fn(|| Some((chunks.next()?, chunks.is_done()))).enumerate();
    let parsed = numbered.map(|(position, (json, is_last))| {
        in_background(move || {
            parse_chunk(&complete(json.map_err(drop)?, position == 0, is_last)).map_err(drop)
        })
    });
    stream::iter(parsed).buffered(2 * cores()).try_collect().await.ok()
}

fn parse_chunk(json: &[u8]) -> Result<StateChunk, StateError> {
    State::parse(json).map(|state| StateChunk::new(&state))
}
