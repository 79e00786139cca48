//! What the states declare about one object: which resource answers for each fact, and what it
//! expects. This is where a set's homes are told from its mirrors.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::fact::{Aspect, Fact, Reading, Seen};
use super::holding::{Held, Holding, Home, Owner, Role, Set, Told};
use super::object::Name;
use super::verdict::{Plan, Reason, Verdict};
use crate::shape::{INGRESS, Item, Member, Seal, Value};
use crate::text::digest;

/// What a resource expects of a fact.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub owner: Owner,
    /// Terraform's name for the attribute or set.
    pub argument: Option<String>,
    pub home: Home,
    pub expected: Seen,
    pub guards_access: bool,
    pub changed: Plan,
    pub removed: Plan,
}

impl Claim {
    /// The verdict on the fact standing as `seen`.
    pub fn plan(&self, fact: &Fact, seen: &Seen) -> Plan {
        let plan = match (seen, &self.home) {
            (Seen::Absent, _) => self.removed,
            (Seen::Present { id: Some(id), .. }, _)
                if self.expected.id().is_some_and(|it| it != id) =>
            {
                self.removed
            }
            (Seen::Became(_) | Seen::Present { .. }, Home::Bound { ignored }) => {
                let covered = |field: &&str| ignored.iter().any(|it| it == field || it.is_empty());
                let all_covered = self.edited_fields(fact, seen).iter().all(covered);
                self.changed.because(if all_covered {
                    Reason::IgnoreChanges
                } else {
                    Reason::Argument
                })
            }
            _ => self.changed,
        };
        let hidden = *seen == Seen::Hidden && plan.verdict() == Verdict::Reverts;
        if hidden { plan.because(Reason::HiddenValue) } else { plan }
    }

    fn edited_fields(&self, fact: &Fact, seen: &Seen) -> Vec<&'static str> {
        let content = |seen| match seen {
            &Seen::Became(ref member) => Some((member.item.rule()?, &member.value)),
            Seen::Present { value, .. } => Some((fact.item()?.rule()?, value)),
            _ => None,
        };
        let Some((old, new)) = content(&self.expected).zip(content(seen)) else {
            return vec!["id"];
        };
        old.0.differences(new.0).chain((old.1 != new.1).then_some("description")).collect()
    }
}

/// A claim, with what the code says of the same fact.
pub struct Standing {
    pub claim: Claim,
    pub code: Option<Told<Seen>>,
}

pub struct View<'a> {
    holdings: Vec<Cow<'a, Holding>>,
    seals: Vec<&'a Seal>,
    incomplete: bool,
    /// What was expected of each fact before it drifted. The states may have taken on that drift.
    pub kept: BTreeMap<Fact, Seen>,
}

impl<'a> View<'a> {
    pub fn new(holdings: Vec<&'a Holding>, incomplete: bool) -> Self {
        let seals: Vec<_> = holdings.iter().filter_map(|holding| holding.seal.as_ref()).collect();
        let mut holdings: Vec<_> = holdings.into_iter().map(Cow::Borrowed).collect();
        // A mirror holds other resources' secrets without their marks.
        for seal in &seals {
            holdings.iter_mut().for_each(|holding| holding.to_mut().conceal(seal));
        }
        holdings.sort_by_key(|holding| holding.role);
        Self { holdings, seals, incomplete, kept: BTreeMap::new() }
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.holdings.iter().map(|holding| &holding.owner)
    }

    /// Changes when anything declared about the object does.
    pub fn stamp(&self) -> String {
        digest([serde_json::to_vec(&self.holdings).unwrap_or_default()])
    }

    /// Whether `subject` is a resource in its own right, and not just a part of one.
    pub fn is_whole(&self, subject: &Name) -> bool {
        self.principals(subject).any(|holding| holding.role == Role::Whole)
    }

