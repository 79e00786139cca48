//! Tells apart the resources that have one id in different parents, such as two metric filters
//! named `errors`.
//!
//! A finding's id depends on its object's, so an id is lengthened only where it has a namesake.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::catalog::DeclaredState;

/// Renames each declaration that has a namesake to its full id, and keeps the old one as an alias.
pub fn separate(states: &mut [Arc<DeclaredState>]) {
    let mut by_object = HashMap::<_, (BTreeSet<_>, Vec<_>)>::new();
    for (state_position, state) in states.iter().enumerate() {
        for (position, declaration) in state.declarations.iter().enumerate() {
            let Some(full_id) = &declaration.identity.full_id else { continue };
            let object = (&declaration.account, &declaration.region, &declaration.name);
            let (full_ids, positions) = by_object.entry(object).or_default();
            full_ids.insert(full_id);
            positions.push((state_position, position));
        }
    }
    let namesakes = by_object.into_values().filter(|(full_ids, _)| full_ids.len() > 1);
    let positions: Vec<_> = namesakes.flat_map(|(_, positions)| positions).collect();
    for (state, position) in positions {
        let declaration = &mut Arc::make_mut(&mut states[state]).declarations[position];
        declaration.aliases.push(declaration.name.clone());
        declaration.name.id = declaration.identity.full_id.take().unwrap_or_default();
    }
}
