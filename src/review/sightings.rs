//! Turns what a plan's refresh found into changes. Holdings are compared and not attributes, which
//! leaves out most of the noise in `resource_drift`.

use std::collections::BTreeMap;

use super::stack::{Stack, holdings};
use super::why::{Fate, Why};
use crate::catalog::is_catalogued;
use crate::drift::case::Case;
use crate::drift::change::{Change, Op, Selector};
use crate::drift::dossier::Dossier;
use crate::drift::fact::{Aspect, Fact, Seen};
use crate::drift::finding::{Kind, Severity, Status};
use crate::drift::holding::{Holding, Home, Role, Set};
use crate::drift::index::Index;
use crate::drift::object::Object;
use crate::drift::verdict::Verdict;
use crate::shape::{Item, Member};
use crate::terraform::plan::{self, Action};

pub const WITNESS: &str = "terraform plan";

pub struct Sighting {
    /// The fact that a finding would be about.
    pub fact: Fact,
    pub change: Change,
}

impl Stack<'_> {
    /// What the ledger has no finding on, by the dossier that `states` file it in.
    pub fn sightings(
        &self,
        states: &Index,
        dossiers: &[Dossier],
    ) -> BTreeMap<Object, Vec<Sighting>> {
        let mut sightings = BTreeMap::<_, Vec<_>>::new();
        for old in holdings(&self.stored) {
            let Some(drift) = self.drift.get(&old.owner.address) else { continue };
            let name = old.parent.as_ref().unwrap_or(&old.name);
            let dossier = dossiers
                .iter()
                .find(|it| it.object.name == *name && old.is_in_scope_of(&it.object));
            let scope = dossier.map_or_else(|| scope(old, drift), |it| it.object.clone());
            let cases = dossier.into_iter().flat_map(Dossier::cases);
            let known: Vec<_> = cases.filter(|it| it.finding.status != Status::Resolved).collect();
            for (aspect, op) in self.differences(old, drift) {
                let (aspect, op) = self.without_secrets(aspect, op);
                if known.iter().any(|it| it.fact.subject == old.name && tells_of(it, &aspect)) {
                    continue;
                }
                for (object, change) in states.route(&scope, &Change::new(&old.name, op)) {
                    let fact = Fact { subject: change.subject.clone(), aspect: aspect.clone() };
                    sightings.entry(object).or_default().push(Sighting { fact, change });
                }
            }
        }
        sightings
    }

    /// Whether a finding that rests on a sighting alone is drift. `resource_drift` also lists what
    /// the code ignores or has adopted, and values that AWS computes.
    pub fn is_drift(&self, case: &Case, why: Why) -> bool {
        let finding = case.finding;
        let is_member = case.fact.item().is_some();
        match why {
            _ if finding.kind == Kind::Unmanaged || why.fate() == Fate::Adopted => false,
            _ if finding.severity >= Severity::High => true,
            Why::Replaced | Why::Destroyed | Why::RefreshOnly | Why::Unplanned => {
                match finding.plan {
                    Verdict::Reverts | Verdict::Unknown => true,
                    Verdict::Blind => is_member,
                    Verdict::Ignored => false,
                }
            }
            Why::Unowned | Why::Duplicate => is_member,
            _ => why.fate() == Fate::Reverted,
        }
    }

    fn differences(&self, old: &Holding, drift: &plan::Change) -> Vec<(Aspect, Op)> {
        let object = old.object();
        let new = self
            .before
            .holdings_of(&object)
            .find(|it| it.owner.is(&old.owner) && it.role == old.role);
        if new.is_none() && old.role != Role::Piece {
            // A rule or a volume is told of by its parent.
            let is_deleted = drift.does(Action::Delete) && old.parent.is_none();
            return Vec::from_iter(is_deleted.then_some((Aspect::Existence, Op::Delete)));
        }
        // The parent's attributes only mirror what its pieces declare.
        let pieces =
            [&self.stored, &self.before].into_iter().flat_map(|it| it.holdings_of(&object));
        let pieces: Vec<_> =
            pieces.filter(|it| it.role == Role::Piece && old.role != Role::Piece).collect();
        let mut found = settings(old, new, drift);
        for set in &old.sets {
            let now = new.and_then(|it| it.sets.iter().find(|it| it.name == set.name));
            found.extend(members(set, now));
        }
        found.retain(|(aspect, _)| !pieces.iter().any(|piece| declares(piece, aspect)));

        let is_undone = |name: &str| {
            let change = self.change(old).filter(|it| it.differences().contains(name));
            change.is_some_and(|it| it.restores(name, drift))
        };
        let is_compared = |name: &str| {
            let arguments = old.settings.iter().map(|it| it.argument);
            let mut arguments = arguments.chain(old.sets.iter().map(|it| it.argument));
            is_catalogued(&drift.kind, name)
                || arguments.any(|it| it.split('.').next() == Some(name))
        };
        let others = drift.differences().into_iter().any(|it| !is_compared(it) && is_undone(it));
        if others && old.role == Role::Whole {
            found.push((Aspect::Call(WITNESS.into()), Op::Touch { attribute: None }));
        }
        found
    }

    /// No state may mark a secret that shows here, so only the fact of the change is kept.
    fn without_secrets(&self, aspect: Aspect, mut op: Op) -> (Aspect, Op) {
        let shows = |text: &str| self.plan.secrets.shows_in(text);
        let is_secret = op.contents_mut().into_iter().any(|(item, value)| {
            item.is_some_and(|it| shows(&it.describe("")))
                || value.is_some_and(|it| shows(&it.to_string()))
        });
        match &aspect {
            Aspect::Value(name) | Aspect::Member(name, _) if is_secret => touch(name),
            _ => (aspect, op),
        }
    }
}

