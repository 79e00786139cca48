//! Reads the part of the stored index that is needed to judge one ledger entry.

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
use crate::model::Declaration;
use crate::ports::{Error, Result, States, Stored, later, stored};
use crate::terraform::state::lineage_in;
use crate::util::text::{self, digest};
use crate::util::threads::locked;

/// How far the clocks of two instances of the function may differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(1);
/// If a state changes during this many look-ups in a row, the entry is left for the next tick.
const MAX_ATTEMPTS: usize = 3;
/// A state has its lineage within its first few lines.
const HEAD_BYTES: u64 = 4096;

/// Declarations by the digest of their JSON. That removes duplicates, since a declaration is stored
/// once for each of its names.
type Declarations = BTreeMap<String, Declaration>;

/// Reads the stored index during one invocation.
pub struct StoredIndex<'a> {
    indexer: Indexer<'a>,
    index_status: IndexStatus,
    /// The states that this invocation has already checked against their backend.
    confirmed: Mutex<BTreeSet<String>>,
    /// The revision of each state's status at the last look-up that used the state.
    revisions: Mutex<BTreeMap<String, u64>>,
    /// The lineage of each state, which is the salt of its hashed secrets.
    lineages: Mutex<BTreeMap<String, String>>,
}

impl<'a> StoredIndex<'a> {
    pub fn new(indexer: Indexer<'a>, index_status: IndexStatus) -> Self {
        Self {
            indexer,
            index_status,
            confirmed: Mutex::default(),
            revisions: Mutex::default(),
            lineages: Mutex::default(),
        }
    }

    /// Finds the declarations of every resource that an entry names, and of the resources that
    /// those point to. For example, a root volume points to its instance, and an instance points
    /// to its network interface if a call has set its security groups.
    async fn declarations(&self, entry: &LedgerEntry) -> Result<Declarations> {
        let object = &entry.object;
        let changes = || entry.log.observations().map(|observation| &observation.change);
        let mut wanted = entry.names();
        let mut groups_read = BTreeSet::new();
        let mut found = Declarations::new();
        loop {
            let groups: Vec<_> = wanted
                .iter()
                .flat_map(|name| [&object.account, ""].map(|account| rows::group(account, name)))
                .filter(|group| groups_read.insert(group.clone()))
                .collect();
            if groups.is_empty() {
                return Ok(found);
            }
            let loaded = try_join_all(groups.iter().map(|group| self.read_group(group))).await?;
            let loaded = loaded.into_iter().flatten();
            found.extend(loaded.filter(|(_, declaration)| declaration.is_in_scope_of(object)));

            let attributes: BTreeSet<_> =
                changes().filter_map(|change| change.op.attribute()).collect();
            let matching = found.values().filter(|declaration| {
                wanted.contains(&declaration.name)
                    || declaration.aliases.iter().any(|alias| wanted.contains(alias))
            });
            let related = matching.flat_map(|declaration| {
                let delegates = (declaration.delegates.iter())
                    .filter(|(attribute, _)| attributes.contains(attribute.as_str()))
                    .map(|(_, delegate)| delegate);
                [&declaration.name].into_iter().chain(&declaration.parent).chain(delegates)
            });
            wanted.extend(related.cloned().collect::<Vec<_>>());
        }
    }

    /// The declarations in one group, from all states, each with its digest.
    async fn read_group(&self, group: &str) -> Result<Vec<(String, Declaration)>> {
        let group = rows::stored_name(group);
        let mut declarations = Vec::new();
        for row in self.indexer.row_store.group(&group).await? {
            let json: Vec<Box<RawValue>> = stored::decode(&group, &row.body)?;
            declarations.extend(
                rows::declarations(&json)
                    .map_err(|error| Error::at(&group, text::describe_json_error(&error)))?,
            );
        }
        Ok(declarations)
    }

