//! Parses a plan, as `terraform show -json` and `tofu show -json` print it.

mod change;
mod configuration;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::change::{Action, Change, UNKNOWN};
pub use self::configuration::Configuration;
pub use self::secrets::{MASK, Secrets};
use super::state::{Resource, State};
use crate::util::text::describe_json_error;

const HOW_TO_EXPORT: &str =
    "run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`";

/// Why a file could not be read as a plan.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanError(String);

/// The parts of a plan that driftwire uses.
pub struct Plan {
    /// What the apply does to each managed resource, deposed objects included.
    pub changes: Vec<Change>,
    /// What the refresh found: `before` is the stored state, and `after` is what AWS has.
    pub drift: Vec<Change>,
    /// The managed resources as they were after that refresh.
    pub prior: Vec<Instance>,
    /// The data sources that were read while planning.
    pub data_sources: Vec<Instance>,
    /// The value of each root variable, wherever it came from. Any of them may be a secret.
    pub variables: Map<String, Value>,
    pub configuration: Configuration,
    pub secrets: Secrets,
    pub scope: Scope,
    pub errored: bool,
    /// When the plan was made. Terraform before 1.5 does not record this.
    pub time: Option<Timestamp>,
    /// Terraform says that the plan leaves nothing out. OpenTofu never says so.
    pub is_complete: bool,
}

/// How much of the stack a plan compares with the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Full,
    /// The plan used `-target`, deferred some changes, or failed.
    Partial,
    RefreshOnly,
}

/// One resource instance in the plan's `prior_state`.
#[derive(Clone, Deserialize)]
pub struct Instance {
    pub address: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    deposed_key: Option<String>,
    #[serde(default)]
    pub values: Value,
    #[serde(default)]
    pub sensitive_values: Value,
    #[serde(default)]
    pub identity: Value,
}

/// The top level of a plan's JSON.
#[derive(Deserialize)]
struct Document {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<Vec<Change>>,
    resource_drift: Option<Vec<Change>>,
    deferred_changes: Option<Vec<IgnoredAny>>,
    prior_state: Option<Prior>,
    #[serde(default)]
    configuration: Value,
    #[serde(default)]
    variables: Value,
    #[serde(default)]
    output_changes: Value,
    timestamp: Option<Timestamp>,
    errored: Option<bool>,
    complete: Option<bool>,
    // A plan has none of these. They identify files that are given by mistake: the log of
    // `terraform plan -json`, an encrypted file and a state.
    #[serde(alias = "@level")]
    level: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    lineage: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Prior {
    values: Option<Values>,
}

#[derive(Deserialize)]
struct Values {
    root_module: Option<Module>,
}

#[derive(Deserialize)]
struct Module {
    #[serde(default)]
    resources: Vec<Instance>,
    #[serde(default)]
    child_modules: Vec<Module>,
}

impl Plan {
    pub fn parse(json: &[u8]) -> Result<Self, PlanError> {
        let document = Document::parse(json)?;
        let mut changes = document.resource_changes.unwrap_or_default();
        let mut drift = document.resource_drift.unwrap_or_default();
        let root = document.prior_state.and_then(|state| state.values?.root_module);
        let mut prior = Vec::new();
        let mut modules = Vec::from_iter(root);
        while let Some(mut module) = modules.pop() {
            prior.append(&mut module.resources);
            modules.append(&mut module.child_modules);
        }

        // Collect secrets before dropping the data sources, because managed resources use their
        // values.
        let mut secrets = Secrets::default();
        for change in changes.iter().chain(&drift) {
            secrets.learn_change(change);
        }
        for instance in &prior {
            secrets.learn_resource(&instance.kind, &instance.values, &instance.sensitive_values);
        }
        secrets.learn_root(&document.configuration, &document.variables, &document.output_changes);
        changes.retain(Change::is_managed);
        drift.retain(|change| change.is_managed() && change.deposed.is_none());
        let data_sources = prior.extract_if(.., |instance| instance.mode == "data").collect();
        let variables = configuration::entries(&document.variables)
            .filter_map(|(name, variable)| Some((name.clone(), variable.get("value")?.clone())));
        prior.retain(|instance| instance.mode == "managed" && instance.deposed_key.is_none());
        if let Some(unsupported) = changes.iter().find(|change| change.does(Action::Other)) {
            let address = secrets.mask_keys(&unsupported.address);
            return Err(PlanError(format!("the action on {address} needs a newer driftwire")));
        }

        let errored = document.errored == Some(true);
        let planned: BTreeSet<_> = changes.iter().map(|change| &change.address).collect();
        let is_incomplete = errored
            || document.complete == Some(false)
            || document.deferred_changes.is_some_and(|deferred| !deferred.is_empty());
        let configuration = Configuration::read(&document.configuration);
        // No field gives the plan's mode, so infer it. A plan has a change, if only a no-op, for
        // every resource that it compared with the code, and a refresh-only plan compares none.
        let covers_prior = prior.iter().all(|instance| planned.contains(&instance.address));
        let has_drift_in_code = || drift.iter().any(|change| configuration.has(&change.address));
        let scope = if is_incomplete {
            Scope::Partial
        } else if planned.is_empty() && (!covers_prior || has_drift_in_code()) {
            Scope::RefreshOnly
        } else if covers_prior {
            Scope::Full
        } else {
            Scope::Partial
        };
        Ok(Self {
            changes,
            drift,
            prior,
            data_sources,
            variables: variables.collect(),
            configuration,
            secrets,
            scope,
            errored,
            time: document.timestamp,
            is_complete: document.complete == Some(true),
        })
    }

