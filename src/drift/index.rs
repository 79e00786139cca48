//! All watched states at one moment, searchable by cloud object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::view::View;
use crate::catalog::DeclaredState;
use crate::ledger::Log;
use crate::model::{
    Change, Declaration, Item, Op, Owner, Peer, ResourceId, ResourceKey, Role, TAGS,
};
use crate::util::text::digest;

/// A holding, as the positions of its state and of itself.
type Place = (usize, usize);

#[derive(Debug, Default)]
pub struct Index {
    states: Vec<Arc<DeclaredState>>,
    by_lineage: HashMap<String, usize>,
    by_name: HashMap<ResourceId, Vec<Place>>,
    by_alias: HashMap<ResourceId, Vec<Place>>,
    by_parent: HashMap<ResourceId, Vec<Place>>,
    /// Since when each state that is being applied has been locked, by location.
    pub applying: BTreeMap<String, Timestamp>,
    /// Some state could not be read, so absence from the index proves nothing.
    pub incomplete: bool,
    /// When any state was last written.
    pub last_written: Option<Timestamp>,
}

impl Index {
    pub fn new(states: Vec<Arc<DeclaredState>>) -> Self {
        let mut index = Self::default();
        for (state, declared) in states.iter().enumerate() {
            index.by_lineage.entry(declared.lineage.clone()).or_insert(state);
            for (position, declaration) in declared.declarations.iter().enumerate() {
                for (map, names) in [
                    (&mut index.by_name, std::slice::from_ref(&declaration.name)),
                    (&mut index.by_alias, &declaration.aliases),
                    (&mut index.by_parent, declaration.parent.as_slice()),
                ] {
                    for name in names {
                        map.entry(name.clone()).or_default().push((state, position));
                    }
                }
            }
        }
        Self { last_written: states.iter().filter_map(|it| it.written).max(), states, ..index }
    }

    pub fn states(&self) -> &[Arc<DeclaredState>] {
        &self.states
    }

    pub fn state_of(&self, owner: &Owner) -> Option<&DeclaredState> {
        self.state_by_lineage(&owner.lineage)
    }

    pub fn state_by_lineage(&self, lineage: &str) -> Option<&DeclaredState> {
        self.by_lineage.get(lineage).map(|at| self.states[*at].as_ref())
    }

    /// The dossiers that a change in `scope`'s account and region belongs in, each with the change
    /// as that dossier spells it. There are none if no state knows the subject.
    pub fn route(&self, scope: &ResourceKey, change: &Change) -> Vec<(ResourceKey, Change)> {
        // An alias stays under its own name, where the calls that use it are filed.
        if let Op::Alias { of } = &change.op {
            let resolved = |of: &&ResourceId| {
                (scope.clone(), Change::new(&change.subject, Op::Alias { of: (*of).clone() }))
            };
            return self.aliased(scope, of).first().map(resolved).into_iter().collect();
        }
        let guesses = [change].into_iter().chain(&change.or);
        guesses.map(|it| self.route_guess(scope, it)).find(|it| !it.is_empty()).unwrap_or_default()
    }

    fn route_guess(&self, scope: &ResourceKey, change: &Change) -> Vec<(ResourceKey, Change)> {
        let subjects = match self.find(&self.by_name, scope, &change.subject).next() {
            Some(_) => vec![&change.subject],
            None => self.aliased(scope, &change.subject),
        };
        // One of several objects of the same name was changed, and nothing tells which.
        let op = if subjects.len() > 1 { &Op::Touch { attribute: None } } else { &change.op };
        let route = |subject: &ResourceId| {
            let subject = self
                .find(&self.by_name, scope, subject)
                .flat_map(|declaration| &declaration.delegates)
                .find(|(attribute, _)| op.attribute() == Some(attribute.as_str()))
                .map_or(subject, |(_, delegate)| delegate);
            Some((
                self.root(scope, subject)?,
                Change::new(subject, self.respell(scope, subject, op)),
            ))
        };
        subjects.into_iter().filter_map(route).collect()
    }

