//! Which resource answers for a fact, and what it expects.

use super::View;
use crate::model::{
    CurrentExpectation, Declaration, DeclaredAs, DeclaredMember, Expectation, FromCode, INGRESS,
    Item, Member, ObservedValue, PlanOutcome, Property, PropertyPath, PropertyValue, Reason,
    ResourceId, Role, Set, Value,
};

impl View<'_> {
    /// Whether the states, mirrors included, last saw the fact standing as `seen`.
    pub fn shows(
        &self,
        property: &Property,
        actual: &PropertyValue,
        current: &CurrentExpectation,
    ) -> bool {
        let PropertyPath::Member(name, item) = &property.path else {
            return current.expectation.expected.agrees(actual);
        };
        let sets = self.sets(&property.subject).filter(|(_, set)| set.name == name);
        let mut copies =
            sets.flat_map(|(_, set)| &set.members).filter(|it| it.member.item == *item);
        match &current.expectation.expected {
            PropertyValue::Absent if *actual == PropertyValue::Absent => copies.next().is_none(),
            PropertyValue::Absent => {
                copies.any(|held| PropertyValue::member(&held.member).agrees(actual))
            }
            declared => declared.agrees(actual),
        }
    }

    /// Who answers for a fact, if any watched resource does. Of several, one that agrees with the
    /// latest reading does, or else the one whose plan will do the most about it. `bound` is the
    /// id by which a resource held the fact's member before.
    pub fn current_expectation(
        &self,
        property: &Property,
        observed_values: &[ObservedValue],
        bound: Option<&str>,
    ) -> Option<CurrentExpectation> {
        let subject = &property.subject;
        let whole = |declaration: &Declaration, argument: Option<&str>| {
            expectation(
                declaration,
                argument,
                PropertyValue::value(Value::default()),
                declaration.plan,
            )
        };
        let candidates = match &property.path {
            PropertyPath::Existence => {
                let declaration =
                    self.about(subject).next().filter(|it| it.role != Role::Embedded)?;
                let mut current = whole(declaration, None);
                current.expectation.removed = declaration.deleted;
                vec![current]
            }
            PropertyPath::Call(_) => self.principals(subject).map(|it| whole(it, None)).collect(),
            PropertyPath::Value(name) => self.setting(subject, name),
            PropertyPath::Member(set, item) => self.member(subject, set, item, bound),
            PropertyPath::Unidentified(_) => vec![self.unidentified(subject, observed_values)?],
        };
        let latest =
            observed_values.last().map_or(&PropertyValue::Hidden, |observed| &observed.actual);
        candidates.into_iter().min_by_key(|CurrentExpectation { expectation, .. }| {
            (!expectation.expected.agrees(latest), expectation.plan(property, latest).verdict())
        })
    }

    /// The parent's attribute only mirrors a setting that has a resource of its own.
    fn setting(&self, subject: &ResourceId, name: &str) -> Vec<CurrentExpectation> {
        let own: Vec<_> = self.pieces(subject).filter_map(|it| setting(it, name)).collect();
        // A write to a whole set that hides its members is a fact of the same form as a setting.
        let hidden = |declaration: &Declaration| {
            let set = declaration.sets.iter().find(|set| set.name == name)?;
            Some(expectation(declaration, Some(set.argument), PropertyValue::Absent, set.plan))
        };
        let parents =
            self.principals(subject).filter_map(|it| setting(it, name).or_else(|| hidden(it)));
        if own.is_empty() { parents.collect() } else { own }
    }

    fn member(
        &self,
        subject: &ResourceId,
        name: &str,
        item: &Item,
        bound: Option<&str>,
    ) -> Vec<CurrentExpectation> {
        let mut found = Vec::new();
        for (declaration, set, held) in self.declared(subject) {
            let is_bound = matches!(set.declared_as, DeclaredAs::Bound { .. });
            let expected = match &held.member {
                _ if set.name != name => continue,
                // It was edited into this, and is still the rule of another fact.
                member if member.item == *item && is_bound && self.is_kept_elsewhere(member) => {
                    continue;
                }
                member if member.item == *item && is_bound => PropertyValue::member(member),
                member if member.item == *item => PropertyValue::value(member.value.clone()),
                member if is_bound && bound.is_some() && member.id.as_deref() == bound => {
                    PropertyValue::Became(member.clone())
                }
                _ => continue,
            };
            let mut current = in_set(declaration, set, item, expected, held.changed);
            current.expectation.removed = held.removed;
            found.push(current);
        }
        // The parent's attribute has merely copied what a separate resource declares.
        if found.iter().any(|current| current.expectation.declared_as.is_separate()) {
            found.retain(|current| current.expectation.declared_as.is_separate());
        }
        if found.is_empty() { self.vacancies(subject, name, item) } else { found }
    }

    fn is_kept_elsewhere(&self, member: &Member) -> bool {
        let mut kept =
            self.kept.iter().filter(|(_, expected)| expected.id() == member.id.as_deref());
        kept.any(|(property, _)| property.item() != Some(&member.item))
    }

    /// The claims that a member which nothing declares is absent.
    fn vacancies(&self, subject: &ResourceId, name: &str, item: &Item) -> Vec<CurrentExpectation> {
        let homes = || self.sets(subject).filter(|(_, set)| set.name == name);
        let key = item.describe(name);
        let everywhere = ResourceId::member(name, &key);
        let exclusive = homes()
            .chain(self.sets(&everywhere))
            .find(|(_, set)| matches!(&set.declared_as, DeclaredAs::Exclusive { ids } if !ids.contains(&key)));
        let has_separate = homes().any(|(_, set)| set.declared_as.is_separate());
        let parents = homes().filter(|(declaration, _)| declaration.role != Role::Separate);
        let parents = match parents.collect::<Vec<_>>() {
            none if none.is_empty() => exclusive.into_iter().collect(),
            parents => parents,
        };
        // A stray that a refresh copied in is no evidence of inline code.
        let is_stray = |held: &DeclaredMember| {
            let path = PropertyPath::member(name, &held.member.item);
            self.kept.get(&Property { subject: subject.clone(), path })
                == Some(&PropertyValue::Absent)
        };
        let vacancy = |(declaration, set): (&Declaration, &Set)| {
            let own = match (&set.declared_as, set.plan.reason) {
                (DeclaredAs::Mirror, Reason::Omitted)
                | (DeclaredAs::InlineOrMirror, Reason::NoSource)
                    if has_separate =>
                {
                    set.plan.because(Reason::Separate)
                }
                (DeclaredAs::InlineOrMirror, Reason::NoSource)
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
                declaration,
                set,
                item,
                PropertyValue::Absent,
                plans.min_by_key(|it| it.verdict()).unwrap_or(own),
            )
        };
        parents.into_iter().map(vacancy).collect()
    }

    /// An id that no state holds belongs to a stray, or to a declared member whose id is not kept.
    fn unidentified(
        &self,
        subject: &ResourceId,
        observed_values: &[ObservedValue],
    ) -> Option<CurrentExpectation> {
        let edits = || {
            observed_values.iter().rev().filter_map(|observed| match &observed.actual {
                PropertyValue::Became(member) => Some(member),
                _ => None,
            })
        };
        let anonymous =
            self.declared(subject).into_iter().filter(|(.., it)| it.member.id.is_none());
        let anonymous: Vec<_> =
            anonymous.filter(|(.., it)| it.member.item.rule().is_some()).collect();
        let named =
            observed_values.iter().find_map(|observed| observed.observation.change.op.attribute());
        let mut sets: Vec<_> = named.into_iter().collect();
        if sets.is_empty() {
            sets.extend(anonymous.iter().map(|(_, set, _)| set.name));
            sets.sort_by_key(|name| *name != INGRESS);
            sets.dedup();
        }

        let item = edits().next().map_or(Item::Key(String::new()), |member| member.item.clone());
        let vacancy = |name| self.vacancies(subject, name, &item).into_iter().next();
        let mut current = vacancy(sets.first().unwrap_or(&INGRESS))?;
        let CurrentExpectation { expectation, code } = &mut current;
        let differs = |other: CurrentExpectation| {
            other.expectation.changed.verdict() != expectation.changed.verdict()
        };
        if sets.into_iter().filter_map(vacancy).any(differs) {
            expectation.changed = expectation.changed.because(Reason::EitherDirection);
        }
        let is_in_state =
            edits().find(|edit| anonymous.iter().any(|(.., it)| it.member.item == edit.item));
        expectation.expected =
            is_in_state.map_or(PropertyValue::Absent, |edit| PropertyValue::Became(edit.clone()));
        *code = code.take().filter(|told| told.value != PropertyValue::Absent).and_then(|told| {
            Some(FromCode { value: PropertyValue::Became(edits().next()?.clone()), ..told })
        });
        Some(current)
    }
}

