//! Lays out a state's declarations as rows of the index, and tracks them in a manifest so that only
//! the rows that change are written.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::{Declaration, ResourceId};
use crate::ports::Put;
use crate::ports::stored::{ROW_BYTES, encode};
use crate::util::text::digest;

/// How many groups a manifest remembers in `former`.
const MAX_FORMER_GROUPS: usize = 5_000;

/// The group that holds a resource's declarations. An empty `account` is for declarations whose
/// account is unknown.
///
/// The resource's kind is left out, because the guesses at which resource a call names mostly
/// differ only in kind, and so one read covers them all.
pub fn group(account: &str, name: &ResourceId) -> String {
    // Names of members, as `aws_iam_policy_attachment` declares, share one group for each set.
    let id = if name.service() == "member" { &name.kind } else { &name.id };
    digest([account, id])
}

/// The groups that may hold declarations for the ledger entry with this key.
pub fn groups_of(key: &str) -> Option<[String; 2]> {
    let [account, _, kind, id] = key.splitn(4, '/').collect::<Vec<_>>()[..] else { return None };
    let name = ResourceId { kind: kind.into(), id: id.into() };
    Some([account, ""].map(|account| group(account, &name)))
}

/// A group's name in the row store.
pub fn stored_name(group: &str) -> String {
    format!("index/{group}")
}

/// The rows of one state, by the key `GROUP/NUMBER`. A row's JSON is made only when it is needed.
pub struct Rows<'a>(BTreeMap<String, Vec<&'a Declaration>>);

impl<'a> Rows<'a> {
    /// Puts each declaration in the group of each of its names. A group that outgrows one row
    /// continues in the next.
    pub fn of(declarations: &'a [Declaration]) -> Self {
        let mut rows: BTreeMap<String, Vec<_>> = BTreeMap::new();
        let mut group_sizes: BTreeMap<String, usize> = BTreeMap::new();
        for declaration in declarations {
            let account = declaration.account.as_deref().unwrap_or_default();
            let size = serde_json::to_vec(declaration).map_or(0, |json| json.len());
            for group in
                declaration.names().map(|name| group(account, name)).collect::<BTreeSet<_>>()
            {
                let bytes = group_sizes.entry(group.clone()).or_default();
                *bytes += size;
                rows.entry(format!("{group}/{}", *bytes / ROW_BYTES))
                    .or_default()
                    .push(declaration);
            }
        }
        Self(rows)
    }

    fn body(&self, key: &str) -> Option<String> {
        self.0.get(key).map(encode)
    }

    /// The write that stores the row with this key, or deletes it if the state has no such row.
    pub fn put(&self, location: &str, key: &str) -> Put {
        let (group, number) = key.split_once('/').unwrap_or((key, ""));
        Put {
            group: stored_name(group),
            name: format!("{}/{number}", digest([location])),
            body: self.body(key),
        }
    }
}

/// Parses the declarations in a row, and returns each with the digest of its JSON.
pub fn declarations(json: &[Box<RawValue>]) -> serde_json::Result<Vec<(String, Declaration)>> {
    json.iter().map(|raw| Ok((digest([raw.get()]), serde_json::from_str(raw.get())?))).collect()
}

/// Which rows of the index belong to one state.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The digest of each row, by key. It is empty for a row that may or may not have been written.
    rows: BTreeMap<String, String>,
    /// The groups in which the state has deleted a row, oldest first. A ledger entry may still have
    /// findings about the resources that were there.
    former: Vec<String>,
}

impl Manifest {
    /// Marks each row that must be written or deleted as being in doubt, and returns their keys.
    pub fn mark_changed(&mut self, rows: &Rows) -> Vec<String> {
        let keys: BTreeSet<_> = self.rows.keys().chain(rows.0.keys()).collect();
        let differs = |key: &&String| {
            self.rows.get(*key) != rows.body(key).map(|body| digest([body])).as_ref()
        };
        let keys: Vec<_> = keys.into_iter().filter(differs).cloned().collect();
        self.rows.extend(keys.iter().map(|key| (key.clone(), String::new())));
        keys
    }

    /// Records that a row has been written or deleted.
    pub fn mark_written(&mut self, key: &str, written: &Put) {
        match &written.body {
            Some(body) => drop(self.rows.insert(key.into(), digest([body]))),
            None => {
                self.rows.remove(key);
                self.former.extend(key.split('/').next().map(Into::into));
                self.former.drain(..self.former.len().saturating_sub(MAX_FORMER_GROUPS));
            }
        }
    }

    pub fn has_rows(&self) -> bool {
        !self.rows.is_empty()
    }

    /// The groups in which the state has rows, or once had them.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        let current = self.rows.keys().filter_map(|key| key.split('/').next());
        current.chain(self.former.iter().map(String::as_str))
    }
}
