//! Loads a folder of policies that check plans.
//!
//! A folder with a `policies.hcl` or `policies.json` is an HCP Terraform policy set. Any other is
//! run as conftest would run it.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::rego::{Library, Program, package_reference};
use super::{Files, PolicyError};
use crate::terraform::hcl::{self, Block};
use crate::util::text::describe_json_error;

const MANIFESTS: [&str; 2] = ["policies.hcl", "policies.json"];
const SENTINEL_UNSUPPORTED: &str = "Sentinel runs only in HashiCorp's own products, and \
    driftwire runs Rego; see \"Porting a Sentinel policy\" in docs/policies.md";
/// The rules that conftest runs. Each may have a suffix, as in `deny_public_bucket`. Conftest has
/// no way to override a failure, so none is soft-mandatory.
const CONFTEST_RULES: [(&str, Level); 3] = [
    ("deny", Level::HardMandatory),
    ("violation", Level::HardMandatory),
    ("warn", Level::Advisory),
];

/// A policy's enforcement level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Advisory,
    /// HCP Terraform's word for an OPA policy that is soft-mandatory.
    Mandatory,
    SoftMandatory,
    HardMandatory,
}

/// The compiled policies of one folder.
pub struct PolicySet {
    pub policies: Vec<Policy>,
    /// An error for each file that could not be used.
    pub faults: Vec<PolicyError>,
    /// Whether the input is `{plan, run}`, as in HCP Terraform, and not the bare plan.
    pub(super) is_hcp: bool,
}

/// One query. If it does not compile, the others in its set still run.
pub struct Policy {
    pub name: String,
    pub level: Level,
    pub(super) query: String,
    pub(super) program: Result<Program, PolicyError>,
}

/// A policy before it is compiled.
struct Definition {
    name: String,
    level: Level,
    query: String,
}

impl PolicySet {
    /// Compiles the policies. `limit` is how long each one may run on each input.
    pub fn new(mut files: Files, limit: Duration) -> Result<Self, PolicyError> {
        let manifest = MANIFESTS.map(|name| files.remove_entry(name)).into_iter().flatten().next();
        let library = Library::new(&files);
        let is_sentinel = |file: &&String| {
            file.ends_with(".sentinel")
                || ["sentinel.hcl", "sentinel.json"].contains(&file.as_str())
        };
        let sentinel =
            files.keys().find(is_sentinel).map(|file| PolicyError::at(file, SENTINEL_UNSUPPORTED));
        let errors: Vec<_> = sentinel.into_iter().chain(library.errors().cloned()).collect();

        let is_nested_manifest =
            |file: &&String| MANIFESTS.iter().any(|name| file.ends_with(&format!("/{name}")));
        let definitions = match (&manifest, files.keys().find(is_nested_manifest)) {
            (Some((file, text)), _) => manifest_policies(file, text)?,
            // A policy set in a subfolder reads `input.plan`. Run as conftest policies, they would
            // all find nothing and pass.
            (None, Some(file)) => {
                return Err(PolicyError::at(file, "give this policy set's own folder"));
            }
            (None, None) => conftest_policies(&library),
        };
        if definitions.is_empty() {
            let none = "no policies: none in a policies.hcl, and no deny, violation or warn rule";
            return Err(errors.into_iter().next().unwrap_or(PolicyError::new(none)));
        }
        let is_hcp = manifest.is_some();
        let policy = |Definition { name, level, query }| {
            let program = library
                .compile(&query, limit)
                .and_then(|program| check_input_form(program, is_hcp));
            Policy { name, level, query, program }
        };
        Ok(Self { policies: definitions.into_iter().map(policy).collect(), faults: errors, is_hcp })
    }

    /// The policies that read `configuration` or `variables`, which a plan has and a state lacks.
    pub fn needing_code(&self) -> impl Iterator<Item = &Policy> {
        let is_code = |path: &Vec<String>| {
            let step = path.get(usize::from(self.is_hcp));
            step.is_some_and(|step| step == "configuration" || step == "variables")
                && path.first().is_some_and(|root| root != "run")
        };
        let reads_code = move |program: &Program| program.input_paths.iter().any(is_code);
        self.policies.iter().filter(move |policy| policy.program.as_ref().is_ok_and(reads_code))
    }
}

