//! The observations of one object. Adding to a log commutes and is idempotent, which is why the
//! order and repeats of events do not matter.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Change, Member, Observation, Op, ResourceId, Value};

/// How many observations of one kind of change to one fact are kept. The latest decides; the
/// others tell who began it and when.
const DEPTH: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Observation>", into = "Vec<Observation>")]
pub struct Log(BTreeMap<Box<Change>, Vec<Observation>>);

impl Log {
    pub fn add(&mut self, observation: Observation) {
        let slot = self.0.entry(slot(&observation).into()).or_insert_with(|| Vec::with_capacity(1));
        slot.retain(|other| other.call.id != observation.call.id);
        let position = slot.partition_point(|other| order(other) < order(&observation));
        slot.insert(position, observation);
        if slot.len() > DEPTH {
            slot.remove(0);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        match self.is_empty() {
            true => self.clone_from(other),
            false => self.extend(other.observations().cloned()),
        }
    }

    pub fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.0.values().flatten()
    }

    /// Oldest first.
    pub fn in_order(&self) -> Vec<&Observation> {
        let mut all: Vec<_> = self.observations().collect();
        all.sort_by_key(|observation| order(observation));
        all
    }

    /// The object that this one is another name for, if a call has said so.
    pub fn alias(&self) -> Option<&ResourceId> {
        self.0.keys().find_map(|slot| if let Op::Alias { of } = &slot.op { Some(of) } else { None })
    }

    pub fn latest(&self) -> Option<Timestamp> {
        self.observations().map(|observation| observation.call.time).max()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Empties the log.
    pub fn drain(&mut self) -> impl Iterator<Item = Observation> + use<> {
        std::mem::take(&mut self.0).into_values().flatten()
    }
}

fn order(observation: &Observation) -> impl Ord + '_ {
    (
        observation.call.time,
        &observation.change.op,
        &observation.call.id,
        &observation.change.subject,
    )
}

/// The change without what it sets, so that later changes of the same fact displace it.
fn slot(observation: &Observation) -> Change {
    let mut slot = Change::new(&observation.change.subject, observation.change.op.clone());
    match &mut slot.op {
        Op::Set { value, .. } | Op::Describe { value, .. } => *value = Value::default(),
        Op::Replace { members, .. } => members.clear(),
        Op::Add { member, .. } => (member.value, member.id) = Default::default(),
        Op::Edit { id, member } => *member = Member::keyed(id.as_str(), ""),
        Op::Remove { which, .. } if which.item.is_some() => which.id = None,
        Op::Touch { attribute: unnamed @ None } => *unnamed = Some(observation.call.event.clone()),
        _ => {}
    }
    slot
}

impl Extend<Observation> for Log {
    fn extend<T: IntoIterator<Item = Observation>>(&mut self, observations: T) {
        observations.into_iter().for_each(|observation| self.add(observation));
    }
}

impl FromIterator<Observation> for Log {
    fn from_iter<T: IntoIterator<Item = Observation>>(observations: T) -> Self {
        let mut log = Self::default();
        log.extend(observations);
        log
    }
}

impl From<Vec<Observation>> for Log {
    fn from(observations: Vec<Observation>) -> Self {
        observations.into_iter().collect()
    }
}

impl From<Log> for Vec<Observation> {
    fn from(mut log: Log) -> Self {
        log.drain().collect()
    }
}