    /// Whether this is a plan of that state, by the ids of the resources that both have. Returns
    /// `None` if they have none in common, as before the first apply.
    pub fn belongs_to(&self, state: &State) -> Option<bool> {
        let planned: BTreeMap<_, _> = self
            .changes
            .iter()
            .map(|change| (change.address.as_str(), &change.change.after))
            .collect();
        let is_same = |resource: &Resource| {
            let values = planned.get(resource.address.to_string().as_str())?;
            let name = ["arn", "id"].into_iter().find(|name| values[name].is_string())?;
            Some(values[name].as_str() == Some(&resource.text(name)?))
        };
        let (same, different): (Vec<_>, Vec<_>) =
            state.resources.iter().filter_map(is_same).partition(|is_same| *is_same);
        (!same.is_empty() || !different.is_empty()).then_some(same.len() > different.len())
    }
}

impl Document {
    /// Parses the JSON. If it is some other Terraform file, the error says which.
    fn parse(json: &[u8]) -> Result<Self, PlanError> {
        let refuse = |what: &str| Err(PlanError(format!("{what}; {HOW_TO_EXPORT}")));
        match json.trim_ascii_start() {
            [] => return refuse("it is empty"),
            [b'P', b'K', 3, 4, ..] => return refuse("this is a binary plan file"),
            [b'{', ..] => {}
            _ => return refuse("this is not a plan in JSON"),
        }
        let invalid = |error: serde_json::Error| {
            PlanError(format!("line {}: {}", error.line(), describe_json_error(&error)))
        };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let document = Self::deserialize(&mut reader).map_err(invalid)?;
        let is_plan = document.planned_values.is_some() || document.resource_changes.is_some();
        match document.format_version.as_deref() {
            _ if document.level.is_some() => refuse("this is the log of `terraform plan -json`"),
            _ if document.encrypted_data.is_some() => refuse("this is an encrypted plan or state"),
            _ if document.lineage.is_some() => refuse("this is a state"),
            Some(_) if !is_plan && document.errored.is_none() => refuse("this is a state"),
            None if !is_plan => refuse("this is not a plan"),
            Some(version) if !version.starts_with(['0', '1']) => {
                Err(PlanError("this plan's format needs a newer driftwire".into()))
            }
            _ => reader.end().map(|()| document).map_err(invalid),
        }
    }
}
