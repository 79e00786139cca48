//! What the states declare about one object. This is where a set's homes are told from its mirrors.

mod expectation;
mod style;

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::ledger::Log;
use crate::model::{
    Change, Declaration, DeclaredAs, DeclaredMember, Owner, Property, PropertyPath, PropertyValue,
    ResourceId, Role, SecretHashes, Set, Value,
};

pub struct View<'a> {
    declarations: Vec<Cow<'a, Declaration>>,
    all_secret_hashes: Vec<&'a SecretHashes>,
    incomplete: bool,
    /// What was expected of each fact before it drifted. The states may have taken on that drift.
    pub kept: BTreeMap<Property, PropertyValue>,
}

impl<'a> View<'a> {
    pub fn new(declarations: Vec<&'a Declaration>, incomplete: bool) -> Self {
        let all_secret_hashes: Vec<_> = declarations
            .iter()
            .filter_map(|declaration| declaration.secret_hashes.as_ref())
            .collect();
        let mut declarations: Vec<_> = declarations.into_iter().map(Cow::Borrowed).collect();
        // A mirror holds other resources' secrets without their marks.
        for secret_hashes in &all_secret_hashes {
            declarations
                .iter_mut()
                .for_each(|declaration| declaration.to_mut().hash_secrets(secret_hashes));
        }
        declarations.sort_by_key(|declaration| declaration.role);
        Self { declarations, all_secret_hashes, incomplete, kept: BTreeMap::new() }
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.declarations.iter().map(|declaration| &declaration.owner)
    }

    /// Whether `subject` is a resource in its own right, and not just a part of one.
    pub fn is_primary(&self, subject: &ResourceId) -> bool {
        self.principals(subject).any(|declaration| declaration.role == Role::Primary)
    }

    /// Seals known secrets in a change, and any new value for what is secret now.
    pub fn hash_secrets(&self, change: &mut Change) {
        let Some(first) = self.all_secret_hashes.first() else { return };
        let name = change.op.attribute().unwrap_or_default().to_owned();
        for (mut item, mut value) in change.op.contents_mut() {
            for secret_hashes in &self.all_secret_hashes {
                item.iter_mut().for_each(|item| secret_hashes.item(item));
                value.iter_mut().for_each(|value| secret_hashes.value(value));
            }
            let path = item.map_or(PropertyPath::Value(name.clone()), |item| {
                PropertyPath::member(&name, item)
            });
            let declared = self.current_expectation(
                &Property { subject: change.subject.clone(), path },
                &[],
                None,
            );
            if let Some(value) = value
                && let Some(PropertyValue::Present { value: Value::Hashed { .. }, .. }) =
                    declared.map(|current| current.expectation.expected)
            {
                first.force(value);
            }
        }
    }

    pub fn hash_secrets_in_log(&self, mut log: Log) -> Log {
        if self.all_secret_hashes.is_empty() {
            return log;
        }
        let concealed = log.drain().map(|mut observation| {
            self.hash_secrets(&mut observation.change);
            observation
        });
        concealed.collect()
    }

    /// Every member that some resource declares, with that resource and its set.
    pub fn declared(&self, subject: &ResourceId) -> Vec<(&Declaration, &Set, &DeclaredMember)> {
        let declaring = self.sets(subject).filter(|(_, set)| self.declares(subject, set));
        declaring
            .flat_map(|(it, set)| set.members.iter().map(move |held| (it, set, held)))
            .collect()
    }

    /// Whether an exclusive resource lists this id.
    pub fn lists(&self, subject: &ResourceId, id: &str) -> bool {
        let lists = |set: &Set| matches!(&set.declared_as, DeclaredAs::Exclusive { ids } if ids.iter().any(|it| it == id));
        self.sets(subject).any(|(_, set)| lists(set))
    }

    /// Whether a set's members are what someone wants, and not merely what was last seen.
    fn declares(&self, subject: &ResourceId, set: &Set) -> bool {
        match set.declared_as {
            DeclaredAs::Mirror => false,
            DeclaredAs::InlineOrMirror => {
                let elsewhere = |(it, other): (&Declaration, &Set)| {
                    it.role == Role::Separate && other.name == set.name
                };
                !self.sets(subject).any(elsewhere) && !set.members.is_empty()
            }
            _ => true,
        }
    }

    fn about(&self, subject: &ResourceId) -> impl Iterator<Item = &Declaration> {
        self.declarations
            .iter()
            .map(Cow::as_ref)
            .filter(move |declaration| declaration.name == *subject)
    }

    fn pieces(&self, subject: &ResourceId) -> impl Iterator<Item = &Declaration> {
        self.about(subject).filter(|declaration| declaration.role == Role::Separate)
    }

    /// The resources that are the object or, if there are none, that it came with.
    fn principals(&self, subject: &ResourceId) -> impl Iterator<Item = &Declaration> {
        let role =
            self.about(subject).next().map(|it| it.role).filter(|role| *role != Role::Separate);
        self.about(subject).filter(move |declaration| Some(declaration.role) == role)
    }

    fn sets(&self, subject: &ResourceId) -> impl Iterator<Item = (&Declaration, &Set)> {
        let declarations = self.principals(subject).chain(self.pieces(subject));
        declarations
            .flat_map(|declaration| declaration.sets.iter().map(move |set| (declaration, set)))
    }
}
