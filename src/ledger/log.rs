//! The log of changes to one object.
//!
//! Events can arrive late, out of order or twice. None of that matters, because the same
//! observations give the same log in whatever order, and however often, they are added.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Change, Member, Observation, Op, Parameters, ResourceId, Value, WriteDetails};

/// How many observations are kept of one kind of change to one property. The latest gives the
/// current value, and the others show who began the drift and when.
const MAX_PER_GROUP: usize = 8;

/// The observations of one object, grouped by operation and property. Each group is oldest first
/// and has a limited size, so a tag that is rewritten every minute cannot push out other changes.
/// It is stored as a flat list.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Observation>", into = "Vec<Observation>")]
pub struct Log(BTreeMap<Box<Change>, Vec<Observation>>);

impl Log {
    /// Adds an observation, replacing any from the same call in its group.
    pub fn add(&mut self, observation: Observation) {
        let key = group_key(&observation).into();
        let group = self.0.entry(key).or_insert_with(|| Vec::with_capacity(1));
        group.retain(|other| other.call.id != observation.call.id);
        let position =
            group.partition_point(|other| replay_order(other) < replay_order(&observation));
        group.insert(position, observation);
        if group.len() > MAX_PER_GROUP {
            group.remove(0);
        }
    }

    /// Adds all the observations of another log.
    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else {
            self.extend(other.observations().cloned());
        }
    }

    /// Every observation, group by group. For time order, use [`Self::in_order`].
    pub fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.0.values().flatten()
    }

    /// Every observation, oldest first.
    pub fn in_order(&self) -> Vec<&Observation> {
        let mut all: Vec<_> = self.observations().collect();
        all.sort_by_key(|observation| replay_order(observation));
        all
    }

    /// The object that this entry's id is another name for, if the log has an [`Op::Alias`].
    pub fn alias(&self) -> Option<&ResourceId> {
        self.0.keys().find_map(|key| if let Op::Alias { of } = &key.op { Some(of) } else { None })
    }

    /// The time of the latest call.
    pub fn latest(&self) -> Option<Timestamp> {
        self.observations().map(|observation| observation.call.time).max()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes and returns every observation.
    pub fn drain(&mut self) -> impl Iterator<Item = Observation> + use<> {
        std::mem::take(&mut self.0).into_values().flatten()
    }
}

/// Sorts by time, and within one second by the order of [`Op`]'s variants. The other fields only
/// make the order deterministic.
fn replay_order(observation: &Observation) -> impl Ord + '_ {
    (
        observation.call.time,
        &observation.change.op,
        &observation.call.id,
        &observation.change.subject,
    )
}

/// The change without the value that it sets. Setting `instance_type` to `t3.large` and to
/// `t3.xlarge` have the same key, so they are in the same group.
fn group_key(observation: &Observation) -> Change {
    let mut key = Change::new(&observation.change.subject, observation.change.op.clone());
    match &mut key.op {
        Op::Set { value, .. } | Op::Describe { value, .. } => *value = Value::default(),
        Op::Replace { members, .. } => members.clear(),
        Op::Add { member, .. } => {
            member.value = Value::default();
            member.id = None;
        }
        Op::Edit { id, member } => *member = Member::keyed(id.as_str(), ""),
        Op::Remove { which, .. } if which.item.is_some() => which.id = None,
        Op::Touch { attribute: unnamed @ None } => *unnamed = Some(observation.call.event.clone()),
        Op::Write(details) => {
            let parameters =
                Parameters { named: vec![observation.call.event.clone()], ..Default::default() };
            **details = WriteDetails {
                child: details.child.take(),
                cleared: std::mem::take(&mut details.cleared),
                parameters,
                ..Default::default()
            };
        }
        Op::Unmatched(call) => call.parameters = Parameters::default(),
        Op::Read { value, risk, .. } => {
            *value = None;
            *risk = None;
        }
        _ => {}
    }
    key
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