fn settings(old: &Holding, new: Option<&Holding>, drift: &plan::Change) -> Vec<(Aspect, Op)> {
    let changed = drift.differences();
    let settings = old.settings.iter().filter_map(|setting| {
        let attribute = setting.attribute.to_owned();
        let now = new.and_then(|it| it.settings.iter().find(|it| it.attribute == attribute));
        let op = match now.map(|it| it.value.clone()) {
            _ if !changed.contains(setting.argument.split('.').next()?) => return None,
            None => Op::Unset { attribute, value: Default::default() },
            Some(None) => return Some(touch(&attribute)),
            Some(value) if value == setting.value => return None,
            Some(Some(value)) => Op::Set { attribute, value },
        };
        Some((Aspect::Value(setting.attribute.into()), op))
    });
    settings.collect()
}

fn members(old: &Set, new: Option<&Set>) -> Vec<(Aspect, Op)> {
    let all = |set: &Set| set.members.iter().map(|held| held.member.clone()).collect::<Vec<_>>();
    let (was, is) = (all(old), new.map(all).unwrap_or_default());
    let aspect = |member: &Member| Aspect::member(old.name, &member.item);
    if let (Home::Bound { .. }, [was], [is @ Member { id: Some(id), .. }]) =
        (&old.home, &was[..], &is[..])
    {
        let edit = (aspect(was), Op::Edit { id: id.clone(), member: is.clone() });
        return Vec::from_iter((was != is).then_some(edit));
    } else if new.is_none() && !old.home.is_separate() {
        return Vec::new();
    }
    let added = is
        .iter()
        .filter(|it| !was.iter().any(|old| (&old.item, &old.value) == (&it.item, &it.value)));
    let removed = was.iter().filter(|it| is.iter().all(|new| new.item != it.item));
    let added = added.map(|it| (aspect(it), Op::Add { set: old.name.into(), member: it.clone() }));
    let removed = removed.map(|it| (aspect(it), Selector::of(it.item.clone()).removal(old.name)));
    added.chain(removed).collect()
}

fn touch(attribute: &str) -> (Aspect, Op) {
    (Aspect::Value(attribute.into()), Op::Touch { attribute: Some(attribute.into()) })
}

fn declares(piece: &Holding, aspect: &Aspect) -> bool {
    let holds = |set: &Set, item: &Item| set.members.iter().any(|held| held.member.item == *item);
    match aspect {
        Aspect::Value(name) => piece.declares(name),
        Aspect::Member(name, item) => piece
            .sets
            .iter()
            .any(|set| set.name == name && set.home.is_separate() && holds(set, item)),
        _ => false,
    }
}

/// Whether a finding may be about the same edit. One that names who made it is worth more.
fn tells_of(case: &Case, aspect: &Aspect) -> bool {
    match (&case.fact.aspect, aspect) {
        (_, Aspect::Member(_, item)) if matches!(case.seen, Some(Seen::Became(it)) if it.item == *item) => {
            true
        }
        (Aspect::Member(set, _), Aspect::Value(name)) => set == name,
        (Aspect::Call(_), Aspect::Call(_)) => true,
        (known, _) => known == aspect,
    }
}

/// The account and region that CloudTrail would name. Global services report in one region.
fn scope(holding: &Holding, drift: &plan::Change) -> Object {
    let values = &drift.change.before;
    let global = match values["arn"].as_str().and_then(|arn| arn.split(':').nth(1)) {
        Some("aws-cn") => "cn-north-1",
        Some("aws-us-gov") => "us-gov-west-1",
        _ => "us-east-1",
    };
    let region = holding.region.as_deref().or(values["region"].as_str()).unwrap_or(global);
    Object { region: region.into(), ..holding.object() }
}
