//! A state's holdings as rows, and the manifest by which only the changed ones are written.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::{Declaration, ResourceId};
use crate::ports::Put;
use crate::ports::stored::{ROW_BYTES, encode};
use crate::util::text::digest;

/// A state remembers this many of the groups that it has left.
const FORMER: usize = 5_000;

/// The group for a name in an account, or in any account if that is empty. It is by id alone, since
/// most guesses at a call's subject differ only in their kind.
pub fn group(account: &str, name: &ResourceId) -> String {
    let id = if name.service() == "member" { &name.kind } else { &name.id };
    digest([account, id])
}

/// The groups in which a dossier's object may be, from the dossier's key.
pub fn groups_of(key: &str) -> Option<[String; 2]> {
    let [account, _, kind, id] = key.splitn(4, '/').collect::<Vec<_>>()[..] else { return None };
    let name = ResourceId { kind: kind.into(), id: id.into() };
    Some([account, ""].map(|account| group(account, &name)))
}

pub fn stored_name(group: &str) -> String {
    format!("index/{group}")
}

/// The rows of one state, each as `GROUP/NUMBER`. A row's text is made only when it is needed.
pub struct Rows<'a>(BTreeMap<String, Vec<&'a Declaration>>);

impl<'a> Rows<'a> {
    pub fn of(declarations: &'a [Declaration]) -> Self {
        let mut rows: BTreeMap<String, Vec<_>> = BTreeMap::new();
        let mut filled: BTreeMap<String, usize> = BTreeMap::new();
        for declaration in declarations {
            let account = declaration.account.as_deref().unwrap_or_default();
            let size = serde_json::to_vec(declaration).map_or(0, |json| json.len());
            for group in
                declaration.names().map(|name| group(account, name)).collect::<BTreeSet<_>>()
            {
                let bytes = filled.entry(group.clone()).or_default();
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

    /// The row of this key, or its deletion.
    pub fn put(&self, location: &str, key: &str) -> Put {
        let (group, number) = key.split_once('/').unwrap_or((key, ""));
        Put {
            group: stored_name(group),
            name: format!("{}/{number}", digest([location])),
            body: self.body(key),
        }
    }
}

/// The holdings in a row, each with its JSON.
pub fn declarations(json: &[Box<RawValue>]) -> serde_json::Result<Vec<(String, Declaration)>> {
    json.iter().map(|it| Ok((digest([it.get()]), serde_json::from_str(it.get())?))).collect()
}

/// What is on the shelf for one state.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Each row's digest. It is empty for a row that may or may not have been written.
    rows: BTreeMap<String, String>,
    /// Dossiers may still rest on what these groups once held. The latest come last.
    former: Vec<String>,
}

impl Manifest {
    /// Marks the rows that differ as being written, and returns their keys.
    pub fn begin(&mut self, rows: &Rows) -> Vec<String> {
        let keys: BTreeSet<_> = self.rows.keys().chain(rows.0.keys()).collect();
        let differs =
            |key: &&String| self.rows.get(*key) != rows.body(key).map(|it| digest([it])).as_ref();
        let keys: Vec<_> = keys.into_iter().filter(differs).cloned().collect();
        self.rows.extend(keys.iter().map(|key| (key.clone(), String::new())));
        keys
    }

    pub fn note(&mut self, key: &str, written: &Put) {
        match &written.body {
            Some(body) => drop(self.rows.insert(key.into(), digest([body]))),
            None => {
                self.rows.remove(key);
                self.former.extend(key.split('/').next().map(Into::into));
                self.former.drain(..self.former.len().saturating_sub(FORMER));
            }
        }
    }

    /// The groups that the state bears on.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        let held = self.rows.keys().filter_map(|key| key.split('/').next());
        held.chain(self.former.iter().map(String::as_str))
    }
}
