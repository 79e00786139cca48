//! A state that has been read, and whose resources are declared only when they are wanted. Events
//! touch few of an estate's resources, and a holding takes more time and memory than its resource.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroU64;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Common, Declarer, Origin, StateContext, declarations_of};
use crate::catalog::{DeclaredState, names, services};
use crate::model::{Declaration, Owner, ResourceId};
use crate::terraform::address::Address;
use crate::terraform::state::{Packed, Resource, State};

pub struct ParsedState {
    whole: StateContext,
    chunks: Vec<StateChunk>,
}

/// Some of a state's resources.
pub struct StateChunk {
    lineage: Option<String>,
    serial: u64,
    common: Common,
    resources: Packed,
    /// Each name that can lead to a resource, and that resource's position.
    names: Vec<(Lead, usize)>,
}

/// The hashes of a name and, where it is known, of its account.
type Lead = (u64, Option<NonZeroU64>);

impl StateChunk {
    pub fn new(state: &State) -> Self {
        let (mut common, mut names) = (Common::default(), Vec::new());
        for (position, resource) in state.resources.iter().enumerate() {
            let account = common.note(resource).unwrap_or_default();
            names.extend(
                outline(resource)
                    .iter()
                    .flat_map(Declaration::names)
                    .map(|it| (lead(&account, it), position)),
            );
        }
        names.shrink_to_fit();
        let (lineage, resources) = (state.lineage.clone(), Packed::new(&state.resources));
        Self { lineage, serial: state.serial, common, resources, names }
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.resources.addresses()
    }
}

impl ParsedState {
    pub fn new(mut chunks: Vec<StateChunk>, origin: Origin) -> Self {
        let lineage = chunks.iter().find_map(|chunk| chunk.lineage.as_deref());
        let serial = chunks.iter().map(|chunk| chunk.serial).max().unwrap_or_default();
        let mut whole = StateContext::new(lineage, serial, origin);
        for Common { scopes, custom_vpcs } in
            chunks.iter_mut().map(|it| std::mem::take(&mut it.common))
        {
            whole.common.scopes.merge(scopes);
            whole.common.custom_vpcs.extend(custom_vpcs);
        }
        Self { whole, chunks }
    }

    pub fn origin(&self) -> &Origin {
        &self.whole.origin
    }

    /// Its lineage, serial and location.
    pub fn lineage_and_serial(&self) -> (&str, u64, &str) {
        (&self.whole.lineage, self.whole.serial, &self.whole.origin.location)
    }

    pub fn declare(&self) -> DeclaredState {
        let all = |chunk: usize| {
            (0..self.chunks[chunk].resources.len()).flat_map(move |at| self.declarations(chunk, at))
        };
        self.whole.declared((0..self.chunks.len()).flat_map(all).collect())
    }

    fn declarations(&self, chunk: usize, position: usize) -> Vec<Declaration> {
        let resource = self.chunks[chunk].resources.get(position);
        resource.map(|it| self.whole.declarations(&it)).unwrap_or_default()
    }
}

#[derive(Default)]
struct Wanted(HashMap<u64, HashSet<Option<NonZeroU64>>>);

impl Wanted {
    fn add(&mut self, account: &str, name: &ResourceId) {
        let (name, account) = lead(account, name);
        self.0.entry(name).or_default().insert(account);
    }

    /// An account that is not known may be any.
    fn has(&self, (name, account): Lead) -> bool {
        self.0
            .get(&name)
            .is_some_and(|it| account.is_none() || it.contains(&account) || it.contains(&None))
    }
}

/// Each state with only the resources that these names lead to, directly or through another. Each
/// name comes with its account, which may be empty.
pub fn declare_around<'a>(
    parsed_states: &[Arc<ParsedState>],
    names: impl IntoIterator<Item = (&'a str, ResourceId)>,
) -> Vec<DeclaredState> {
    let mut wanted = Wanted::default();
    names.into_iter().for_each(|(account, name)| wanted.add(account, &name));
    let (mut taken, mut found) = (BTreeSet::new(), Vec::new());
    loop {
        let mut next = Vec::new();
        for (state, parsed) in parsed_states.iter().enumerate() {
            for (chunk, StateChunk { names, .. }) in parsed.chunks.iter().enumerate() {
                let places =
                    names.iter().filter(|it| wanted.has(it.0)).map(|it| (state, chunk, it.1));
                next.extend(places.filter(|place| taken.insert(*place)));
            }
        }
        if next.is_empty() {
            break;
        }
        let declared: Vec<_> = next
            .par_iter()
            .map(|&(state, chunk, at)| parsed_states[state].declarations(chunk, at))
            .collect();
        for declaration in declared.iter().flatten() {
            let delegates = declaration.delegates.iter().map(|(_, name)| name);
            for name in [&declaration.name].into_iter().chain(&declaration.parent).chain(delegates)
            {
                wanted.add(declaration.account.as_deref().unwrap_or_default(), name);
            }
        }
        found.extend(next.into_iter().zip(declared));
    }
    found.sort_by_key(|(place, _)| *place);
    let mut declarations = vec![Vec::new(); parsed_states.len()];
    found.into_iter().for_each(|((state, ..), mut its)| declarations[state].append(&mut its));
    parsed_states
        .iter()
        .zip(declarations)
        .map(|(parsed, declarations)| parsed.whole.declared(declarations))
        .collect()
}

