//! Brings one state's rows up to date. It can stop at any write, and whoever comes next goes on.

use jiff::SignedDuration;

use super::rows::{Manifest, Rows};
use super::{AddressList, STATE_STATUSES, StateStatus, StateVersion};
use crate::catalog::DeclaredState;
use crate::ports::{Blob, Budget, Error, LEASE, Result, RowStore, StateBackend, Stored, later};
use crate::states::{Candidate, Listing, ReadResult, Reader};

/// How many rows are written between looks at the clock.
const STRIDE: usize = 200;
/// Each try at an encrypted state derives its key anew.
const RETRY: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy)]
pub struct Indexer<'a> {
    pub row_store: &'a dyn RowStore,
    pub backends: &'a [Box<dyn StateBackend>],
    pub reader: &'a Reader,
    /// Tells this program from others, whose catalogue may declare otherwise.
    pub build: &'a str,
    pub budget: Budget<'a>,
}

impl Indexer<'_> {
    pub fn backend_of(&self, location: &str) -> Option<&dyn StateBackend> {
        self.backends
            .iter()
            .map(Box::as_ref)
            .find(|backend| location.starts_with(backend.location()))
    }

    /// Whether the card is behind the object, or behind its deletion.
    pub fn is_behind(&self, status: &Stored<StateStatus>, candidate: Option<&Candidate>) -> bool {
        let is_due = status.value.retry.is_some_and(|time| time <= self.budget.clock.now());
        match candidate {
            Some(it) => {
                status.value.version != self.version(it) || status.value.lease.is_some() || is_due
            }
            None => status.revision > 0,
        }
    }

    fn version(&self, candidate: &Candidate) -> String {
        format!("{} {}", candidate.version(), self.build)
    }

    /// Looks at one object now, and returns its card.
    pub async fn refresh(&self, location: &str) -> Result<Stored<StateStatus>> {
        let mut status = Stored::load(self.row_store, STATE_STATUSES, location).await?;
        if let Some(backend) = self.backend_of(location) {
            let listing = Listing::new(backend, backend.list_at(location).await?);
            let candidate = listing.candidate(location);
            if self.is_behind(&status, candidate.as_ref()) {
                self.index(&mut status, candidate.as_ref()).await?;
            }
        }
        Ok(status)
    }

    /// It leaves the work to anyone who is at it, or who has written the card since it was loaded.
    pub async fn index(
        &self,
        status: &mut Stored<StateStatus>,
        candidate: Option<&Candidate<'_>>,
    ) -> Result<()> {
        let now = self.budget.clock.now();
        if status.value.lease > Some(now) {
            return Ok(());
        }
        let result = match candidate {
            Some(candidate) => self.reader.declare(candidate).await,
            None => ReadResult::NotAState,
        };
        let version = candidate.map(|it| self.version(it)).unwrap_or_default();
        // A fault that has only just shown is tried again at once.
        let wait = if status.value.version == version { RETRY } else { SignedDuration::ZERO };
        let mut next = StateStatus {
            version,
            fault: result.error().cloned(),
            is_unreadable: result.is_unreadable(),
            retry: result.is_worth_retrying().then(|| later(now, wait)),
            // Half an index is better than events that wait for a state which stays broken.
            lease: status.value.lease.filter(|_| result.is_worth_retrying()),
            ..status.value.clone()
        };
        if !result.is_unreadable() {
            let declared = result.state();
            if !self.write_rows(status, declared, &mut next).await? {
                return Ok(());
            }
            next.address_list = self.write_address_list(status, declared).await?;
            next.needs_review = declared.is_some();
            next.state = declared.map(|it| StateVersion {
                lineage: it.lineage.clone(),
                serial: it.serial,
                written: it.written,
            });
        }
        // A deleted object's card goes last, so that a crash leaves no rows without one.
        if self.replace(status, next).await? && candidate.is_none() {
            let blobs = status.value.manifest.iter().flat_map(Blob::deletion);
            self.row_store.write(vec![status.deletion()]).await?;
            self.row_store.write(blobs.collect()).await?;
            *status = Stored::new(STATE_STATUSES, &status.name);
        }
        Ok(())
    }

    /// Returns whether all the rows are written. If so, `next` is ready to take the card's place.
    async fn write_rows(
        &self,
        status: &mut Stored<StateStatus>,
        declared: Option<&DeclaredState>,
        next: &mut StateStatus,
    ) -> Result<bool> {
        let clock = self.budget.clock;
        let rows = Rows::of(declared.map_or(&[], |it| &it.declarations));
        let Some(mut manifest) = self.manifest(status).await? else { return Ok(false) };
        let keys = manifest.begin(&rows);
        if !keys.is_empty() {
            // The manifest names each row before it is touched, so that none is ever lost track of.
            let intent = Some(self.write_blob(status, &manifest).await?);
            let lease = Some(later(clock.now(), LEASE));
            if !self
                .replace(status, StateStatus { manifest: intent, lease, ..status.value.clone() })
                .await?
            {
                return Ok(false);
            }
            let written = self.write_in_strides(&status.name, &rows, &keys, &mut manifest).await;
            (next.manifest, next.indexed) =
                (Some(self.write_blob(status, &manifest).await?), clock.now());
            if !matches!(written, Ok(true)) {
                let (manifest, lease) = (next.manifest.clone(), Some(clock.now()));
                self.replace(status, StateStatus { manifest, lease, ..status.value.clone() })
                    .await?;
                return written;
            }
        }
        next.lease = None;
        Ok(true)
    }

    async fn write_in_strides(
        &self,
        location: &str,
        rows: &Rows<'_>,
        keys: &[String],
        manifest: &mut Manifest,
    ) -> Result<bool> {
        for keys in keys.chunks(STRIDE) {
            if !self.budget.has_time() {
                return Ok(false);
            }
            let puts: Vec<_> = keys.iter().map(|key| rows.put(location, key)).collect();
            self.row_store.write(puts.clone()).await.map_err(|error| Error::at(location, error))?;
            keys.iter().zip(&puts).for_each(|(key, put)| manifest.note(key, put));
        }
        Ok(true)
    }

    /// Nothing, if someone has replaced it since the card was loaded.
    pub async fn manifest(&self, status: &Stored<StateStatus>) -> Result<Option<Manifest>> {
        match &status.value.manifest {
            Some(blob) => blob.read(self.row_store).await,
            None => Ok(Some(Manifest::default())),
        }
    }

    async fn write_address_list(
        &self,
        status: &Stored<StateStatus>,
        declared: Option<&DeclaredState>,
    ) -> Result<Option<Blob>> {
        let Some(declared) = declared else { return Ok(None) };
        let outline = declared.facts.as_ref().map(|facts| facts.outline());
        self.write_blob(status, &AddressList { addresses: declared.addresses.clone(), outline })
            .await
            .map(Some)
    }

    async fn write_blob(
        &self,
        status: &Stored<StateStatus>,
        value: &impl serde::Serialize,
    ) -> Result<Blob> {
        Blob::write(self.row_store, &format!("{} {}", status.name, status.revision), value).await
    }

    /// Saves the card, and deletes the blobs that it no longer points to.
    async fn replace(&self, status: &mut Stored<StateStatus>, next: StateStatus) -> Result<bool> {
        let mut replaced = status.clone();
        replaced.value = next;
        if !replaced.save(self.row_store).await? {
            return Ok(false);
        }
        let (old, new) = (std::mem::replace(status, replaced).value, &status.value);
        let left = [(old.manifest, &new.manifest), (old.address_list, &new.address_list)];
        let left = left.into_iter().filter(|(old, new)| old != *new).filter_map(|(old, _)| old);
        self.row_store.write(left.flat_map(|blob| blob.deletion()).collect()).await?;
        Ok(true)
    }
}
