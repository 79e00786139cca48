//! Which resource answers for a fact, and what it expects.

use super::View;
use crate::model::{
    Aspect, Claim, Fact, Held, Holding, Home, INGRESS, Item, Member, Name, Plan, Reading, Reason,
    Role, Seen, Set, Standing, Told, Value,
};

impl View<'_> {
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
                standing.claim.removed = holding.deleted;
                vec![standing]
            }
            Aspect::Call(_) => self.principals(subject).map(|it| whole(it, None)).collect(),
            Aspect::Value(name) => self.setting(subject, name),
            Aspect::Member(set, item) => self.member(subject, set, item, bound),
            Aspect::Unidentified(_) => vec![self.unidentified(subject, readings)?],
        };
        let latest = readings.last().map_or(&Seen::Hidden, |reading| &reading.seen);
        candidates.into_iter().min_by_key(|Standing { claim, .. }| {
            (!claim.expected.agrees(latest), claim.plan(fact, latest).verdict())
        })
    }

    /// The parent's attribute only mirrors a setting that has a resource of its own.
    fn setting(&self, subject: &Name, name: &str) -> Vec<Standing> {
        let own: Vec<_> = self.pieces(subject).filter_map(|it| setting(it, name)).collect();
        // A write to a whole set that hides its members is a fact of the same form as a setting.
        let hidden = |holding: &Holding| {
            let set = holding.sets.iter().find(|set| set.name == name)?;
            Some(claim(holding, Some(set.argument), Seen::Absent, set.plan))
        };
        let parents =
            self.principals(subject).filter_map(|it| setting(it, name).or_else(|| hidden(it)));
        if own.is_empty() { parents.collect() } else { own }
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
        let key = item.describe(name);
        let everywhere = Name::member(name, &key);
        let exclusive = homes()
            .chain(self.sets(&everywhere))
            .find(|(_, set)| matches!(&set.home, Home::Exclusive { ids } if !ids.contains(&key)));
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
                _ => set.plan_for(&key),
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
    let setting = holding.settings.iter().find(|setting| setting.attribute == name)?;
    let expected = Seen::value(setting.value.clone().unwrap_or_default());
    let Standing { claim, .. } = claim(holding, Some(setting.argument), expected, setting.plan);
    let removed = if setting.home == Home::Own { holding.deleted } else { setting.plan };
    Some(Standing {
        claim: Claim { home: setting.home.clone(), removed, ..claim },
        code: setting.code.clone().map(|told| told.map(Seen::value)),
    })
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