/// Holdings with every name that the real ones can have, whatever the code and the other resources.
fn outline(resource: &Resource) -> Vec<Declaration> {
    let kind = services::current_name(&resource.kind);
    // A type with no table is the account's own if its id is that of the account or region.
    let id = services::types(&kind).is_empty().then(|| resource.text("id")).flatten();
    declarations_of(&Declarer {
        resource,
        kind: &kind,
        code: None,
        provider: None,
        custom_vpcs: &BTreeSet::new(),
        account: id.map(|id| names::name("", &id).id),
        region: None,
        owner: Owner::default(),
        names_only: true,
    })
}

fn lead(account: &str, name: &ResourceId) -> Lead {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    (
        hasher.hash_one(name),
        (!account.is_empty()).then(|| hasher.hash_one(account)).and_then(NonZeroU64::new),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::declare;
    use crate::terraform::state::pieces::{complete, cut};
    use crate::util::pieces::Pieces;

    fn origin() -> Origin {
        Origin { location: "main".into(), written: None, facts: None }
    }

    fn states() -> Vec<serde_json::Value> {
        let suites =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
        let states =
            suites.map(|it| std::fs::read(it.unwrap().path().join("before.tfstate")).unwrap());
        states.map(|json| serde_json::from_slice(&json).unwrap()).collect()
    }

    fn json(declared: &DeclaredState) -> serde_json::Value {
        serde_json::json!(declared.declarations)
    }

    #[test]
    fn packing_loses_nothing_and_every_name_leads_to_its_resource() {
        for state in states().iter().map(|it| format!("{it:#}")) {
            let state = State::parse(state.as_bytes()).unwrap();
            let (parsed, eager) = (
                [Arc::new(ParsedState::new(vec![StateChunk::new(&state)], origin()))],
                declare(&state, origin()),
            );
            assert_eq!(json(&parsed[0].declare()), json(&eager));
            for declaration in &eager.declarations {
                for name in declaration.names() {
                    let around =
                        declare_around(&parsed, [("123456789012", name.clone())]).remove(0);
                    assert!(around.addresses.contains(&declaration.owner.address), "{name:?}");
                }
            }
        }
    }

    #[test]
    fn a_state_in_pieces_declares_what_it_does_whole() {
        let states = states();
        let blocks = states.iter().flat_map(|it| it["resources"].as_array().unwrap());
        let block = |(at, it): (usize, &serde_json::Value)| {
            let module = if at % 2 == 0 {
                format!(r#""module": "module.m[\"{at}\"]","#)
            } else {
                String::new()
            };
            let [kind, name, provider, instances] =
                ["type", "name", "provider", "instances"].map(|key| &it[key]);
            format!(
                r#"{{{module} "mode": "managed", "type": {kind}, "name": {name}, "provider": {provider}, "instances": {instances:#}}}"#
            )
        };
        let blocks: Vec<_> = blocks.cycle().take(3000).enumerate().map(block).collect();
        let text = format!(
            r#"{{"version": 4, "lineage": "a", "resources": [{}], "serial": 7}}"#,
            blocks.join(",\r\n")
        );

        let pieces: Vec<_> =
            Pieces::new(text.as_bytes(), cut, (u64::MAX, "")).map(Result::unwrap).collect();
        assert!(pieces.len() > 3);
        let chunk = |(at, piece): (usize, &Vec<u8>)| {
            StateChunk::new(
                &State::parse(&complete(piece.clone(), at == 0, at + 1 == pieces.len())).unwrap(),
            )
        };
        let cut_up =
            ParsedState::new(pieces.iter().enumerate().map(chunk).collect(), origin()).declare();
        let whole = declare(&State::parse(text.as_bytes()).unwrap(), origin());
        assert!(json(&cut_up) == json(&whole));
        assert_eq!((cut_up.lineage, cut_up.serial), (whole.lineage, 7));
    }
}
