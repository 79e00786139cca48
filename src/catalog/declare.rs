//! Turns a state, with its source facts if there are any, into holdings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

use super::{ec2, schema};
use crate::drift::holding::{Holding, Owner, Role, Setting, Told};
use crate::drift::index::Declared;
use crate::drift::object::Name;
use crate::drift::verdict::{Basis, Plan, Reason};
use crate::shape::{Seal, Value, scalar};
use crate::terraform::facts::{Argument, Code, Facts, Provider};
use crate::terraform::state::{Resource, State};
use crate::text::digest;

/// Where a state came from.
pub struct Origin {
    pub location: String,
    pub written: Option<Timestamp>,
    pub facts: Option<Arc<Facts>>,
}

pub fn declare(state: &State<'_>, origin: Origin) -> Declared {
    let Origin { location, written, facts } = origin;
    let known_by = state.lineage.as_ref().unwrap_or(&location);
    let lineage = digest([known_by]);
    let scopes: Vec<_> = state.resources.iter().map(own_scope).collect();
    let shared = shared_scopes(state, &scopes);
    let custom_vpcs = ec2::custom_vpcs(state);

    let mut holdings = Vec::new();
    for (resource, [account, region]) in state.resources.iter().zip(scopes) {
        let provider = facts.as_ref().and_then(|facts| facts.provider(&resource.provider));
        let [shared_account, shared_region] =
            shared.get(resource.provider.as_str()).cloned().unwrap_or_default();
        let declarer = Declarer {
            resource,
            code: facts.as_ref().and_then(|facts| facts.code(&resource.address)),
            provider,
            custom_vpcs: &custom_vpcs,
            account: account.or(shared_account),
            region: region.or(shared_region).or_else(|| provider?.region.clone()),
            owner: Owner {
                lineage: lineage.clone(),
                state: location.clone(),
                address: resource.address.to_string(),
            },
        };
        let mut declared = ec2::holdings(&declarer);
        if let Some(seal) = seal(resource, known_by) {
            for holding in &mut declared {
                holding.conceal(&seal);
                holding.seal = Some(seal.clone());
            }
        }
        holdings.append(&mut declared);
    }
    Declared { location, lineage, serial: state.serial, written, facts, holdings }
}

/// An account and a region.
type Scope = [Option<String>; 2];

fn own_scope(resource: &Resource) -> Scope {
    let arn = resource.text("arn").unwrap_or_default();
    let part =
        |position| arn.split(':').nth(position).filter(|part| !part.is_empty()).map(String::from);
    let identity = |key| resource.identity[key].as_str().map(String::from);
    [
        identity("account_id").or_else(|| part(4).filter(|it| it != "aws")),
        identity("region").or_else(|| part(3)).or_else(|| resource.text("region")),
    ]
}

/// What all resources of each provider configuration agree on. A rule or a tag that names neither
/// account nor region shares those of its parent, which the same provider made.
fn shared_scopes<'a>(state: &'a State, scopes: &[Scope]) -> BTreeMap<&'a str, Scope> {
    let mut seen: BTreeMap<&str, [BTreeSet<&String>; 2]> = BTreeMap::new();
    for (resource, scope) in
        state.resources.iter().zip(scopes).filter(|(it, _)| !it.provider.is_empty())
    {
        let sets = seen.entry(&resource.provider).or_default();
        sets.iter_mut().zip(scope).for_each(|(set, value)| set.extend(value));
    }
    let only =
        |set: BTreeSet<&String>| set.first().filter(|_| set.len() == 1).map(|it| (*it).clone());
    seen.into_iter().map(|(provider, sets)| (provider, sets.map(only))).collect()
}

/// The secrets among the values that the catalogue keeps.
fn seal(resource: &Resource, lineage: &str) -> Option<Seal> {
    fn learn(seal: &mut Seal, json: &Json) {
        match json {
            Json::String(text) => seal.learn(text),
            Json::Array(elements) => elements.iter().for_each(|element| learn(seal, element)),
            Json::Object(entries) => entries.values().for_each(|value| learn(seal, value)),
            _ => {}
        }
    }
    let mut secrets =
        resource.secrets().filter(|(name, _)| ec2::is_catalogued(&resource.kind, name)).peekable();
    secrets.peek()?;
    let mut seal = Seal::new(lineage);
    secrets.for_each(|(_, secret)| learn(&mut seal, &secret));
    (!seal.is_empty()).then_some(seal)
}

