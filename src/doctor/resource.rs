//! Groups a resource with the separate resources that add to it, such as a security group and its
//! rule resources.

use crate::drift::index::Index;
use crate::model::{Declaration, DeclaredAs, Owner, Role, Set};
use crate::terraform::address::Address;

/// One AWS object and the Terraform resources that declare it.
pub struct CheckedResource<'a> {
    index: &'a Index,
    /// The resource that is the object itself, such as an `aws_security_group`.
    pub primary: Declaration,
    /// The resources, in any state, that declare its members or settings, such as an
    /// `aws_security_group_rule`.
    pub separate: Vec<Declaration>,
}

impl<'a> CheckedResource<'a> {
    /// Every primary resource in the index, with its secrets hashed.
    pub fn all(index: &'a Index) -> impl Iterator<Item = Self> {
        let declarations = index.states().iter().flat_map(|state| &state.declarations);
        let primaries = declarations.filter(|declaration| declaration.role == Role::Primary);
        primaries.map(move |primary| {
            let object = primary.object();
            let declarations = || index.declarations_of(&object);
            let mut primary = primary.clone();
            let mut separate: Vec<_> =
                declarations().filter(|other| other.role == Role::Separate).cloned().collect();
            // A mirror copies other resources' secrets without marking them sensitive, so hash
            // each resource's secrets in all of them.
            for secret_hashes in declarations().filter_map(|other| other.secret_hashes.as_ref()) {
                for declaration in separate.iter_mut().chain([&mut primary]) {
                    declaration.hash_secrets(secret_hashes);
                }
            }
            Self { index, primary, separate }
        })
    }

    /// The declarations of the set `name`, such as `ingress`, by resources other than the primary
    /// one.
    pub fn other_sets(&self, name: &str) -> impl Iterator<Item = (&Declaration, &Set)> {
        let sets = self
            .separate
            .iter()
            .flat_map(|declaration| declaration.sets.iter().map(move |set| (declaration, set)));
        sets.filter(move |(_, set)| set.name == name)
    }

    /// Like [`Self::other_sets`], but only those that declare single members and not the whole set.
    pub fn separate_sets(&self, name: &str) -> impl Iterator<Item = (&Declaration, &Set)> {
        self.other_sets(name).filter(|(_, set)| set.declared_as.has_own_resource())
    }

    /// Whether an exclusive resource manages the whole set.
    pub fn has_exclusive(&self, name: &str) -> bool {
        self.other_sets(name)
            .any(|(_, set)| matches!(set.declared_as, DeclaredAs::Exclusive { .. }))
    }

    /// Whether the resource's state has source facts.
    pub fn has_source(&self, owner: &Owner) -> bool {
        self.index.state_of(owner).is_some_and(|state| state.facts.is_some())
    }

    /// Whether the code certainly has no such resource.
    pub fn is_missing_from_code(&self, owner: &Owner) -> bool {
        self.index.is_removed_from_code(owner)
    }

    /// Names a resource in a message: its address, and its state if that is not the primary
    /// resource's.
    pub fn name(&self, owner: &Owner) -> String {
        if owner.shares_state_with(&self.primary.owner) {
            owner.address.clone()
        } else {
            format!("{} (in {})", owner.address, owner.state)
        }
    }
}

/// The resource's type, such as `aws_route`.
pub fn kind(owner: &Owner) -> String {
    let address = owner.address.parse::<Address>().unwrap_or_default();
    address.kind().unwrap_or_default().into()
}
