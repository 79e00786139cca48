//! Brings one state's rows up to date. It can stop at any write, and whoever comes next goes on.

use jiff::SignedDuration;

use super::rows::{Manifest, Rows};
use super::{CARDS, Card, Head, Roster};
use crate::catalog::DeclaredState;
use crate::ports::{Blob, Budget, Error, Kept, LEASE, Result, Shelf, Store, later};
use crate::states::{Candidate, Known, Listing, Reader};

/// How many rows are written between looks at the clock.
const STRIDE: usize = 200;
/// Each try at an encrypted state derives its key anew.
const RETRY: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy)]
pub struct Indexer<'a> {
    pub shelf: &'a dyn Shelf,
    pub stores: &'a [Box<dyn Store>],
    pub reader: &'a Reader,
    /// Tells this program from others, whose catalogue may declare otherwise.
    pub build: &'a str,
    pub budget: Budget<'a>,
}

impl Indexer<'_> {
    pub fn store_of(&self, location: &str) -> Option<&dyn Store> {
        self.stores.iter().map(Box::as_ref).find(|store| location.starts_with(store.location()))
    }

    /// Whether the card is behind the object, or behind its deletion.
    pub fn is_behind(&self, card: &Kept<Card>, candidate: Option<&Candidate>) -> bool {
        let is_due = card.value.retry.is_some_and(|time| time <= self.budget.clock.now());
        match candidate {
            Some(it) => {
                card.value.version != self.version(it) || card.value.lease.is_some() || is_due
            }
            None => card.revision > 0,
        }
    }

    fn version(&self, candidate: &Candidate) -> String {
        format!("{} {}", candidate.version(), self.build)
    }

    /// Looks at one object now, and returns its card.
    pub async fn refresh(&self, location: &str) -> Result<Kept<Card>> {
        let mut card = Kept::load(self.shelf, CARDS, location).await?;
        if let Some(store) = self.store_of(location) {
            let listing = Listing::new(store, store.list_at(location).await?);
            let candidate = listing.candidate(location);
            if self.is_behind(&card, candidate.as_ref()) {
                self.index(&mut card, candidate.as_ref()).await?;
            }
        }
        Ok(card)
    }

    /// It leaves the work to anyone who is at it, or who has written the card since it was loaded.
    pub async fn index(
        &self,
        card: &mut Kept<Card>,
        candidate: Option<&Candidate<'_>>,
    ) -> Result<()> {
        let now = self.budget.clock.now();
        if card.value.lease > Some(now) {
            return Ok(());
        }
        let known = match candidate {
            Some(candidate) => self.reader.read(candidate, false).await,
            None => Known::default(),
        };
        let version = candidate.map(|it| self.version(it)).unwrap_or_default();
        // A fault that has only just shown is tried again at once.
        let wait = if card.value.version == version { RETRY } else { SignedDuration::ZERO };
        let mut next = Card {
            version,
            fault: known.error.map(|error| error.to_string()),
            is_unreadable: known.unreadable,
            retry: known.is_passing.then(|| later(now, wait)),
            // Half an index is better than events that wait for a state which stays broken.
            lease: card.value.lease.filter(|_| known.is_passing),
            ..card.value.clone()
        };
        if !known.unreadable {
            let declared = known.stock.map(|stock| stock.declare());
            let declared = declared.as_ref();
            if !self.write_rows(card, declared, &mut next).await? {
                return Ok(());
            }
            next.roster = self.write_roster(card, declared).await?;
            next.needs_review = declared.is_some();
            next.state = declared.map(|it| Head {
                lineage: it.lineage.clone(),
                serial: it.serial,
                written: it.written,
            });
        }
        // A deleted object's card goes last, so that a crash leaves no rows without one.
        if self.replace(card, next).await? && candidate.is_none() {
            let blobs = card.value.manifest.iter().flat_map(Blob::deletion);
            self.shelf.write(vec![card.deletion()]).await?;
            self.shelf.write(blobs.collect()).await?;
            *card = Kept::new(CARDS, &card.name);
        }
        Ok(())
    }

    /// Returns whether all the rows are written. If so, `next` is ready to take the card's place.
    async fn write_rows(
        &self,
        card: &mut Kept<Card>,
        declared: Option<&DeclaredState>,
        next: &mut Card,
    ) -> Result<bool> {
        let clock = self.budget.clock;
        let rows = Rows::of(declared.map_or(&[], |it| &it.declarations));
        let Some(mut manifest) = self.manifest(card).await? else { return Ok(false) };
        let keys = manifest.begin(&rows);
        if !keys.is_empty() {
            // The manifest names each row before it is touched, so that none is ever lost track of.
            let intent = Some(self.write_blob(card, &manifest).await?);
            let lease = Some(later(clock.now(), LEASE));
            if !self.replace(card, Card { manifest: intent, lease, ..card.value.clone() }).await? {
                return Ok(false);
            }
            let written = self.write_in_strides(&card.name, &rows, &keys, &mut manifest).await;
            (next.manifest, next.indexed) =
                (Some(self.write_blob(card, &manifest).await?), clock.now());
            if !matches!(written, Ok(true)) {
                let (manifest, lease) = (next.manifest.clone(), Some(clock.now()));
                self.replace(card, Card { manifest, lease, ..card.value.clone() }).await?;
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
            self.shelf.write(puts.clone()).await.map_err(|error| Error::at(location, error))?;
            keys.iter().zip(&puts).for_each(|(key, put)| manifest.note(key, put));
        }
        Ok(true)
    }

    /// Nothing, if someone has replaced it since the card was loaded.
    pub async fn manifest(&self, card: &Kept<Card>) -> Result<Option<Manifest>> {
        match &card.value.manifest {
            Some(blob) => blob.read(self.shelf).await,
            None => Ok(Some(Manifest::default())),
        }
    }

    async fn write_roster(
        &self,
        card: &Kept<Card>,
        declared: Option<&DeclaredState>,
    ) -> Result<Option<Blob>> {
        let Some(declared) = declared else { return Ok(None) };
        let outline = declared.facts.as_ref().map(|facts| facts.outline());
        self.write_blob(card, &Roster { addresses: declared.addresses.clone(), outline })
            .await
            .map(Some)
    }

    async fn write_blob(&self, card: &Kept<Card>, value: &impl serde::Serialize) -> Result<Blob> {
        Blob::write(self.shelf, &format!("{} {}", card.name, card.revision), value).await
    }

    /// Saves the card, and deletes the blobs that it no longer points to.
    async fn replace(&self, card: &mut Kept<Card>, next: Card) -> Result<bool> {
        let mut replaced = card.clone();
        replaced.value = next;
        if !replaced.save(self.shelf).await? {
            return Ok(false);
        }
        let (old, new) = (std::mem::replace(card, replaced).value, &card.value);
        let left = [(old.manifest, &new.manifest), (old.roster, &new.roster)];
        let left = left.into_iter().filter(|(old, new)| old != *new).filter_map(|(old, _)| old);
        self.shelf.write(left.flat_map(|blob| blob.deletion()).collect()).await?;
        Ok(true)
    }
}