    /// Seals known secrets in a change, and any new value for what is secret now.
    pub fn conceal(&self, change: &mut Change) {
        let Some(first) = self.seals.first() else { return };
        let name = change.op.attribute().unwrap_or_default().to_owned();
        let (mut item, mut value) = change.op.content_mut();
        for seal in &self.seals {
            item.iter_mut().for_each(|item| seal.item(item));
            value.iter_mut().for_each(|value| seal.value(value));
        }
        let aspect = match item {
            Some(item) => Aspect::Member(name, item.clone()),
            None => Aspect::Value(name),
        };
        let declared = self.standing(&Fact { subject: change.subject.clone(), aspect }, &[], None);
        if let Some(value) = value
            && let Some(Seen::Present { value: Value::Sealed { .. }, .. }) =
                declared.map(|standing| standing.claim.expected)
        {
            first.force(value);
        }
    }

    /// Every member that some resource declares, with that resource and its set.
    pub fn declared(&self, subject: &Name) -> Vec<(&Holding, &Set, &Held)> {
        let declaring = self.sets(subject).filter(|(_, set)| self.declares(subject, set));
        declaring
            .flat_map(|(it, set)| set.members.iter().map(move |held| (it, set, held)))
            .collect()
    }

    /// Whether an exclusive resource lists this id.
    pub fn lists(&self, subject: &Name, id: &str) -> bool {
        let lists = |set: &Set| matches!(&set.home, Home::Exclusive { ids } if ids.iter().any(|it| it == id));
        self.sets(subject).any(|(_, set)| lists(set))
    }

    /// Whether the states, mirrors included, last saw the fact standing as `seen`.
    pub fn shows(&self, fact: &Fact, seen: &Seen, standing: &Standing) -> bool {
        let Aspect::Member(name, item) = &fact.aspect else {
            return standing.claim.expected.agrees(seen);
        };
        let sets = self.sets(&fact.subject).filter(|(_, set)| set.name == name);
        let mut copies =
            sets.flat_map(|(_, set)| &set.members).filter(|it| it.member.item == *item);
        match &standing.claim.expected {
            Seen::Absent if *seen == Seen::Absent => copies.next().is_none(),
            Seen::Absent => copies.any(|held| Seen::member(&held.member).agrees(seen)),
            declared => declared.agrees(seen),
        }
    }

    /// Who answers for a fact, if any watched resource does. Of several, one that agrees with the
    /// latest reading does, or else the one whose plan will do the most about it. `bound` is the
    /// id by which a resource held the fact's member before.
    pub fn standing(
        &self,
        fact: &Fact,
        readings: &[Reading],
        bound: Option<&str>,
    ) -> Option<Standing> {
        let subject = &fact.subject;
        let whole = |holding: &Holding, argument: Option<&str>| {
            claim(holding, argument, Seen::value(Value::default()), holding.plan)
        };
        let candidates = match &fact.aspect {
            Aspect::Existence => {
                let holding = self.about(subject).next().filter(|it| it.role != Role::Part)?;
                let mut standing = whole(holding, None);
                standing.claim.removed = holding.plan.because(Reason::Recreates);
                vec![standing]
            }
            Aspect::Call(_) => self.principals(subject).map(|it| whole(it, None)).collect(),
            Aspect::Value(name) => {
                self.principals(subject).filter_map(|holding| setting(holding, name)).collect()
            }
            Aspect::Member(set, item) => self.member(subject, set, item, bound),
            Aspect::Unidentified(_) => vec![self.unidentified(subject, readings)?],
        };
        let latest = readings.last().map_or(&Seen::Hidden, |reading| &reading.seen);
        candidates.into_iter().min_by_key(|Standing { claim, .. }| {
            (!claim.expected.agrees(latest), claim.plan(fact, latest).verdict())
        })
    }

