//! Looks up the slice of the index that bears on one dossier.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::future::try_join_all;
use jiff::SignedDuration;
use serde_json::value::RawValue;

use super::{AddressList, IndexStatus, Indexer, STATE_STATUSES, StateStatus, rows};
use crate::catalog::DeclaredState;
use crate::drift::index::Index;
use crate::ledger::LedgerEntry;
use crate::model::{Declaration, ResourceId};
use crate::ports::{Error, Result, States, Stored, later, stored};
use crate::states::keep_the_newest;
use crate::terraform::state::lineage_in;
use crate::util::text::{self, digest};
use crate::util::threads::locked;

/// How far the clocks of two instances may differ.
const SKEW: SignedDuration = SignedDuration::from_secs(1);
/// A state that changes this often during one look-up is left to the tick.
const TRIES: usize = 3;
/// A state has its lineage within its first few lines.
const HEAD: u64 = 4096;

/// By the digest of their JSON, since a holding is in a row for each of its names.
type Declarations = BTreeMap<String, Declaration>;

/// The stored index, for the length of one invocation.
pub struct StoredIndex<'a> {
    indexer: Indexer<'a>,
    index_status: IndexStatus,
    /// The states that this invocation has found current.
    confirmed: Mutex<BTreeSet<String>>,
    /// The revision of each card that a slice was last made with.
    revisions: Mutex<BTreeMap<String, u64>>,
    /// What the seals of each state are salted with.
    lineages: Mutex<BTreeMap<String, String>>,
}

impl<'a> StoredIndex<'a> {
    pub fn new(indexer: Indexer<'a>, index_status: IndexStatus) -> Self {
        let (confirmed, revisions, lineages) = Default::default();
        Self { indexer, index_status, confirmed, revisions, lineages }
    }

    /// The holdings under the dossier's names, and under the names that those lead to.
    async fn declarations(&self, entry: &LedgerEntry) -> Result<Declarations> {
        let object = &entry.object;
        let named = entry.log.observations().flat_map(|it| it.change.names());
        let mut wanted: BTreeSet<ResourceId> = named.chain([object.name.clone()]).collect();
        let (mut read, mut found) = (BTreeSet::new(), Declarations::new());
        loop {
            let groups = wanted
                .iter()
                .flat_map(|name| [&object.account, ""].map(|it| rows::group(it, name)));
            let groups: Vec<_> = groups.filter(|group| read.insert(group.clone())).collect();
            if groups.is_empty() {
                return Ok(found);
            }
            let rows = try_join_all(groups.iter().map(|group| self.group(group))).await?;
            found.extend(rows.into_iter().flatten().filter(|(_, it)| it.is_in_scope_of(object)));
            let attributes: BTreeSet<_> =
                entry.log.observations().filter_map(|it| it.change.op.attribute()).collect();
            let reached = found.values().filter(|it| {
                wanted.contains(&it.name) || it.aliases.iter().any(|it| wanted.contains(it))
            });
            let led_to = reached.flat_map(|it| {
                let delegates = it.delegates.iter().filter(|it| attributes.contains(it.0.as_str()));
                [&it.name].into_iter().chain(&it.parent).chain(delegates.map(|it| &it.1))
            });
            wanted.extend(led_to.cloned().collect::<Vec<_>>());
        }
    }

    async fn group(&self, group: &str) -> Result<Vec<(String, Declaration)>> {
        let (group, mut declarations) = (rows::stored_name(group), Vec::new());
        for row in self.indexer.row_store.group(&group).await? {
            let json: Vec<Box<RawValue>> = stored::decode(&group, &row.body)?;
            declarations.extend(
                rows::declarations(&json)
                    .map_err(|it| Error::at(&group, text::describe_json_error(&it)))?,
            );
        }
        Ok(declarations)
    }

    /// One state's part of a slice. Nothing, if its roster was replaced meanwhile.
    async fn declared(
        &self,
        status: &Stored<StateStatus>,
        mut declarations: Vec<Declaration>,
        with_address_list: bool,
    ) -> Result<Option<DeclaredState>> {
        let (location, StateStatus { state: Some(head), address_list, .. }) =
            (&status.name, &status.value)
        else {
            return Ok(None);
        };
        let address_list = match address_list.as_ref().filter(|_| with_address_list) {
            Some(blob) => blob.read(self.indexer.row_store).await?,
            None => Some(AddressList::default()),
        };
        for secret_hashes in declarations.iter_mut().filter_map(|it| it.secret_hashes.as_mut()) {
            secret_hashes.salt_with(&self.lineage(location, &head.lineage).await?);
        }
        Ok(address_list.map(|AddressList { addresses, outline }| DeclaredState {
            location: location.clone(),
            lineage: head.lineage.clone(),
            serial: head.serial,
            written: head.written,
            facts: outline.map(Arc::new),
            addresses,
            declarations,
        }))
    }

