//! A folder of policies over plans: an HCP Terraform policy set, or what conftest would run.

use std::time::Duration;

use hcl_edit::structure::Block;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::rego::{Library, Program, reference};
use super::{Fault, Files};
use crate::util::text::describe_json_error;

const MANIFESTS: [&str; 2] = ["policies.hcl", "policies.json"];
const SENTINEL: &str = "Sentinel runs only in HashiCorp's own products, and driftwire runs Rego; \
    see \"Porting a Sentinel policy\" in docs/policies.md";
/// Conftest's rules, each of which may have a suffix. It knows no override.
const CONFTEST: [(&str, Level); 3] = [
    ("deny", Level::HardMandatory),
    ("violation", Level::HardMandatory),
    ("warn", Level::Advisory),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Advisory,
    /// HCP Terraform's word for an OPA policy that is soft-mandatory.
    Mandatory,
    SoftMandatory,
    HardMandatory,
}

pub struct PolicySet {
    pub policies: Vec<Policy>,
    /// The files that could not be used.
    pub faults: Vec<Fault>,
    /// The input is `{plan, run}`, and not the bare plan.
    pub(super) is_hcp: bool,
}

pub struct Policy {
    pub name: String,
    pub level: Level,
    pub(super) query: String,
    pub(super) program: Result<Program, Fault>,
}

/// A policy's name, level and query.
type Entry = (String, Level, String);

impl PolicySet {
    /// Each policy may take up to `limit` on each input.
    pub fn new(mut files: Files, limit: Duration) -> Result<Self, Fault> {
        let manifest = MANIFESTS.map(|name| files.remove_entry(name)).into_iter().flatten().next();
        let library = Library::new(&files);
        let is_sentinel = |file: &&String| {
            file.ends_with(".sentinel")
                || ["sentinel.hcl", "sentinel.json"].contains(&file.as_str())
        };
        let sentinel = files.keys().find(is_sentinel).map(|file| Fault::at(file, SENTINEL));
        let faults: Vec<_> = sentinel.into_iter().chain(library.faults().cloned()).collect();

        let nested = |file: &&String| MANIFESTS.iter().any(|it| file.ends_with(&format!("/{it}")));
        let entries = match (&manifest, files.keys().find(nested)) {
            (Some((file, text)), _) => listed(file, text)?,
            // Its policies read `input.plan`, so run as conftest's they would all pass.
            (None, Some(file)) => return Err(Fault::at(file, "give this policy set's own folder")),
            (None, None) => conventional(&library),
        };
        if entries.is_empty() {
            let none = "no policies: none in a policies.hcl, and no deny, violation or warn rule";
            return Err(faults.into_iter().next().unwrap_or(Fault::new(none)));
        }
        let is_hcp = manifest.is_some();
        let policy = |(name, level, query): Entry| {
            let program = library.compile(&query, limit).and_then(|it| fitting(it, is_hcp));
            Policy { name, level, query, program }
        };
        Ok(Self { policies: entries.into_iter().map(policy).collect(), faults, is_hcp })
    }

    /// The policies that read what only a real plan has: the code and its variables.
    pub fn needing_code(&self) -> impl Iterator<Item = &Policy> {
        let is_code = |path: &Vec<String>| {
            let step = path.get(usize::from(self.is_hcp));
            step.is_some_and(|it| it == "configuration" || it == "variables")
                && path.first().is_some_and(|it| it != "run")
        };
        let reads_code = move |it: &Program| it.reads.iter().any(is_code);
        self.policies.iter().filter(move |it| it.program.as_ref().is_ok_and(reads_code))
    }
}

/// A policy that is written for the other form of input finds nothing in this one, and passes.
fn fitting(program: Program, is_hcp: bool) -> Result<Program, Fault> {
    let reads = |names: &[&str]| {
        program.reads.iter().any(|path| path.first().is_some_and(|it| names.contains(&it.as_str())))
    };
    let is_whole = program.reads.iter().any(Vec::is_empty);
    match (reads(&["plan"]), reads(&["resource_changes", "planned_values"])) {
        (true, false) if !is_hcp && !is_whole => Err(Fault::new(
            "it reads `input.plan`, which only the policies listed in a policies.hcl are given",
        )),
        (false, true) if is_hcp && !is_whole => Err(Fault::new(
            "it reads the plan at `input`, but under a policies.hcl the plan is at `input.plan`",
        )),
        _ => Ok(program),
    }
}

fn conventional(library: &Library) -> Vec<Entry> {
    let rules = library.rules();
    let entry = |(package, rule): &(Vec<String>, String)| {
        let (kind, suffix) = rule.split_once('_').unwrap_or((rule, ""));
        let (_, level) = CONFTEST.iter().find(|it| it.0 == kind)?;
        let at = reference(package);
        let query = match rules.contains(&(package.clone(), "exception".into())) {
            true => {
                format!("[] if {{ {at}.exception[_][_] == {} }} else := {at}.{rule}", json!(suffix))
            }
            false => format!("{at}.{rule}"),
        };
        Some((format!("{}.{rule}", package.join(".")), *level, query))
    };
    rules.iter().filter_map(entry).collect()
}

fn listed(file: &str, text: &str) -> Result<Vec<Entry>, Fault> {
    let at = |line, cause| Fault::at(format!("{file}:{line}"), cause);
    let blocks: Vec<_> = if file.ends_with(".json") {
        let json: Json =
            serde_json::from_str(text).map_err(|it| at(it.line(), describe_json_error(&it)))?;
        // HCL's JSON allows a list at each level.
        let policies = each(&json["policy"]).iter().filter_map(Json::as_object).flatten();
        policies
            .flat_map(|(name, it)| each(it).iter().map(|it| (name.clone(), it.clone())))
            .collect()
    } else {
        let body = hcl_edit::parser::parse_body(text);
        let body = body.map_err(|it| at(it.location().line(), it.message().into()))?;
        body.get_blocks("policy").map(attributes).collect()
    };
    let mut entries: Vec<Entry> = Vec::new();
    for (name, block) in blocks {
        let wrong = |cause: &str| Fault::at(file, format!("policy {name:?}: {cause}"));
        let query = match block["query"].as_str() {
            _ if entries.iter().any(|it| it.0 == name) => return Err(wrong("it is there twice")),
            Some(query) => query.into(),
            None if block.get("source").is_some() => return Err(wrong(SENTINEL)),
            None => return Err(wrong("it needs a `query` in quotes")),
        };
        let level = block.get("enforcement_level").cloned().unwrap_or("advisory".into());
        let level = serde_json::from_value(level).map_err(|_| {
            wrong("`enforcement_level` is advisory, mandatory, soft-mandatory or hard-mandatory")
        })?;
        // A misspelt level would leave the policy advisory.
        let known = ["query", "enforcement_level", "description", "//"];
        let mut keys = block.as_object().into_iter().flatten().map(|(key, _)| key);
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            return Err(wrong(&format!("`{key}` is not query, enforcement_level or description")));
        }
        entries.push((name, level, query));
    }
    Ok(entries)
}

fn attributes(block: &Block) -> (String, Json) {
    let name = block.labels.first().map(|it| it.as_str().into()).unwrap_or_default();
    (name, block.body.attributes().map(|it| (it.key.as_str(), it.value.as_str())).collect())
}

fn each(json: &Json) -> &[Json] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}