    /// Builds a state that has only these declarations. Returns `None` if its address list has
    /// been replaced since `status` was loaded.
    async fn partial_state(
        &self,
        status: &Stored<StateStatus>,
        mut declarations: Vec<Declaration>,
        with_address_list: bool,
    ) -> Result<Option<DeclaredState>> {
        let location = &status.name;
        let StateStatus { state: Some(version), address_list, .. } = &status.value else {
            return Ok(None);
        };
        let address_list = match address_list.as_ref().filter(|_| with_address_list) {
            Some(blob) => blob.read(self.indexer.row_store).await?,
            None => Some(AddressList::default()),
        };
        for declaration in &mut declarations {
            if let Some(secret_hashes) = &mut declaration.secret_hashes {
                secret_hashes.salt_with(&self.lineage(location, &version.lineage).await?);
            }
        }
        Ok(address_list.map(|AddressList { addresses, outline, .. }| DeclaredState {
            location: location.clone(),
            lineage: version.lineage.clone(),
            serial: version.serial,
            written: version.written,
            facts: outline.map(Arc::new),
            addresses,
            resource_hashes: Arc::default(),
            precedence: status.value.precedence(),
            declarations,
        }))
    }

    /// Reads a state's lineage from the state itself. The lineage salts the hashed secrets, and the
    /// row store has only its digest, so access to the table is not enough to test guesses at a
    /// secret.
    async fn lineage(&self, location: &str, lineage_digest: &str) -> Result<String> {
        if let Some(lineage) = locked(&self.lineages).get(location) {
            return Ok(lineage.clone());
        }
        let has_digest = |lineage: &String| digest([lineage]) == lineage_digest;
        // A state that has no lineage uses its location instead.
        let mut found = Some(location.to_owned()).filter(has_digest);
        if let Some(backend) = self.indexer.backend_of(location) {
            for head in [Some(HEAD_BYTES), None] {
                if found.is_none() {
                    found = lineage_in(&text::to_utf8(backend.read(location, head).await?))
                        .filter(has_digest);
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
        if !self.index_status.is_ready {
            return Ok(None);
        }
        let row_store = self.indexer.row_store;
        let clock = self.indexer.budget.clock;
        let owners = entry.state_locations();
        let has_baseline = entry.baselines().next().is_some();
        let mut previous_revisions = BTreeMap::new();
        'attempts: for _ in 0..MAX_ATTEMPTS {
            let began = clock.now();
            let mut by_state: BTreeMap<String, Vec<_>> =
                owners.iter().map(|location| ((*location).clone(), Vec::new())).collect();
            for declaration in self.declarations(entry).await?.into_values() {
                by_state.entry(declaration.owner.state.clone()).or_default().push(declaration);
            }
            let loads = by_state
                .keys()
                .map(|location| Stored::<StateStatus>::load(row_store, STATE_STATUSES, location));
            let statuses = try_join_all(loads).await?;
            if statuses.iter().any(|status| status.value.lease.is_some()) {
                return Ok(None);
            }
            // If a state was indexed while its rows were being read, they may mix two versions.
            // They cannot if the previous attempt, before these reads, saw the same revision.
            let mut may_be_mixed = false;
            for status in &statuses {
                let previous = previous_revisions.insert(status.name.clone(), status.revision);
                may_be_mixed |= previous != Some(status.revision)
                    && later(status.value.indexed, CLOCK_SKEW) >= began;
            }
            if may_be_mixed {
                continue;
            }
            let mut states = Vec::new();
            let mut incomplete = self.index_status.incomplete;
            for (status, mut declarations) in statuses.iter().zip(by_state.into_values()) {
                locked(&self.revisions).insert(status.name.clone(), status.revision);
                // The salt of a missing state's secrets went with it, so they cannot be compared.
                if status.value.missing_since.is_some()
                    && declarations.iter().any(|declaration| declaration.secret_hashes.is_some())
                {
                    incomplete = true;
                } else if status.value.state.is_some() {
                    declarations.sort_by(|left, right| {
                        (&left.owner.address, &left.name).cmp(&(&right.owner.address, &right.name))
                    });
                    let Some(declared) =
                        self.partial_state(status, declarations, has_baseline).await?
                    else {
                        continue 'attempts;
                    };
                    states.push(Arc::new(declared));
                }
            }
            let mut index = Index::new(states);
            index.last_written = index.last_written.max(self.index_status.last_written);
            index.applying = self.index_status.applying.clone();
            index.has_all_states = true;
            let rolled_back = statuses.iter().filter(|status| status.value.is_rolled_back);
            index.rolled_back = rolled_back.map(|status| status.name.clone()).collect();
            index.incomplete = incomplete;
            return Ok(Some(index.into()));
        }
        Ok(None)
    }

    /// Checks the backend, at most once for each state, and indexes the state if it has changed. If
    /// the check fails this returns false, so the alert is sent based on what the index has.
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
