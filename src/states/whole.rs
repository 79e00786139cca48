//! Gives the reader function whole states, since the index has only what the catalogue compares.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::reader::{facts_beside, origin};
use super::{Listing, Reader, parse};
use crate::catalog::ParsedState;
use crate::model::StateLocation;
use crate::ports::{Error, Result, StateBackend, WholeStates};

/// The last state that was read, with its location and version. Calls come in bursts on one stack,
/// and a large state leaves no room for a second.
#[derive(Default)]
pub struct StateCache(Mutex<Option<([String; 2], Arc<ParsedState>)>>);

/// Reads states from their backends, and downloads one again only if it has changed.
pub struct CachedStates<'a> {
    pub backends: &'a [Box<dyn StateBackend>],
    pub reader: &'a Reader,
    pub cache: &'a StateCache,
}

impl CachedStates<'_> {
    async fn read(&self, location: &str) -> Result<Arc<ParsedState>> {
        let mut backends = self.backends.iter();
        let backend =
            backends.find(|backend| StateLocation::parse(backend.location()).contains(location));
        let backend = backend.ok_or_else(|| Error::at(location, "it is no longer watched"))?;
        let listing = Listing::new(backend.as_ref(), backend.list_at(location).await?);
        let candidate =
            listing.candidate(location).ok_or_else(|| Error::at(location, "it is gone"))?;
        let version = [location.into(), candidate.version()];

        let mut cached = self.cache.0.lock().await;
        if let Some((_, state)) = cached.as_ref().filter(|(own, _)| *own == version) {
            return Ok(state.clone());
        }
        *cached = None;
        let json = self.reader.content(&candidate).await?.unwrap_or_default();
        let chunks = parse::from_bytes(json).await.map_err(|cause| Error::at(location, cause))?;
        let (origin, _) = origin(&candidate, facts_beside(&candidate).await);
        let (_, state) = cached.insert((version, ParsedState::new(chunks, origin).into()));
        Ok(state.clone())
    }
}

#[async_trait(?Send)]
impl WholeStates for CachedStates<'_> {
    async fn state(&self, location: &str) -> Result<Arc<ParsedState>> {
        self.read(location).await.map_err(|error| {
            tracing::warn!(%error, "state not read");
            Error::new("its state could not be read").with_kind(crate::ports::ErrorKind::Transient)
        })
    }
}
