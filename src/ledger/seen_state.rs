//! What a ledger entry remembers about the states that it was judged against.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Owner, Rank, Role};

/// The newest version of one state that an entry has been judged against. It shows when that state
/// has since been rolled back, has moved or was left out of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenState {
    /// The state's path or URL. It is empty if the entry was stored with only the lineage.
    pub location: String,
    /// A digest of the state's lineage.
    pub lineage: String,
    pub serial: u64,
    pub written: Option<Timestamp>,
    /// What the state is to the object. It is `None` if the state no longer declares anything of
    /// it.
    pub role: Option<Role>,
    /// The hashes of a few of its resources. They tell the same state at another path from the
    /// other half of a split, which has the same lineage.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<u64>,
    /// The lower serial that has since replaced this one. Any write after that counts again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_back_to: Option<u64>,
}

impl SeenState {
    /// Whether the state held the object itself, and not only some rules or settings of it.
    pub fn is_holder(&self) -> bool {
        self.role.is_some_and(|role| role != Role::Separate)
    }

    /// Whether the resource was in this state.
    pub fn is_state_of(&self, owner: &Owner) -> bool {
        self.lineage == owner.lineage && self.may_be_at(&owner.state)
    }

    pub fn may_be_at(&self, location: &str) -> bool {
        self.location.is_empty() || self.location == location
    }

    pub fn rank(&self) -> Rank<'_> {
        let Self { location, lineage, serial, written, .. } = self;
        Rank { location, lineage, serial: *serial, written: *written, is_missing: true }
    }
}