    /// The shelf has only the digest of a lineage, so that reading it is not enough to test guesses
    /// at a sealed value. The lineage itself comes from the state.
    async fn lineage(&self, location: &str, digested: &str) -> Result<String> {
        if let Some(lineage) = locked(&self.lineages).get(location) {
            return Ok(lineage.clone());
        }
        let is_it = |lineage: &String| digest([lineage]) == digested;
        let mut found = Some(location.to_owned()).filter(is_it);
        if let Some(backend) = self.indexer.backend_of(location) {
            for head in [Some(HEAD), None] {
                if found.is_none() {
                    found = lineage_in(&text::to_utf8(backend.read(location, head).await?))
                        .filter(is_it);
                }
            }
        }
        let lineage = found.ok_or_else(|| {
            Error::at(location, "the state is no longer the one that was indexed")
        })?;
        locked(&self.lineages).insert(location.into(), lineage.clone());
        Ok(lineage)
    }
}

#[async_trait]
impl States for StoredIndex<'_> {
    async fn index_for(&self, entry: &LedgerEntry) -> Result<Option<Arc<Index>>> {
        let (row_store, clock) = (self.indexer.row_store, self.indexer.budget.clock);
        let owners: BTreeSet<_> =
            entry.baselines().map(|(_, expectation)| &expectation.owner.state).collect();
        let mut last_read = BTreeMap::new();
        'tries: for _ in (0..TRIES).filter(|_| self.index_status.is_ready) {
            let began = clock.now();
            let mut by_state: BTreeMap<String, Vec<_>> =
                owners.iter().map(|it| ((*it).clone(), Vec::new())).collect();
            for declaration in self.declarations(entry).await?.into_values() {
                by_state.entry(declaration.owner.state.clone()).or_default().push(declaration);
            }
            let statuses = try_join_all(
                by_state
                    .keys()
                    .map(|it| Stored::<StateStatus>::load(row_store, STATE_STATUSES, it)),
            )
            .await?;
            if statuses.iter().any(|status| status.value.lease.is_some()) {
                return Ok(None);
            }
            // Rows that were read after this very revision was seen cannot be older than it.
            let mut is_torn = false;
            for status in &statuses {
                let is_known =
                    last_read.insert(status.name.clone(), status.revision) == Some(status.revision);
                is_torn |= !is_known && later(status.value.indexed, SKEW) >= began;
            }
            if is_torn {
                continue;
            }
            let mut states = Vec::new();
            for (status, mut declarations) in statuses.iter().zip(by_state.into_values()) {
                locked(&self.revisions).insert(status.name.clone(), status.revision);
                if status.value.state.is_some() && !status.value.is_copy {
                    declarations.sort_by(|a, b| {
                        (&a.owner.address, &a.name).cmp(&(&b.owner.address, &b.name))
                    });
                    let Some(declared) =
                        self.declared(status, declarations, !owners.is_empty()).await?
                    else {
                        continue 'tries;
                    };
                    states.push(Arc::new(declared));
                }
            }
            keep_the_newest(&mut states, |it: &Arc<DeclaredState>| it.lineage_and_serial());
            let mut index = Index::new(states);
            index.last_written = index.last_written.max(self.index_status.last_written);
            (index.applying, index.incomplete) =
                (self.index_status.applying.clone(), self.index_status.incomplete);
            return Ok(Some(index.into()));
        }
        Ok(None)
    }

    /// If the store cannot be asked, the alert goes out on what the index has.
    async fn has_changed(&self, location: &str) -> bool {
        if locked(&self.confirmed).contains(location) {
            return false;
        }
        let judged_with = locked(&self.revisions).get(location).copied();
        let status = self.indexer.refresh(location).await;
        let status = status.inspect_err(|error| tracing::warn!(%error, "state not confirmed"));
        locked(&self.confirmed).insert(location.into());
        status.is_ok_and(|status| {
            Some(status.revision) != judged_with || status.value.lease.is_some()
        })
    }
}