/// Rejects a policy that is written for conftest's input but is in an HCP Terraform policy set, or
/// the reverse. It would find no resources, and pass.
fn check_input_form(program: Program, is_hcp: bool) -> Result<Program, PolicyError> {
    let reads = |names: &[&str]| {
        program
            .input_paths
            .iter()
            .any(|path| path.first().is_some_and(|root| names.contains(&root.as_str())))
    };
    let reads_whole_input = program.input_paths.iter().any(Vec::is_empty);
    match (reads(&["plan"]), reads(&["resource_changes", "planned_values"])) {
        (true, false) if !is_hcp && !reads_whole_input => Err(PolicyError::new(
            "it reads `input.plan`, which only the policies listed in a policies.hcl are given",
        )),
        (false, true) if is_hcp && !reads_whole_input => Err(PolicyError::new(
            "it reads the plan at `input`, but under a policies.hcl the plan is at `input.plan`",
        )),
        _ => Ok(program),
    }
}

/// Makes a policy of each `deny`, `violation` and `warn` rule. As in conftest, an `exception` rule
/// in the same package can switch one off by naming its suffix.
fn conftest_policies(library: &Library) -> Vec<Definition> {
    let rules = library.rules();
    let define = |(package, rule): &(Vec<String>, String)| {
        let (kind, suffix) = rule.split_once('_').unwrap_or((rule, ""));
        let (_, level) = CONFTEST_RULES.iter().find(|(name, _)| *name == kind)?;
        let path = package_reference(package);
        let query = if rules.contains(&(package.clone(), "exception".into())) {
            format!("[] if {{ {path}.exception[_][_] == {} }} else := {path}.{rule}", json!(suffix))
        } else {
            format!("{path}.{rule}")
        };
        Some(Definition { name: format!("{}.{rule}", package.join(".")), level: *level, query })
    };
    rules.iter().filter_map(define).collect()
}

/// Reads the `policy` blocks of a `policies.hcl` or `policies.json`.
fn manifest_policies(file: &str, text: &str) -> Result<Vec<Definition>, PolicyError> {
    let error_at = |line, cause| PolicyError::at(format!("{file}:{line}"), cause);
    let blocks: Vec<_> = if file.ends_with(".json") {
        let json: Json = serde_json::from_str(text)
            .map_err(|error| error_at(error.line(), describe_json_error(&error)))?;
        // HCL's JSON allows a list at each level.
        let policies = one_or_many(&json["policy"]).iter().filter_map(Json::as_object).flatten();
        policies
            .flat_map(|(name, bodies)| {
                one_or_many(bodies).iter().map(|body| (name.clone(), body.clone()))
            })
            .collect()
    } else {
        let body = hcl::parse_body(text).map_err(|error| error_at(error.line, error.cause))?;
        body.blocks_of("policy").map(block_to_json).collect()
    };
    let mut definitions: Vec<Definition> = Vec::new();
    for (name, block) in blocks {
        let invalid = |cause: &str| PolicyError::at(file, format!("policy {name:?}: {cause}"));
        let query = match block["query"].as_str() {
            _ if definitions.iter().any(|earlier| earlier.name == name) => {
                return Err(invalid("it is there twice"));
            }
            Some(query) => query.into(),
            None if block.get("source").is_some() => return Err(invalid(SENTINEL_UNSUPPORTED)),
            None => return Err(invalid("it needs a `query` in quotes")),
        };
        let level = block.get("enforcement_level").cloned().unwrap_or("advisory".into());
        let level = serde_json::from_value(level).map_err(|_| {
            invalid("`enforcement_level` is advisory, mandatory, soft-mandatory or hard-mandatory")
        })?;
        // Reject unknown keys, because a misspelt `enforcement_level` would leave the policy
        // advisory.
        let known = ["query", "enforcement_level", "description", "//"];
        let mut keys = block.as_object().into_iter().flatten().map(|(key, _)| key);
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            return Err(invalid(&format!(
                "`{key}` is not query, enforcement_level or description"
            )));
        }
        definitions.push(Definition { name, level, query });
    }
    Ok(definitions)
}

/// Returns a block's label and attributes. An attribute that is not a plain string becomes null.
fn block_to_json(block: &Block) -> (String, Json) {
    let attributes = block.body.attributes.iter().map(|(name, value)| (name, value.as_str()));
    (block.labels.first().cloned().unwrap_or_default(), attributes.collect())
}

fn one_or_many(json: &Json) -> &[Json] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}
