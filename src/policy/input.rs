//! A state as the plan that would create all of it, and the run that HCP Terraform would describe.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use regorus::Value;
use serde_json::{Value as Json, json};

use crate::model::StateLocation;
use crate::terraform::address::{Address, Key};
use crate::terraform::state::{Resource, State};
use crate::util::text::digest;

/// By address.
pub type Instances = BTreeMap<String, Instance>;

#[derive(Clone, PartialEq)]
pub struct Instance {
    pub address: Address,
    pub provider: Arc<str>,
    pub schema_version: u64,
    pub values: Json,
    /// The shape of the values, with `true` at each that is sensitive.
    pub sensitive: Json,
}

/// What the command line says of the run.
pub struct Run {
    pub workspace: Option<String>,
    pub tags: Vec<String>,
    pub time: Timestamp,
}

pub fn instances(state: &State) -> Instances {
    let instance = |resource: &Resource| Instance {
        address: resource.address.clone(),
        provider: resource.source.clone(),
        schema_version: resource.schema_version,
        values: resource.typed(),
        sensitive: resource.marks(),
    };
    state.resources.iter().map(|it| (it.address.to_string(), instance(it))).collect()
}

impl Instance {
    pub fn kind(&self) -> &str {
        self.address.kind().unwrap_or_default()
    }

    /// Its entries in `resource_changes` and in `planned_values`, which share the values.
    fn entries(self, address: &str) -> (Value, Value) {
        let (module, name, key) = self.address.parts();
        let mut head = vec![
            ("address", address.into()),
            ("mode", "managed".into()),
            ("type", self.kind().into()),
            ("name", name.into()),
            ("provider_name", (*self.provider).into()),
        ];
        match key {
            Some(Key::Index(index)) => head.push(("index", (*index).into())),
            Some(Key::Name(key)) => head.push(("index", key.as_str().into())),
            _ => {}
        }
        let (values, sensitive) = (Value::from(self.values), Value::from(self.sensitive));
        let mut change = head.clone();
        change.push(("change", creation(values.clone(), Value::new_object(), sensitive.clone())));
        if module != Address::default() {
            change.push(("module_address", module.to_string().into()));
        }
        let version = self.schema_version.into();
        head.extend([
            ("schema_version", version),
            ("values", values),
            ("sensitive_values", sensitive),
        ]);
        (object(change), object(head))
    }
}

/// A module of `planned_values`.
#[derive(Default)]
struct Module {
    resources: Vec<Value>,
    children: BTreeMap<String, Module>,
}

impl Module {
    fn at(&mut self, path: &Address) -> &mut Self {
        if *path == Address::default() {
            return self;
        }
        self.at(&path.parts().0).children.entry(path.to_string()).or_default()
    }

    fn value(self, address: Option<String>) -> Value {
        let children = self.children.into_iter().map(|(address, it)| it.value(Some(address)));
        let lists = [("resources", self.resources), ("child_modules", children.collect())];
        let lists = lists.into_iter().filter(|it| !it.1.is_empty()).map(|it| (it.0, it.1.into()));
        object(lists.chain(address.map(|it| ("address", it.into()))))
    }
}

/// The `resource_changes` that create these instances, and the root module of `planned_values`.
pub fn creations(instances: Instances) -> (Vec<Value>, Value) {
    let (mut changes, mut root) = (Vec::new(), Module::default());
    for (address, instance) in instances {
        let module = root.at(&instance.address.parts().0);
        let (change, planned) = instance.entries(&address);
        module.resources.push(planned);
        changes.push(change);
    }
    (changes, root.value(None))
}

pub fn plan(state: &State, instances: Instances, run: &Run) -> Value {
    let (mut outputs, mut output_changes) = (Vec::new(), Vec::new());
    let given = state.outputs();
    for (name, output) in given.as_object().into_iter().flatten() {
        let (value, sensitive) =
            (Value::from(output["value"].clone()), output["sensitive"] == true);
        let change = creation(value.clone(), false.into(), sensitive.into());
        output_changes.push((name.as_str(), change));
        let kind = ("type", output["type"].clone().into());
        outputs.push((
            name.as_str(),
            object([("value", value), kind, ("sensitive", sensitive.into())]),
        ));
    }
    let (changes, root) = creations(instances);
    object([
        ("format_version", "1.2".into()),
        ("terraform_version", state.terraform_version.as_deref().unwrap_or_default().into()),
        ("planned_values", object([("root_module", root), ("outputs", object(outputs))])),
        ("resource_changes", changes.into()),
        ("output_changes", object(output_changes)),
        ("configuration", object([("root_module", Value::new_object())])),
        ("timestamp", run.time.strftime("%FT%TZ").to_string().into()),
        ("applyable", true.into()),
        ("complete", true.into()),
        ("errored", false.into()),
    ])
}

fn creation(after: Value, unknown: Value, sensitive: Value) -> Value {
    object([
        ("actions", vec![Value::from("create")].into()),
        ("before", Value::Null),
        ("after", after),
        ("after_unknown", unknown),
        ("before_sensitive", false.into()),
        ("after_sensitive", sensitive),
    ])
}

pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    entries.into_iter().map(|(key, it)| (key.into(), it)).collect::<BTreeMap<Value, _>>().into()
}

impl Run {
    pub(super) fn workspace(&self, location: &str) -> String {
        self.workspace.clone().unwrap_or_else(|| workspace(location).into())
    }

    pub(super) fn value(&self, location: &str) -> Value {
        let (id, time) = (digest([location]), self.time.strftime("%FT%TZ").to_string());
        Value::from(json!({
            "id": format!("run-{id}"), "created_at": time, "created_by": "driftwire",
            "message": "driftwire policy eval", "commit_sha": "",
            "is_destroy": false, "refresh": true, "refresh_only": false, "speculative": true,
            "replace_addrs": [], "target_addrs": [], "variables": {},
            "organization": {"name": ""},
            "project": {"id": "", "name": "Default Project"},
            "workspace": {
                "id": format!("ws-{id}"), "name": self.workspace(location), "tags": self.tags,
                "created_at": time, "description": "", "auto_apply": false,
                "execution_mode": "local", "working_directory": "", "vcs_repo": {},
            },
        }))
    }
}

/// Terraform's own workspace where the path has one, or else the file's name or its folder's.
fn workspace(location: &str) -> &str {
    let steps: Vec<_> = StateLocation::parse(location).path().split(['/', '\\']).collect();
    let mut marked = steps.iter().skip_while(|it| !["env:", "terraform.tfstate.d"].contains(it));
    let Some((file, folders)) = steps.split_last() else { return location };
    let stem = file.trim_end_matches(".json").trim_end_matches(".tfstate");
    let telling = |it: &&str| {
        !["", ".", "..", "terraform", "default", "state", "plan", "tfplan"].contains(it)
    };
    let named = [stem].into_iter().chain(folders.iter().rev().copied()).find(telling);
    marked.nth(1).copied().or(named).unwrap_or("default")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_workspace_is_named_after_its_path() {
        for (location, name) in [
            ("s3://acme/env:/prod/network/terraform.tfstate", "prod"),
            ("app/terraform.tfstate.d/staging/terraform.tfstate", "staging"),
            ("live/network/terraform.tfstate", "network"),
            ("states/app.tfstate", "app"),
            ("s3://acme/terraform.tfstate", "default"),
            ("./plan.json", "default"),
        ] {
            assert_eq!(super::workspace(location), name);
        }
    }
}