fn expectation(
    declaration: &Declaration,
    argument: Option<&str>,
    expected: PropertyValue,
    plan: PlanOutcome,
) -> CurrentExpectation {
    let expectation = Expectation {
        owner: declaration.owner.clone(),
        argument: argument.map(Into::into),
        declared_as: DeclaredAs::Attribute,
        expected,
        guards_access: declaration.guards_access,
        changed: plan,
        removed: plan,
    };
    CurrentExpectation { expectation, code: None }
}

fn setting(declaration: &Declaration, name: &str) -> Option<CurrentExpectation> {
    let setting = declaration.settings.iter().find(|setting| setting.attribute == name)?;
    let expected = PropertyValue::value(setting.value.clone().unwrap_or_default());
    let CurrentExpectation { expectation, .. } =
        expectation(declaration, Some(setting.argument), expected, setting.plan);
    let removed =
        if setting.declared_as == DeclaredAs::Own { declaration.deleted } else { setting.plan };
    Some(CurrentExpectation {
        expectation: Expectation {
            declared_as: setting.declared_as.clone(),
            removed,
            ..expectation
        },
        code: setting.code.clone().map(|told| told.map(PropertyValue::value)),
    })
}

fn in_set(
    declaration: &Declaration,
    set: &Set,
    item: &Item,
    expected: PropertyValue,
    plan: PlanOutcome,
) -> CurrentExpectation {
    let code = set.code.as_ref().and_then(|told| {
        let value = match (told.value.iter().find(|member| member.item == *item), &set.declared_as)
        {
            (Some(member), _) => PropertyValue::value(member.value.clone()),
            (None, DeclaredAs::Bound { .. }) => PropertyValue::Became(told.value.first()?.clone()),
            (None, _) if told.partial => return None,
            (None, _) => PropertyValue::Absent,
        };
        Some(FromCode { value, assumed: told.assumed, partial: false })
    });
    let CurrentExpectation { expectation, .. } =
        expectation(declaration, Some(set.argument), expected, plan);
    CurrentExpectation {
        expectation: Expectation { declared_as: set.declared_as.clone(), ..expectation },
        code,
    }
}