    fn member(
        &self,
        subject: &Name,
        name: &str,
        item: &Item,
        bound: Option<&str>,
    ) -> Vec<Standing> {
        let mut found = Vec::new();
        for (holding, set, held) in self.declared(subject) {
            let is_bound = matches!(set.home, Home::Bound { .. });
            let expected = match &held.member {
                _ if set.name != name => continue,
                // It was edited into this, and is still the rule of another fact.
                member if member.item == *item && is_bound && self.is_kept_elsewhere(member) => {
                    continue;
                }
                member if member.item == *item && is_bound => Seen::member(member),
                member if member.item == *item => Seen::value(member.value.clone()),
                member if is_bound && bound.is_some() && member.id.as_deref() == bound => {
                    Seen::Became(member.clone())
                }
                _ => continue,
            };
            let mut standing = in_set(holding, set, item, expected, held.changed);
            standing.claim.removed = held.removed;
            found.push(standing);
        }
        // The parent's attribute has merely copied what a separate resource declares.
        if found.iter().any(|standing| standing.claim.home.is_separate()) {
            found.retain(|standing| standing.claim.home.is_separate());
        }
        if found.is_empty() { self.vacancies(subject, name, item) } else { found }
    }

    fn is_kept_elsewhere(&self, member: &Member) -> bool {
        let mut kept =
            self.kept.iter().filter(|(_, expected)| expected.id() == member.id.as_deref());
        kept.any(|(fact, _)| fact.item() != Some(&member.item))
    }

    /// The claims that a member which nothing declares is absent.
    fn vacancies(&self, subject: &Name, name: &str, item: &Item) -> Vec<Standing> {
        let homes = || self.sets(subject).filter(|(_, set)| set.name == name);
        let exclusive = homes().find(|(_, set)| matches!(set.home, Home::Exclusive { .. }));
        let has_separate = homes().any(|(_, set)| set.home.is_separate());
        let parents = homes().filter(|(holding, _)| holding.role != Role::Piece);
        let parents = match parents.collect::<Vec<_>>() {
            none if none.is_empty() => exclusive.into_iter().collect(),
            parents => parents,
        };
        // A stray that a refresh copied in is no evidence of inline code.
        let is_stray = |held: &Held| {
            let aspect = Aspect::member(name, &held.member.item);
            self.kept.get(&Fact { subject: subject.clone(), aspect }) == Some(&Seen::Absent)
        };
        let vacancy = |(holding, set): (&Holding, &Set)| {
            let own = match (&set.home, set.plan.reason) {
                (Home::Mirror, Reason::Omitted) | (Home::InlineOrMirror, Reason::NoSource)
                    if has_separate =>
                {
                    set.plan.because(Reason::Separate)
                }
                (Home::InlineOrMirror, Reason::NoSource)
                    if self.declares(subject, set) && !set.members.iter().all(is_stray) =>
                {
                    set.plan.because(if self.incomplete {
                        Reason::UnreadableState
                    } else {
                        Reason::Inline
                    })
                }
                _ => set.plan_for(&item.describe(name)),
            };
            let plans = exclusive.map(|(_, set)| set.plan).into_iter().chain([own]);
            in_set(
                holding,
                set,
                item,
                Seen::Absent,
                plans.min_by_key(|it| it.verdict()).unwrap_or(own),
            )
        };
        parents.into_iter().map(vacancy).collect()
    }

    /// An id that no state holds belongs to a stray, or to a declared member whose id is not kept.
    fn unidentified(&self, subject: &Name, readings: &[Reading]) -> Option<Standing> {
        let edits = || {
            readings.iter().rev().filter_map(|reading| match &reading.seen {
                Seen::Became(member) => Some(member),
                _ => None,
            })
        };
        let anonymous =
            self.declared(subject).into_iter().filter(|(.., it)| it.member.id.is_none());
        let anonymous: Vec<_> =
            anonymous.filter(|(.., it)| it.member.item.rule().is_some()).collect();
        let named = readings.iter().find_map(|reading| reading.observation.change.op.attribute());
        let mut sets: Vec<_> = named.into_iter().collect();
        if sets.is_empty() {
            sets.extend(anonymous.iter().map(|(_, set, _)| set.name));
            sets.sort_by_key(|name| *name != INGRESS);
            sets.dedup();
        }

        let item = edits().next().map_or(Item::Key(String::new()), |member| member.item.clone());
        let vacancy = |name| self.vacancies(subject, name, &item).into_iter().next();
        let mut standing = vacancy(sets.first().unwrap_or(&INGRESS))?;
        let Standing { claim, code } = &mut standing;
        let differs = |other: Standing| other.claim.changed.verdict() != claim.changed.verdict();
        if sets.into_iter().filter_map(vacancy).any(differs) {
            claim.changed = claim.changed.because(Reason::EitherDirection);
        }
        let taken_on =
            edits().find(|edit| anonymous.iter().any(|(.., it)| it.member.item == edit.item));
        claim.expected = taken_on.map_or(Seen::Absent, |edit| Seen::Became(edit.clone()));
        *code = code
            .take()
            .filter(|told| told.value != Seen::Absent)
            .and_then(|told| Some(Told { value: Seen::Became(edits().next()?.clone()), ..told }));
        Some(standing)
    }

