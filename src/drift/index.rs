//! All watched states at one moment, searchable by cloud object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::change::{Change, Op};
use super::holding::{Holding, Owner, Role};
use super::object::{Name, Object};
use super::view::View;
use crate::shape::{Item, Peer};
use crate::terraform::facts::Facts;

/// What one state declares.
#[derive(Debug)]
pub struct Declared {
    pub location: String,
    /// As in [`Owner`].
    pub lineage: String,
    pub serial: u64,
    pub written: Option<Timestamp>,
    pub facts: Option<Arc<Facts>>,
    pub holdings: Vec<Holding>,
}

/// A holding, as the positions of its state and of itself.
type Place = (usize, usize);

#[derive(Debug, Default)]
pub struct Index {
    states: Vec<Arc<Declared>>,
    by_name: HashMap<Name, Vec<Place>>,
    by_alias: HashMap<Name, Vec<Place>>,
    by_parent: HashMap<Name, Vec<Place>>,
    /// Since when each state that is being applied has been locked, by location.
    pub applying: BTreeMap<String, Timestamp>,
    /// Some state could not be read, so absence from the index proves nothing.
    pub incomplete: bool,
}

impl Index {
    pub fn new(states: Vec<Arc<Declared>>) -> Self {
        let mut index = Self::default();
        for (state, declared) in states.iter().enumerate() {
            for (position, holding) in declared.holdings.iter().enumerate() {
                for (map, name) in [
                    (&mut index.by_name, Some(&holding.name)),
                    (&mut index.by_alias, holding.alias.as_ref()),
                    (&mut index.by_parent, holding.parent.as_ref()),
                ] {
                    if let Some(name) = name {
                        map.entry(name.clone()).or_default().push((state, position));
                    }
                }
            }
        }
        Self { states, ..index }
    }

    pub fn states(&self) -> &[Arc<Declared>] {
        &self.states
    }

    pub fn state_of(&self, owner: &Owner) -> Option<&Declared> {
        self.states.iter().find(|state| state.lineage == owner.lineage).map(Arc::as_ref)
    }

    /// The dossiers that a change in `scope`'s account and region belongs in, each with the change
    /// as that dossier spells it. There are none if no state knows the subject.
    pub fn route(&self, scope: &Object, change: &Change) -> Vec<(Object, Change)> {
        let mut change = change.clone();
        if let (Some(Item::Rule(rule)), _) = change.op.content_mut()
            && let Peer::GroupName(name) = &rule.peer
            && let [only] = self.aliased(scope, &Name::group_named(name))[..]
        {
            rule.peer = Peer::Group(only.id.clone());
        }
        let subjects = match self.aliased(scope, &change.subject) {
            aliased if aliased.is_empty() => vec![&change.subject],
            aliased => aliased,
        };
        // One of several objects of the same name was changed, and nothing tells which.
        let op = if subjects.len() > 1 { Op::Touch { attribute: None } } else { change.op.clone() };
        let route = |subject: &Name| {
            let subject = self
                .find(&self.by_name, scope, subject)
                .flat_map(|holding| &holding.delegates)
                .find(|(attribute, _)| op.attribute() == Some(attribute))
                .map_or(subject, |(_, delegate)| delegate);
            Some((self.root(scope, subject)?, Change::new(subject, op.clone())))
        };
        subjects.into_iter().filter_map(route).collect()
    }

    /// All that the states say about an object and its parts.
    pub(super) fn view(&self, object: &Object) -> View<'_> {
        let children = self.find(&self.by_parent, object, &object.name).map(|child| &child.name);
        let ours = |name: &&Name| self.root(object, name).is_some_and(|it| it.name == object.name);
        let names: BTreeSet<_> = children.chain([&object.name]).filter(ours).collect();
        let holdings = names.into_iter().flat_map(|name| self.find(&self.by_name, object, name));
        View::new(holdings.collect(), self.incomplete)
    }

    /// The object whose dossier holds the facts about `name`.
    fn root(&self, scope: &Object, name: &Name) -> Option<Object> {
        let holding = self.find(&self.by_name, scope, name).min_by_key(|holding| holding.role)?;
        let known = |given: &String, held: &Option<String>| match held {
            Some(held) if given.is_empty() => held.clone(),
            _ => given.clone(),
        };
        Some(Object {
            account: known(&scope.account, &holding.account),
            region: known(&scope.region, &holding.region),
            name: holding.parent.as_ref().unwrap_or(name).clone(),
        })
    }

    fn aliased(&self, scope: &Object, alias: &Name) -> Vec<&Name> {
        let whole = self.find(&self.by_alias, scope, alias).filter(|it| it.role == Role::Whole);
        whole.map(|holding| &holding.name).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn find<'a, 's>(
        &'a self,
        map: &'a HashMap<Name, Vec<Place>>,
        scope: &'s Object,
        name: &Name,
    ) -> impl Iterator<Item = &'a Holding> + use<'a, 's> {
        let places = map.get(name).into_iter().flatten();
        let holdings = places.map(|&(state, position)| &self.states[state].holdings[position]);
        holdings.filter(|holding| holding.is_in_scope_of(scope))
    }
}
