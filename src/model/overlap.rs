//! Decides which state takes precedence for a resource that several states hold.
//!
//! Lineage alone does not tell a copy. `terraform init -migrate-state` leaves the old state behind
//! and gives the new one another lineage, while a state that is split by copying keeps its lineage
//! in both halves. So states are compared by the resources that they hold.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What decides between two states that hold the same resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rank<'a> {
    pub location: &'a str,
    /// A digest of the state's lineage, as in [`super::Owner`].
    pub lineage: &'a str,
    pub serial: u64,
    pub written: Option<Timestamp>,
    /// See [`Precedence::is_missing`].
    pub is_missing: bool,
}

impl<'a> Rank<'a> {
    /// The position of the state that takes precedence. Within a lineage that is the highest
    /// serial, and of identical copies the first written. Among lineages it is the one written
    /// last.
    ///
    /// Each lineage is reduced to one state first, so that tonight's backup of an abandoned state
    /// cannot win.
    pub fn winner(ranks: impl IntoIterator<Item = (usize, Self)>) -> Option<usize> {
        let mut ranks: Vec<_> = ranks.into_iter().collect();
        ranks.sort_by_key(|(_, rank)| {
            (rank.lineage, Reverse(rank.serial), rank.is_missing, rank.written, rank.by_name())
        });
        ranks.dedup_by_key(|(_, rank)| rank.lineage);
        let order =
            |(_, rank): &(usize, Self)| (Reverse(rank.written), rank.is_missing, rank.by_name());
        ranks.into_iter().min_by_key(order).map(|(position, _)| position)
    }

    /// Breaks a tie. A backup's name is usually the original's with something added.
    fn by_name(&self) -> (usize, &'a str) {
        (self.location.len(), self.location)
    }
}

/// How one state stands among all the watched states.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Precedence {
    /// Set if other states take precedence for some of its resources.
    pub overlap: Option<Overlap>,
    /// Another state has the same lineage and a higher serial. This one is a backup of it, or the
    /// other half of a split.
    pub has_higher_serial: bool,
    /// The state is no longer in its bucket, and this is the last version that was read.
    pub is_missing: bool,
}

/// The resources of one state for which other states answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overlap {
    /// The location of the state that takes precedence for the most of them.
    pub with: String,
    /// How many resources other states take precedence for.
    pub shared: usize,
    /// How many resources the state holds, of those that can be told apart from any other.
    pub held: usize,
    /// So much is shared that the state is taken for an old copy.
    pub is_copy: bool,
}

impl Precedence {
    /// The precedence of each state. Each is given with a hash of every resource that it holds.
    pub fn of_all(states: &[(Rank, &[u64])]) -> Vec<Self> {
        let mut holders = Vec::new();
        let mut highest_serials = HashMap::new();
        for (position, (rank, resource_hashes)) in states.iter().enumerate() {
            holders.extend(resource_hashes.iter().map(|hash| (*hash, position)));
            let highest = highest_serials.entry(rank.lineage).or_insert(rank.serial);
            *highest = rank.serial.max(*highest);
        }
        holders.sort_unstable();

        // For each state, how many of its resources each other state takes precedence for.
        let mut lost = vec![BTreeMap::<usize, usize>::new(); states.len()];
        for shared in holders.chunk_by(|left, right| left.0 == right.0) {
            if shared.len() == 1 {
                continue;
            }
            let positions = || shared.iter().map(|(_, position)| *position);
            let ranks = positions().map(|position| (position, states[position].0));
            let Some(winner) = Rank::winner(ranks) else { continue };
            for loser in positions().filter(|position| *position != winner) {
                *lost[loser].entry(winner).or_default() += 1;
            }
        }

        let precedence =
            |((rank, resource_hashes), lost): (&(Rank, &[u64]), BTreeMap<usize, usize>)| {
                let shared: usize = lost.values().sum();
                let overlap =
                    lost.iter().max_by_key(|(_, count)| **count).map(|(winner, count)| {
                        let (theirs, their_hashes) = states[*winner];
                        // The original may have destroyed much of what its copy still holds. But
                        // one shared resource must not make a copy of a large state.
                        // Half is enough where the lineage also says that one came from the other.
                        let is_most = |part: usize, whole: usize| {
                            2 * part > whole || 2 * part == whole && theirs.lineage == rank.lineage
                        };
                        let has_most_of_theirs = is_most(*count, their_hashes.len())
                            && 4 * count >= resource_hashes.len();
                        Overlap {
                            with: theirs.location.into(),
                            shared,
                            held: resource_hashes.len(),
                            is_copy: is_most(shared, resource_hashes.len()) || has_most_of_theirs,
                        }
                    });
                let has_higher_serial = highest_serials[rank.lineage] > rank.serial;
                Self { overlap, has_higher_serial, is_missing: rank.is_missing }
            };
        states.iter().zip(lost).map(precedence).collect()
    }

    /// The location of the state that this one is an old copy of, if it is one.
    pub fn copy_of(&self) -> Option<&str> {
        self.overlap.as_ref().filter(|overlap| overlap.is_copy).map(|overlap| &*overlap.with)
    }

    pub fn is_copy(&self) -> bool {
        self.copy_of().is_some()
    }
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { with, shared, held, is_copy } = self;
        if *is_copy && shared == held {
            write!(f, "passed over as a copy of {with}, which holds the same resources")
        } else {
            write!(f, "{with} holds {shared} of its {held} resources too, and is used for those")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank<'a>(location: &'a str, lineage: &'a str, serial: u64, second: i64) -> Rank<'a> {
        let written = Timestamp::from_second(second).ok();
        Rank { location, lineage, serial, written, is_missing: false }
    }

    #[test]
    fn the_live_state_answers_in_any_order() {
        let live = rank("the/live/state", "new", 9, 20);
        let left_behind = rank("old", "old", 40, 10);
        for others in [
            vec![left_behind],
            vec![rank("backup", "new", 8, 30)],
            vec![rank("identical", "new", 9, 30)],
            vec![rank("the/live/state.bak", "new", 9, 20)],
            vec![Rank { is_missing: true, ..rank("renamed", "new", 9, 10) }],
            vec![left_behind, rank("backup-of-old", "old", 40, 30)],
        ] {
            let all: Vec<_> = [live].iter().chain(&others).copied().enumerate().collect();
            assert_eq!(Rank::winner(all.iter().copied()), Some(0), "{others:?}");
            assert_eq!(Rank::winner(all.into_iter().rev()), Some(0), "{others:?}");
        }
    }

    #[test]
    fn a_copy_is_told_by_its_resources_and_not_by_its_lineage() {
        for (lineage, resource_hashes, expected) in [
            ("other", &[1, 2, 9][..], Some((2, true))),
            ("other", &[1, 7, 8, 9], Some((1, false))),
            ("other", &[1, 9], Some((1, false))),
            ("live", &[7, 8, 9], None),
            ("live", &[1, 2, 4, 5, 6, 7, 8, 9, 10], Some((2, false))),
            ("live", &[1, 2, 5, 6, 7, 8, 9], Some((2, true))),
        ] {
            let live = (rank("live", "live", 5, 20), &[1, 2, 3][..]);
            let precedences =
                Precedence::of_all(&[live, (rank("old", lineage, 4, 10), resource_hashes)]);
            assert_eq!(precedences[0], Precedence::default());
            let overlap = precedences[1].overlap.as_ref();
            assert_eq!(overlap.map(|overlap| (overlap.shared, overlap.is_copy)), expected);
        }
    }
}