    /// Whether a set's members are what someone wants, and not merely what was last seen.
    fn declares(&self, subject: &Name, set: &Set) -> bool {
        match set.home {
            Home::Mirror => false,
            Home::InlineOrMirror => {
                let elsewhere = |(it, other): (&Holding, &Set)| {
                    it.role == Role::Piece && other.name == set.name
                };
                !self.sets(subject).any(elsewhere) && !set.members.is_empty()
            }
            _ => true,
        }
    }

    fn about(&self, subject: &Name) -> impl Iterator<Item = &Holding> {
        self.holdings.iter().map(Cow::as_ref).filter(move |holding| holding.name == *subject)
    }

    /// The resources that are the object or, if there are none, that it came with.
    fn principals(&self, subject: &Name) -> impl Iterator<Item = &Holding> {
        let role = self.about(subject).next().map(|it| it.role).filter(|role| *role != Role::Piece);
        self.about(subject).filter(move |holding| Some(holding.role) == role)
    }

    fn sets(&self, subject: &Name) -> impl Iterator<Item = (&Holding, &Set)> {
        let pieces = self.about(subject).filter(|holding| holding.role == Role::Piece);
        let holdings = self.principals(subject).chain(pieces);
        holdings.flat_map(|holding| holding.sets.iter().map(move |set| (holding, set)))
    }
}

fn claim(holding: &Holding, argument: Option<&str>, expected: Seen, plan: Plan) -> Standing {
    let claim = Claim {
        owner: holding.owner.clone(),
        argument: argument.map(Into::into),
        home: Home::Attribute,
        expected,
        guards_access: holding.guards_access,
        changed: plan,
        removed: plan,
    };
    Standing { claim, code: None }
}

fn setting(holding: &Holding, name: &str) -> Option<Standing> {
    // A write to a whole set that hides its members is a fact of the same form as a setting.
    if let Some(set) = holding.sets.iter().find(|set| set.name == name) {
        return Some(claim(holding, Some(set.argument), Seen::Absent, set.plan));
    }
    let setting = holding.settings.iter().find(|setting| setting.attribute == name)?;
    let expected = Seen::value(setting.value.clone().unwrap_or_default());
    let code = setting.code.clone().map(|told| told.map(Seen::value));
    Some(Standing { code, ..claim(holding, Some(name), expected, setting.plan) })
}

fn in_set(holding: &Holding, set: &Set, item: &Item, expected: Seen, plan: Plan) -> Standing {
    let code = set.code.as_ref().and_then(|told| {
        let value = match (told.value.iter().find(|member| member.item == *item), &set.home) {
            (Some(member), _) => Seen::value(member.value.clone()),
            (None, Home::Bound { .. }) => Seen::Became(told.value.first()?.clone()),
            (None, _) if told.partial => return None,
            (None, _) => Seen::Absent,
        };
        Some(Told { value, assumed: told.assumed, partial: false })
    });
    let Standing { claim, .. } = claim(holding, Some(set.argument), expected, plan);
    Standing { claim: Claim { home: set.home.clone(), ..claim }, code }
}
