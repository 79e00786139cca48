//! The index of what all states declare, kept on the shelf, so that judging an event costs the same
//! few reads however many states there are.
//!
//! | Group | Rows |
//! |---|---|
//! | `index/DIGEST` | Each state's holdings under one id in one account |
//! | `states` | A [`StateStatus`] for each object in the stores |
//! | `blob/DIGEST` | A state's manifest of rows, or its roster of addresses |
//! | `service` | The [`IndexStatus`] |

mod indexer;
mod lookup;
mod rows;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::indexer::Indexer;
pub use self::lookup::StoredIndex;
pub use self::rows::groups_of;
use crate::ports::Error;
use crate::ports::{Blob, Result, RowStore, Stored};
use crate::terraform::facts::SourceFacts;

pub const STATE_STATUSES: &str = "states";

/// What is known of one object in a store, under its location.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StateStatus {
    /// Of the object and its facts as they were read, and of the program that read them.
    pub version: String,
    /// Absent if the object is no state, or has never been read.
    pub state: Option<StateVersion>,
    /// Why this version could not be read whole.
    pub fault: Option<Error>,
    /// Its rows, if it has any, are those of an earlier version.
    pub is_unreadable: bool,
    /// The fault may pass, so the same version is read again at this time.
    pub retry: Option<Timestamp>,
    /// Another object has the same lineage and a higher serial.
    pub is_copy: bool,
    /// Its rows are half written. Until this time, someone is at work on them.
    pub lease: Option<Timestamp>,
    /// When its rows last changed.
    pub indexed: Timestamp,
    /// The dossiers that it bears on have yet to be judged against this version.
    pub needs_review: bool,
    pub manifest: Option<Blob>,
    #[serde(rename = "roster")]
    pub address_list: Option<Blob>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateVersion {
    pub lineage: String,
    pub serial: u64,
    pub written: Option<Timestamp>,
}

/// Which addresses a state and its code have. That matters only once a resource has drifted.
#[derive(Default, Serialize, Deserialize)]
struct AddressList {
    addresses: BTreeSet<String>,
    outline: Option<SourceFacts>,
}

/// What the last tick saw of all the states.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IndexStatus {
    /// Every state has been read once. Until then, events wait.
    pub is_ready: bool,
    /// Some state could not be read, or has not been yet.
    pub incomplete: bool,
    pub last_written: Option<Timestamp>,
    pub applying: BTreeMap<String, Timestamp>,
    /// Until then, a tick is running.
    pub lease: Option<Timestamp>,
    /// When the last review of every unresolved finding began, and the key that it has yet to pass.
    pub round: (Timestamp, Option<String>),
    pub last_tick: Option<Timestamp>,
}

impl IndexStatus {
    pub async fn load(row_store: &dyn RowStore) -> Result<Stored<Self>> {
        Stored::load(row_store, "service", "summary").await
    }
}
