//! Turns a state, with its source facts if there are any, into holdings.

mod declarer;
mod parsed;
mod scope;
mod secrets;
mod tabled;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

pub use self::declarer::Declarer;
pub use self::parsed::{ParsedState, StateChunk, declare_around};
use self::scope::Scopes;
pub use self::tabled::{declared, is_catalogued};
use super::services::{self, ec2};
use super::{fallback, tags};
use crate::model::{Declaration, Owner};
use crate::terraform::facts::SourceFacts;
use crate::terraform::state::{Resource, State};
use crate::util::text::digest;

/// Where a state came from.
#[derive(Clone)]
pub struct Origin {
    pub location: String,
    pub written: Option<Timestamp>,
    pub facts: Option<Arc<SourceFacts>>,
}

pub fn declare(state: &State<'_>, origin: Origin) -> DeclaredState {
    let mut whole = StateContext::new(state.lineage.as_deref(), state.serial, origin);
    state.resources.iter().for_each(|resource| drop(whole.common.note(resource)));
    whole.declared(
        state.resources.iter().flat_map(|resource| whole.declarations(resource)).collect(),
    )
}

/// What bears on a resource from the rest of its state.
#[derive(Default)]
struct Common {
    scopes: Scopes,
    custom_vpcs: BTreeSet<String>,
}

impl Common {
    /// Returns the account that the resource itself names.
    fn note(&mut self, resource: &Resource) -> Option<String> {
        self.custom_vpcs.extend(ec2::custom_vpc(resource));
        self.scopes.note(resource)
    }
}

/// A state, apart from its resources.
struct StateContext {
    origin: Origin,
    known_by: String,
    /// As in [`Owner`].
    lineage: String,
    serial: u64,
    common: Common,
}

impl StateContext {
    fn new(lineage: Option<&str>, serial: u64, origin: Origin) -> Self {
        let known_by = lineage.unwrap_or(&origin.location).to_owned();
        Self { origin, lineage: digest([&known_by]), known_by, serial, common: Common::default() }
    }

    fn declarations(&self, resource: &Resource) -> Vec<Declaration> {
        let facts = self.origin.facts.as_ref();
        let provider = facts.and_then(|facts| facts.provider(&resource.provider));
        let [account, region] = self.common.scopes.of(resource);
        let mut declarations = declarations_of(&Declarer {
            resource,
            kind: &services::current_name(&resource.kind),
            code: facts.and_then(|facts| facts.code(&resource.address)),
            provider,
            custom_vpcs: &self.common.custom_vpcs,
            account,
            region: region.or_else(|| provider?.region.clone()),
            owner: Owner {
                lineage: self.lineage.clone(),
                state: self.origin.location.clone(),
                address: resource.address.to_string(),
            },
            names_only: false,
        });
        secrets::hash_secrets(resource, &self.known_by, &mut declarations);
        declarations
    }

    fn declared(&self, declarations: Vec<Declaration>) -> DeclaredState {
        let Origin { location, written, facts } = self.origin.clone();
        let addresses = declarations.iter().map(|it| it.owner.address.clone()).collect();
        let (lineage, serial) = (self.lineage.clone(), self.serial);
        DeclaredState { location, lineage, serial, written, facts, addresses, declarations }
    }
}

fn declarations_of(declarer: &Declarer) -> Vec<Declaration> {
    match services::types(declarer.kind) {
        [] => tags::separate(declarer)
            .or_else(|| fallback::declaration(declarer))
            .into_iter()
            .collect(),
        types => {
            types.iter().flat_map(|(table, it)| tabled::declarations(declarer, table, it)).collect()
        }
    }
}

/// What one state declares.
#[derive(Debug)]
pub struct DeclaredState {
    pub location: String,
    /// As in [`Owner`].
    pub lineage: String,
    pub serial: u64,
    pub written: Option<Timestamp>,
    pub facts: Option<Arc<SourceFacts>>,
    /// The addresses that hold anything.
    pub addresses: BTreeSet<String>,
    /// All of them, or in a slice of the stored index those that bear on one dossier.
    pub declarations: Vec<Declaration>,
}

impl DeclaredState {
    /// Its lineage, serial and location.
    pub fn lineage_and_serial(&self) -> (&str, u64, &str) {
        (&self.lineage, self.serial, &self.location)
    }
}
