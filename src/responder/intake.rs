//! Sorts each record into exactly one outcome, and gathers the changes by object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::catalog;
use crate::config::Config;
use crate::drift::index::Index;
use crate::drift::judge::Effect;
use crate::event::Record;
use crate::event::actor_of;
use crate::ledger::Log;
use crate::model::{Call, Change, Observation, ResourceId, ResourceKey};
use crate::util::threads::{cores, spread};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Judged(Effect),
    Repeat,
    Harmless,
    ByDesign,
    Nameless,
    Failed,
    Read,
    Foreign,
    Broken,
}

impl Outcome {
    /// The outcome's name, and what it means.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Judged(Effect::Drift) => ("drift", "a finding rests on it"),
            Self::Judged(Effect::Waiting) => ("waiting", "a state may yet account for it"),
            Self::Judged(Effect::Undecided) => {
                ("undecided", "a state that could not be read may hold the resource")
            }
            Self::Judged(Effect::Confirmed) => {
                ("terraform", "Terraform's own call, which the state bears out")
            }
            Self::Judged(Effect::Unchanged) => {
                ("as declared", "it leaves the resource as declared")
            }
            Self::Judged(Effect::Unwatched) => ("unwatched", "no watched state holds the resource"),
            Self::Judged(Effect::Superseded) => {
                ("superseded", "a later call or state has overtaken it")
            }
            Self::Repeat => ("repeat", "a record with this eventID came before"),
            Self::Harmless => ("harmless", "it changes nothing that Terraform declares"),
            Self::Nameless => ("nameless", "the record does not say which resource was changed"),
            Self::ByDesign => ("by design", "it is the routine work of a service or a controller"),
            Self::Failed => ("failed", "the call failed, or was a dry run"),
            Self::Read => ("read", "the call only reads"),
            Self::Foreign => ("other", "it is no management API call"),
            Self::Broken => ("broken", "the record could not be read"),
        }
    }
}

/// A successful write, decoded.
pub struct Write {
    pub call: Arc<Call>,
    account: String,
    region: String,
    changes: Vec<Change>,
}

impl Write {
    /// The changes in a record, or the outcome of a record that has none.
    pub fn of(record: &Record<'_>, config: &Config) -> Result<Self, Outcome> {
        if record.error().is_some() {
            return Err(Outcome::Failed);
        } else if record.is_read() {
            return Err(Outcome::Read);
        } else if !record.is_management_call() {
            return Err(Outcome::Foreign);
        }
        let actor = || actor_of(record, &config.terraform_principals);
        let mut changes =
            catalog::decode(record, &|| actor().is_terraform()).ok_or(Outcome::Nameless)?;
        if changes.is_empty() {
            return Err(Outcome::Harmless);
        }
        let call = Call {
            id: record.id.to_string(),
            time: record.time,
            event: record.name.into(),
            actor: actor(),
        };
        if catalog::by_design(&call).is_some() {
            changes.retain(|change| !catalog::is_routine(change));
        }
        if changes.is_empty() {
            return Err(Outcome::ByDesign);
        }
        Ok(Self {
            call: call.into(),
            account: record.account(),
            region: record.region.into(),
            changes,
        })
    }
}

/// Observations, by the object whose dossier they belong in.
#[derive(Default)]
pub struct Batch(pub BTreeMap<ResourceKey, Log>);

impl Batch {
    /// Returns the objects that the write concerns.
    pub fn add(&mut self, write: Write, index: &Index) -> Vec<ResourceKey> {
        let Write { call, account, region, changes } = write;
        let mut objects = Vec::new();
        for change in changes {
            let named = ResourceKey {
                account: account.clone(),
                region: region.clone(),
                name: change.subject.clone(),
            };
            objects.extend(self.route(&named, Observation { call: call.clone(), change }, index));
        }
        objects
    }

    /// Every name whose declarations bear on these observations, with its account.
    pub fn names(&self) -> impl Iterator<Item = (&str, ResourceId)> {
        self.0.iter().flat_map(|(object, log)| {
            let names: BTreeSet<_> = log.observations().flat_map(|it| it.change.names()).collect();
            names
                .into_iter()
                .chain([object.name.clone()])
                .map(|name| (object.account.as_str(), name))
        })
    }

    /// Files again what was filed without an index. Most of it is in the right place already.
    pub fn reroute(&mut self, index: &Index) {
        let is_misfiled = |(object, log): &(&ResourceKey, &Log)| is_misfiled(object, log, index);
        let misfiled = spread(&self.0.iter().collect::<Vec<_>>(), cores(), is_misfiled);
        let mut misfiled = misfiled.into_iter();
        let taken: Vec<_> = self.0.extract_if(.., |_, _| misfiled.next() == Some(true)).collect();
        for (object, mut log) in taken {
            log.drain().for_each(|observation| drop(self.route(&object, observation, index)));
        }
    }

    /// Files an observation where the index says, or under `fallback` if it does not know.
    pub(super) fn route(
        &mut self,
        fallback: &ResourceKey,
        observation: Observation,
        index: &Index,
    ) -> Vec<ResourceKey> {
        let Observation { call, change } = observation;
        let mut routes = index.route(fallback, &change);
        if routes.is_empty() {
            routes.push((fallback.clone(), change));
        }
        let file = |(object, change): (ResourceKey, Change)| {
            let observation = Observation { call: call.clone(), change };
            match self.0.get_mut(&object) {
                Some(log) => log.add(observation),
                None => self.0.entry(object.clone()).or_default().add(observation),
            }
            object
        };
        routes.into_iter().map(file).collect()
    }
}

/// Whether the index puts any of an object's observations elsewhere, or spells it otherwise.
pub(super) fn is_misfiled(object: &ResourceKey, log: &Log, index: &Index) -> bool {
    log.observations().any(|it| match &index.route(object, &it.change)[..] {
        [] => false,
        [(home, change)] => home != object || *change != it.change,
        _ => true,
    })
}
