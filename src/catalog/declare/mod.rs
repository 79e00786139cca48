//! Turns a state, and its source facts if there are any, into [`Declaration`]s: what each Terraform
//! resource says about each AWS object.

mod declarer;
mod from_table;
mod parsed;
mod scope;
mod secrets;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

pub use self::declarer::Declarer;
pub use self::from_table::{declared, is_catalogued};
pub use self::parsed::{ParsedState, StateChunk, declare_related};
use self::scope::Scopes;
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

/// Works out the declarations of every resource in a state.
pub fn declare(state: &State<'_>, origin: Origin) -> DeclaredState {
    let mut context = StateContext::new(state.lineage.as_deref(), state.serial, origin);
    for resource in &state.resources {
        context.shared.note(resource);
    }
    context.declared_state(
        state.resources.iter().flat_map(|resource| context.declarations(resource)).collect(),
    )
}

/// What a resource's declarations need to know about the other resources in its state.
#[derive(Default)]
struct SharedContext {
    scopes: Scopes,
    /// The ids of the VPCs that are not default VPCs.
    custom_vpcs: BTreeSet<String>,
}

impl SharedContext {
    /// Learns from one resource. Returns the account that the resource itself names, if any.
    fn note(&mut self, resource: &Resource) -> Option<String> {
        self.custom_vpcs.extend(ec2::custom_vpc(resource));
        self.scopes.note(resource)
    }
}

/// Everything about a state except its resources.
struct StateContext {
    origin: Origin,
    /// The state's lineage, or its location if it has none. This salts the hashes of secrets.
    raw_lineage: String,
    /// A digest of the state's lineage, as in [`Owner`].
    lineage: String,
    serial: u64,
    shared: SharedContext,
}

impl StateContext {
    fn new(lineage: Option<&str>, serial: u64, origin: Origin) -> Self {
        let raw_lineage = lineage.unwrap_or(&origin.location).to_owned();
        Self {
            origin,
            lineage: digest([&raw_lineage]),
            raw_lineage,
            serial,
            shared: SharedContext::default(),
        }
    }

    fn declarations(&self, resource: &Resource) -> Vec<Declaration> {
        let facts = self.origin.facts.as_ref();
        let provider = facts.and_then(|facts| facts.provider(&resource.provider));
        let [account, region] = self.shared.scopes.of(resource);
        let mut declarations = declarations_of(&Declarer {
            resource,
            kind: &services::current_name(&resource.kind),
            code: facts.and_then(|facts| facts.code(&resource.address)),
            provider,
            custom_vpcs: &self.shared.custom_vpcs,
            account,
            region: region.or_else(|| provider?.region.clone()),
            owner: Owner {
                lineage: self.lineage.clone(),
                state: self.origin.location.clone(),
                address: resource.address.to_string(),
            },
            names_only: false,
        });
        secrets::hash_secrets(resource, &self.raw_lineage, &mut declarations);
        declarations
    }

    fn declared_state(&self, declarations: Vec<Declaration>) -> DeclaredState {
        let Origin { location, written, facts } = self.origin.clone();
        let addresses =
            declarations.iter().map(|declaration| declaration.owner.address.clone()).collect();
        let lineage = self.lineage.clone();
        let serial = self.serial;
        DeclaredState { location, lineage, serial, written, facts, addresses, declarations }
    }
}

/// One resource's declarations: from the tables that list its type, or else from the fallback.
fn declarations_of(declarer: &Declarer) -> Vec<Declaration> {
    match services::types(declarer.kind) {
        [] => tags::separate(declarer)
            .or_else(|| fallback::declaration(declarer))
            .into_iter()
            .collect(),
        types => types
            .iter()
            .flat_map(|(table, resource_type)| {
                from_table::declarations(declarer, table, resource_type)
            })
            .collect(),
    }
}

/// What one state declares.
#[derive(Debug)]
pub struct DeclaredState {
    pub location: String,
    /// A digest of the state's lineage, as in [`Owner`].
    pub lineage: String,
    pub serial: u64,
    pub written: Option<Timestamp>,
    pub facts: Option<Arc<SourceFacts>>,
    /// The addresses of the resources that declare anything.
    pub addresses: BTreeSet<String>,
    /// All of the state's declarations or, if it was loaded from the stored index, only those that
    /// one ledger entry needs.
    pub declarations: Vec<Declaration>,
}

impl DeclaredState {
    /// The state's lineage, serial and location.
    pub fn lineage_serial_and_location(&self) -> (&str, u64, &str) {
        (&self.lineage, self.serial, &self.location)
    }
}
