//! A plan, as `terraform show -json` and `tofu show -json` print it.

mod change;
mod configuration;
mod secrets;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::change::{Action, Change, UNKNOWN};
pub use self::configuration::Configuration;
pub use self::secrets::{MASK, Secrets};
use crate::util::text::describe_json_error;

const SHOW: &str =
    "run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanError(String);

pub struct Plan {
    /// What the apply does to each managed resource, deposed objects included.
    pub changes: Vec<Change>,
    /// What the refresh found: `before` is the stored state, and `after` the cloud.
    pub drift: Vec<Change>,
    /// The managed resources as they were after that refresh.
    pub prior: Vec<Instance>,
    pub configuration: Configuration,
    pub secrets: Secrets,
    pub scope: Scope,
    pub errored: bool,
    /// Before Terraform 1.5, a plan does not tell it.
    pub time: Option<Timestamp>,
    /// The tool vouches that it left nothing out. OpenTofu never says.
    pub is_complete: bool,
}

/// How much of the stack a plan compares with the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Full,
    /// It was targeted, deferred something, or failed.
    Partial,
    RefreshOnly,
}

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
    sensitive_values: Value,
    #[serde(default)]
    pub identity: Value,
}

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
    // These belong to what is given in a plan's place.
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
        let root = document.prior_state.and_then(|it| it.values?.root_module);
        let (mut prior, mut modules) = (Vec::new(), Vec::from_iter(root));
        while let Some(mut module) = modules.pop() {
            prior.append(&mut module.resources);
            modules.append(&mut module.child_modules);
        }

        // Data sources manage nothing, but their secrets turn up in what does.
        let mut secrets = Secrets::default();
        changes.iter().chain(&drift).for_each(|change| secrets.learn_change(change));
        prior
            .iter()
            .for_each(|it| secrets.learn_resource(&it.kind, &it.values, &it.sensitive_values));
        secrets.learn_root(&document.configuration, &document.variables, &document.output_changes);
        changes.retain(Change::is_managed);
        drift.retain(|it| it.is_managed() && it.deposed.is_none());
        prior.retain(|it| it.mode == "managed" && it.deposed_key.is_none());
        if let Some(odd) = changes.iter().find(|it| it.change.actions.contains(&Action::Other)) {
            let address = secrets.mask_keys(&odd.address);
            return Err(PlanError(format!("the action on {address} needs a newer driftwire")));
        }

        let errored = document.errored == Some(true);
        let planned: BTreeSet<_> = changes.iter().map(|it| &it.address).collect();
        let is_cut_short = errored
            || document.complete == Some(false)
            || document.deferred_changes.is_some_and(|it| !it.is_empty());
        let configuration = Configuration::read(&document.configuration);
        // No field tells the mode. A plan has an entry, if only a no-op, for all that it compared.
        let scope = match prior.iter().all(|it| planned.contains(&it.address)) {
            _ if is_cut_short => Scope::Partial,
            false if planned.is_empty() => Scope::RefreshOnly,
            false => Scope::Partial,
            true if planned.is_empty() && drift.iter().any(|it| configuration.has(&it.address)) => {
                Scope::RefreshOnly
            }
            true => Scope::Full,
        };
        let (time, is_complete) = (document.timestamp, document.complete == Some(true));
        Ok(Self {
            changes,
            drift,
            prior,
            configuration,
            secrets,
            scope,
            errored,
            time,
            is_complete,
        })
    }
}

impl Document {
    fn parse(json: &[u8]) -> Result<Self, PlanError> {
        let refuse = |what: &str| Err(PlanError(format!("{what}; {SHOW}")));
        match json.trim_ascii_start() {
            [] => return refuse("it is empty"),
            [b'P', b'K', 3, 4, ..] => return refuse("this is a binary plan file"),
            [b'{', ..] => {}
            _ => return refuse("this is not a plan in JSON"),
        }
        let fault = |error: serde_json::Error| {
            PlanError(format!("line {}: {}", error.line(), describe_json_error(&error)))
        };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let document = Self::deserialize(&mut reader).map_err(fault)?;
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
            _ => reader.end().map(|()| document).map_err(fault),
        }
    }
}