    /// An operation in the terms of the resources that hold its subject.
    fn respell(&self, scope: &ResourceKey, subject: &ResourceId, op: &Op) -> Op {
        let declarations = || self.find(&self.by_name, scope, subject);
        let is_undeclared = |attribute| {
            attribute != TAGS
                && declarations().any(|it| it.role != Role::Separate)
                && !declarations().any(|it| it.declares(attribute))
        };
        // A type that has no place for the attribute was still written to.
        if op.attribute().is_some_and(is_undeclared) {
            return Op::Touch { attribute: None };
        }
        let mut op = op.clone();
        if let Op::Set { attribute, value } = &mut op {
            let mut settings =
                declarations().flat_map(|it| &it.settings).filter(|it| it.attribute == attribute);
            let same = settings.find(|it| it.synonym.as_ref() == Some(value));
            *value = same.and_then(|it| it.value.as_ref()).unwrap_or(value).clone();
        }
        for (item, _) in op.contents_mut() {
            if let Some(Item::Rule(rule)) = item
                && let Peer::GroupName(name) = &rule.peer
                && let [only] = self.aliased(scope, &ResourceId::group_named(name))[..]
            {
                rule.peer = Peer::Group(only.id.clone());
            }
        }
        op
    }

    /// All that the states say about an object, the parts that its log names, and the members that
    /// its log adds.
    pub(super) fn view(&self, object: &ResourceKey, log: &Log) -> View<'_> {
        let children = self.find(&self.by_parent, object, &object.name).map(|child| &child.name);
        let ours =
            |name: &&ResourceId| self.root(object, name).is_some_and(|it| it.name == object.name);
        let named = |name: &&ResourceId| log.observations().any(|it| it.change.subject == **name);
        let members = log.observations().filter_map(|it| it.change.member_name());
        let names =
            children.filter(named).chain([&object.name]).filter(ours).cloned().chain(members);
        let names: BTreeSet<_> = names.collect();
        let declarations = names.iter().flat_map(|name| self.find(&self.by_name, object, name));
        View::new(declarations.collect(), self.incomplete)
    }

    /// Changes when anything declared about the object or its parts does.
    pub(super) fn declarations_digest(&self, object: &ResourceKey) -> String {
        let declarations =
            [&self.by_name, &self.by_parent].map(|map| self.find(map, object, &object.name));
        let each = declarations
            .into_iter()
            .flatten()
            .map(|it| digest([serde_json::to_vec(it).unwrap_or_default()]));
        digest(each.collect::<BTreeSet<_>>())
    }

    /// What each resource says about an object.
    pub fn declarations_of<'a, 'o>(
        &'a self,
        object: &'o ResourceKey,
    ) -> impl Iterator<Item = &'a Declaration> + use<'a, 'o> {
        self.find(&self.by_name, object, &object.name)
    }

    /// The tags that are declared for an object.
    pub fn tags(&self, object: &ResourceKey) -> BTreeMap<&str, &str> {
        let sets = self
            .find(&self.by_name, object, &object.name)
            .flat_map(|declaration| &declaration.sets);
        let members = sets.filter(|set| set.name == TAGS).flat_map(|set| &set.members);
        let tags = members.filter_map(|held| match &held.member.item {
            Item::Key(key) => Some((key.as_str(), held.member.value.text()?)),
            Item::Rule(_) => None,
        });
        tags.collect()
    }

    /// The object whose dossier holds the facts about `name`.
    fn root(&self, scope: &ResourceKey, name: &ResourceId) -> Option<ResourceKey> {
        let declaration =
            self.find(&self.by_name, scope, name).min_by_key(|declaration| declaration.role)?;
        let known = |given: &String, held: &Option<String>| match held {
            Some(held) if given.is_empty() => held.clone(),
            _ => given.clone(),
        };
        Some(ResourceKey {
            account: known(&scope.account, &declaration.account),
            region: known(&scope.region, &declaration.region),
            name: declaration.parent.as_ref().unwrap_or(name).clone(),
        })
    }

    fn aliased(&self, scope: &ResourceKey, alias: &ResourceId) -> Vec<&ResourceId> {
        let names = self.find(&self.by_alias, scope, alias).map(|declaration| &declaration.name);
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn find<'a, 's>(
        &'a self,
        map: &'a HashMap<ResourceId, Vec<Place>>,
        scope: &'s ResourceKey,
        name: &ResourceId,
    ) -> impl Iterator<Item = &'a Declaration> + use<'a, 's> {
        let places = map.get(name).into_iter().flatten();
        let declarations =
            places.map(|&(state, position)| &self.states[state].declarations[position]);
        declarations.filter(|declaration| declaration.is_in_scope_of(scope))
    }
}
