//! One object, with the resource that it is and the resources that are pieces of it.

use crate::drift::index::Index;
use crate::model::{Declaration, DeclaredAs, Owner, Role, Set};
use crate::terraform::address::Address;

pub struct CheckedResource<'a> {
    index: &'a Index,
    pub whole: Declaration,
    /// From any state.
    pub pieces: Vec<Declaration>,
}

impl<'a> CheckedResource<'a> {
    pub fn all(index: &'a Index) -> impl Iterator<Item = Self> {
        let declarations = index.states().iter().flat_map(|state| &state.declarations);
        declarations.filter(|it| it.role == Role::Primary).map(move |whole| {
            let object = whole.object();
            let pieces = index.declarations_of(&object).filter(|it| it.role == Role::Separate);
            let (mut whole, mut pieces) = (whole.clone(), pieces.cloned().collect::<Vec<_>>());
            // A mirror holds other resources' secrets without their marks.
            for secret_hashes in
                index.declarations_of(&object).filter_map(|it| it.secret_hashes.as_ref())
            {
                pieces.iter_mut().chain([&mut whole]).for_each(|it| it.hash_secrets(secret_hashes));
            }
            Self { index, whole, pieces }
        })
    }

    /// The other homes of one of its sets.
    pub fn homes(&self, name: &str) -> impl Iterator<Item = (&Declaration, &Set)> {
        let all =
            self.pieces.iter().flat_map(|piece| piece.sets.iter().map(move |set| (piece, set)));
        all.filter(move |(_, set)| set.name == name)
    }

    pub fn separate(&self, name: &str) -> impl Iterator<Item = (&Declaration, &Set)> {
        self.homes(name).filter(|(_, set)| set.declared_as.is_separate())
    }

    pub fn has_exclusive(&self, name: &str) -> bool {
        self.homes(name).any(|(_, set)| matches!(set.declared_as, DeclaredAs::Exclusive { .. }))
    }

    pub fn has_source(&self, owner: &Owner) -> bool {
        self.index.state_of(owner).is_some_and(|state| state.facts.is_some())
    }

    /// Whether the code certainly has no such resource.
    pub fn is_out_of_the_code(&self, owner: &Owner) -> bool {
        let facts = self.index.state_of(owner).and_then(|state| state.facts.as_ref());
        facts.zip(owner.address.parse().ok()).is_some_and(|(facts, address)| facts.lacks(&address))
    }

    /// A resource's address, and its state if that is not the object's own.
    pub fn name(&self, owner: &Owner) -> String {
        match owner.lineage == self.whole.owner.lineage {
            true => owner.address.clone(),
            false => format!("{} (in {})", owner.address, owner.state),
        }
    }
}

pub fn kind(owner: &Owner) -> String {
    let address = owner.address.parse::<Address>().unwrap_or_default();
    address.kind().unwrap_or_default().into()
}
