//! Terraform's state, in each form that it is kept in.

pub mod encrypted;
mod flat;
mod packed;
pub mod pieces;
mod resource;
mod shown;
mod v3;
mod v4;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

pub use self::flat::guess_type;
pub use self::packed::Packed;
pub use self::resource::Resource;
use crate::util::json::{self, Raw};
use crate::util::text::describe_json_error;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StateError(String);

pub struct State<'a> {
    /// What the state is known by. `terraform show` and Terraform before 0.7 give none.
    pub lineage: Option<String>,
    pub serial: u64,
    /// The current objects of the managed resources.
    pub resources: Vec<Resource<'a>>,
    pub terraform_version: Option<String>,
    outputs: Option<Raw<'a>>,
}

/// Which types of resource are read.
type Wanted = fn(&str) -> bool;

/// The top level of every form.
#[derive(Deserialize)]
struct Document<'a> {
    version: Option<u64>,
    lineage: Option<String>,
    #[serde(default)]
    serial: u64,
    terraform_version: Option<String>,
    #[serde(borrow)]
    outputs: Option<Raw<'a>>,
    #[serde(borrow)]
    resources: Option<Vec<v4::Block<'a>>>,
    modules: Option<Vec<v3::Module>>,
    format_version: Option<String>,
    values: Option<shown::Values<'a>>,
    planned_values: Option<Raw<'a>>,
    #[serde(default)]
    driftwire_cut: bool,
}

impl Document<'_> {
    /// Whether this is a piece that ends anywhere but among the resources of version 4.
    fn is_cut_wrongly(&self) -> bool {
        let last = self.resources.as_ref().and_then(|blocks| blocks.last());
        self.driftwire_cut && !(self.version == Some(4) && last.is_some_and(v4::Block::marks_a_cut))
    }
}

impl<'a> State<'a> {
    pub fn of(lineage: Option<String>, resources: Vec<Resource<'a>>) -> Self {
        Self { lineage, serial: 0, resources, terraform_version: None, outputs: None }
    }

    /// With the AWS provider's resources only, since others manage nothing in AWS.
    pub fn parse(json: &'a [u8]) -> Result<Self, StateError> {
        Self::read(json, |kind| kind.starts_with("aws_"))
    }

    /// With the resources of every provider.
    pub fn parse_all(json: &'a [u8]) -> Result<Self, StateError> {
        Self::read(json, |_| true)
    }

    /// The root module's, each with its `value`, `type` and `sensitive`. Old states give none.
    pub fn outputs(&self) -> Value {
        self.outputs.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    fn read(json: &'a [u8], wanted: Wanted) -> Result<Self, StateError> {
        let refuse = |cause: &str| Err(StateError(cause.into()));
        if !json.trim_ascii_start().starts_with(b"{") {
            return refuse("this is not a Terraform state");
        }
        // Text that is known to be UTF-8 is parsed faster.
        let parsed =
            str::from_utf8(json).map_or_else(|_| serde_json::from_slice(json), json::parse);
        let document: Document<'a> = parsed.map_err(|error| {
            let doubt = if error.is_data() { ", so this is not a Terraform state" } else { "" };
            StateError(format!("line {}: {}{doubt}", error.line(), describe_json_error(&error)))
        })?;
        let outputs = document.outputs.or(document.values.as_ref().and_then(|it| it.outputs));
        let resources = match document {
            _ if document.is_cut_wrongly() => return refuse("it cannot be read in pieces"),
            Document { planned_values: Some(_), .. } => {
                return refuse(
                    "this is a plan; `terraform show -json` without a plan file gives the state",
                );
            }
            Document { version: Some(4), lineage: Some(_), resources, .. } => {
                v4::resources(resources.unwrap_or_default(), wanted)?
            }
            Document { version: Some(1..=3), modules: Some(modules), .. } => {
                v3::resources(modules, wanted)
            }
            Document { format_version: Some(_), values: Some(values), .. } => {
                shown::resources(values, wanted)
            }
            Document { version: Some(version @ 5..), lineage: Some(_), .. } => {
                return refuse(&format!("state version {version} needs a newer driftwire"));
            }
            _ => return refuse("this is not a Terraform state"),
        };
        Ok(Self {
            lineage: document.lineage.filter(|it| !it.is_empty()),
            serial: document.serial,
            resources,
            terraform_version: document.terraform_version,
            outputs,
        })
    }
}

/// A provider's address in its registry. Old states have only the type to tell it by.
fn provider_source(address: Option<&str>, kind: &str) -> Arc<str> {
    let name = kind.split('_').next().unwrap_or(kind);
    let given = address.filter(|it| it.contains('/'));
    given.map_or_else(|| format!("registry.terraform.io/hashicorp/{name}").into(), Into::into)
}

/// `module.a.provider["hashicorp/aws"].west` and `module.a.provider.aws.west` both become
/// `module.a.aws.west`.
fn provider_key(text: Option<&str>) -> String {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return "aws".into() };
    match text
        .split_once("provider[")
        .and_then(|(module, rest)| Some((module, rest.split_once(']')?.1)))
    {
        // OpenTofu's `for_each` on a provider adds a key after the alias.
        Some((module, alias)) => format!("{module}aws{}", alias.split('[').next().unwrap_or("")),
        None => text.replacen("provider.", "", 1),
    }
}

/// The lineage of a state, from as much of it as is at hand. An encrypted state shows it too.
pub fn lineage_in(head: &[u8]) -> Option<String> {
    const KEY: &[u8] = b"\"lineage\"";
    let after = head[memchr::memmem::find(head, KEY)? + KEY.len()..]
        .trim_ascii_start()
        .strip_prefix(b":")?;
    serde_json::Deserializer::from_slice(after).into_iter().next()?.ok()
}

/// Whether a file that begins with `head` is a state, whatever it is called.
pub fn looks_like_state(head: &[u8]) -> bool {
    let has = |key: &str| memchr::memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
    let stored = has("lineage") && (has("serial") || has("outputs"));
    let shown =
        has("format_version") && has("values") && !has("planned_values") && !has("variables");
    head.trim_ascii_start().starts_with(b"{") && (stored || shown)
}

#[cfg(test)]
mod tests;