/// One resource, with all that is known about it.
pub struct Declarer<'a> {
    pub resource: &'a Resource<'a>,
    pub code: Option<&'a Code>,
    pub provider: Option<&'a Provider>,
    pub custom_vpcs: &'a BTreeSet<String>,
    account: Option<String>,
    region: Option<String>,
    owner: Owner,
}

impl Declarer<'_> {
    /// A holding that declares nothing yet.
    pub fn holding(&self, id: &str, role: Role) -> Holding {
        Holding {
            name: Name::ec2(id),
            account: self.account.clone(),
            region: self.region.clone(),
            owner: self.owner.clone(),
            role,
            parent: None,
            alias: None,
            delegates: Vec::new(),
            guards_access: false,
            plan: self.unless_ignored(&[], Reason::HiddenValue),
            deleted: self.plan(Reason::Recreates),
            settings: Vec::new(),
            sets: Vec::new(),
            seal: None,
        }
    }

    pub fn setting(&self, attribute: &'static str) -> Setting {
        let text = |json: &Json| Some(Value::from(scalar(json)?));
        Setting {
            attribute,
            value: Some(text(&self.resource.get(attribute)).unwrap_or_default()),
            plan: self.argument_plan(attribute),
            code: self.told(attribute).and_then(|told| {
                Some(Told { value: text(told.value)?, assumed: told.assumed, partial: false })
            }),
        }
    }

    pub fn plan(&self, reason: Reason) -> Plan {
        Plan { reason, basis: if self.code.is_some() { Basis::Source } else { Basis::State } }
    }

    pub fn ignores(&self, path: &[&str]) -> bool {
        let covers =
            |ignored: &Vec<String>| path.get(..ignored.len()).is_some_and(|start| start == ignored);
        self.code.is_some_and(|code| code.ignore_changes.iter().any(covers))
    }

    pub fn unless_ignored(&self, path: &[&str], reason: Reason) -> Plan {
        self.plan(if self.ignores(path) { Reason::IgnoreChanges } else { reason })
    }

    /// The verdict on a change to the argument at a dotted path.
    pub fn argument_plan(&self, path: &str) -> Plan {
        self.unless_ignored(&path.split('.').collect::<Vec<_>>(), self.ownership(path))
    }

    /// Who owns an argument, `ignore_changes` aside.
    pub fn ownership(&self, path: &str) -> Reason {
        let computed = schema::is_computed(&self.resource.kind, path);
        // The catalogued blocks are all computed: omitting one gives up everything in it.
        let block = path.split_once('.').map(|(block, _)| block);
        if self.code.is_none() {
            return if computed || block.is_some() { Reason::NoSource } else { Reason::Default };
        }
        match (block.map(|block| self.argument(block)), self.argument(path)) {
            (Some(None), _) => Reason::Omitted,
            (Some(Some(block)), _) if block.maybe => Reason::MaybeSet,
            (_, Some(argument)) if !argument.maybe => Reason::Argument,
            _ if !computed => Reason::Default,
            (_, Some(_)) => Reason::MaybeSet,
            (Some(Some(block)), None) if block.partial => Reason::MaybeSet,
            (_, None) => Reason::Omitted,
        }
    }

    pub fn argument(&self, path: &str) -> Option<&Argument> {
        self.code?.arguments.get(path)
    }

    /// The value that the code gives an argument, where it is set and can be evaluated.
    pub fn told(&self, path: &str) -> Option<Told<&Json>> {
        let argument = self.argument(path).filter(|argument| !argument.maybe)?;
        Some(Told {
            value: argument.value.as_ref()?,
            assumed: argument.assumed,
            partial: argument.partial,
        })
    }
}
