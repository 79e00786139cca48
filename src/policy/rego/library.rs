//! The modules and data of a folder. A query gets only those that it can reach, so that one broken
//! file fails the policies that need it and no others.

use std::collections::BTreeSet;
use std::time::Duration;

use regorus::Value;
use regorus::unstable::{Expr, Rule};
use serde_json::{Value as Json, json};

use super::module::Module;
use super::syntax::{Node, head, is_function, nodes, path};
use super::{Program, QUERY, builtins, metadata, repairs};
use crate::policy::{Fault, Files};
use crate::util::text::describe_json_error;

type Path = Vec<String>;

#[derive(Default)]
pub struct Library {
    modules: Vec<Module>,
    parts: Vec<Part>,
}

/// What lies at one path under `data`.
struct Part {
    path: Path,
    content: Content,
}

enum Content {
    Rule { module: usize, uses: Uses },
    Data { file: String, value: Value },
    Broken(Fault),
}

#[derive(Default)]
struct Uses {
    /// From `data` or `input`.
    paths: BTreeSet<Path>,
    /// Calls of anything but a built-in, each with the fault that it is if no module defines it.
    calls: Vec<(Path, Fault)>,
}

impl Library {
    pub fn new(files: &Files) -> Self {
        let (mut library, mut parsed) = (Self::default(), Vec::new());
        for (file, text) in files {
            match file.rsplit('.').next() {
                Some("rego") if !file.ends_with("_test.rego") => match Module::parse(file, text) {
                    Ok(module) => parsed.push(module),
                    Err(fault) => library.add(package_in(text), Content::Broken(fault)),
                },
                Some("json" | "yaml" | "yml") => library.add_data(file, text),
                _ => {}
            }
        }
        let annotations: Vec<_> = parsed.iter().flat_map(metadata::annotations).collect();
        for module in parsed {
            let package = module.package();
            let edited = metadata::answers(&module, &annotations).and_then(|it| module.edit(it));
            match edited.and_then(repaired) {
                Ok(module) => library.add_module(module),
                Err(fault) => library.add(package, Content::Broken(fault)),
            }
        }
        library
    }

    /// The files that could not be read.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.parts.iter().filter_map(Part::fault)
    }

    /// The package and name of each rule that is not a function.
    pub fn rules(&self) -> BTreeSet<(Path, String)> {
        let named = |module: &Module| {
            let rules = module.rules().filter(|it| !is_function(it));
            let names = rules.filter_map(|it| path(head(it)).into_iter().next());
            names.map(|name| (module.package(), name)).collect::<Vec<_>>()
        };
        self.modules.iter().flat_map(named).collect()
    }

    pub fn compile(&self, query: &str, limit: Duration) -> Result<Program, Fault> {
        let query = Module::parse("the query", &format!("{QUERY}{query}"))
            .map_err(|it| Fault::new(format!("the query is not Rego: {}", it.cause)))?;
        let asked: Vec<_> = query.rules().map(|rule| Uses::of(&query, rule)).collect();
        let reached = self.reach(&asked, false);
        let used = || asked.iter().chain(reached.iter().filter_map(|it| it.uses()));

        // Regorus would notice a missing function only on the day that its branch is taken.
        let is_missing = |call: &&(Path, Fault)| !self.parts.iter().any(|it| it.meets(&call.0));
        let missing = || used().flat_map(|it| &it.calls).find(is_missing).map(|call| &call.1);
        if let Some(fault) = reached.iter().find_map(|it| it.fault()).or_else(missing) {
            return Err(fault.clone());
        }

        // A module is analysed whole, so all that its other rules name must be there too.
        let modules: BTreeSet<_> =
            self.reach(&asked, true).iter().filter_map(|it| it.module()).collect();
        let modules = modules.into_iter().map(|it| &self.modules[it]).chain([&query]);
        let data = reached.iter().filter_map(|part| match &part.content {
            Content::Data { file, value } => Some((file.as_str(), value.clone())),
            _ => None,
        });
        let paths = used().flat_map(|it| &it.paths);
        let reads = paths.filter_map(|it| it.strip_prefix(&["input".to_owned()])).map(Vec::from);
        Program::new(modules, data, limit, reads.collect())
    }

    fn reach<'a>(&'a self, from: &'a [Uses], whole_modules: bool) -> Vec<&'a Part> {
        let (mut left, mut reached): (Vec<_>, Vec<&Part>) = (self.parts.iter().collect(), vec![]);
        let mut wanted: Vec<_> = from.iter().flat_map(|it| &it.paths).collect();
        while let Some(path) = wanted.pop() {
            let mut found: Vec<_> = left.extract_if(.., |it| it.meets(path)).collect();
            if whole_modules {
                let modules: BTreeSet<_> = found.iter().filter_map(|it| it.module()).collect();
                found.extend(
                    left.extract_if(.., |it| it.module().is_some_and(|it| modules.contains(&it))),
                );
            }
            wanted.extend(found.iter().filter_map(|it| it.uses()).flat_map(|it| &it.paths));
            reached.append(&mut found);
        }
        reached
    }

    fn add(&mut self, path: Path, content: Content) {
        self.parts.push(Part { path: [vec!["data".into()], path].concat(), content });
    }

    fn add_module(&mut self, module: Module) {
        for rule in module.rules() {
            let (uses, position) = (Uses::of(&module, rule), self.modules.len());
            self.add(module.path_of(rule), Content::Rule { module: position, uses });
        }
        self.modules.push(module);
    }

    /// As in OPA, the file's folder says where the data goes, and its name does not.
    fn add_data(&mut self, file: &str, text: &str) {
        let mut folder: Path = file.split('/').map(Into::into).collect();
        folder.pop();
        let parsed = match file.ends_with(".json") {
            true => serde_json::from_str(text)
                .map_err(|it| Fault::at(format!("{file}:{}", it.line()), describe_json_error(&it))),
            false => yaml(text).ok_or_else(|| Fault::at(file, "this is not one YAML document")),
        };
        let entries = match parsed {
            Err(fault) => return self.add(folder, Content::Broken(fault)),
            Ok(Json::Object(all)) => all
                .into_iter()
                .map(|(key, it)| ([folder.clone(), vec![key]].concat(), it))
                .collect(),
            Ok(_) if folder.is_empty() => Vec::new(),
            Ok(other) => vec![(folder, other)],
        };
        for (path, value) in entries {
            let value = path.iter().rfold(value, |value, key| json!({key: value})).into();
            self.add(path, Content::Data { file: file.into(), value });
        }
    }
}

impl Part {
    /// Whether `path` leads to this part, or into it.
    fn meets(&self, path: &[String]) -> bool {
        self.path.iter().zip(path).all(|(ours, theirs)| ours == theirs)
    }

    fn module(&self) -> Option<usize> {
        if let Content::Rule { module, .. } = self.content { Some(module) } else { None }
    }

    fn uses(&self) -> Option<&Uses> {
        if let Content::Rule { uses, .. } = &self.content { Some(uses) } else { None }
    }

    fn fault(&self) -> Option<&Fault> {
        if let Content::Broken(fault) = &self.content { Some(fault) } else { None }
    }
}

impl Uses {
    fn of(module: &Module, rule: &Rule) -> Self {
        let mut uses = Self::default();
        for node in nodes(rule) {
            let name = match node {
                Node::Expr(Expr::Call { fcn, span, .. }) => {
                    let name = path(fcn);
                    if let Some(cause) = builtins::lack(&name.join(".")) {
                        let place = format!("{}:{}", module.file, span.line);
                        uses.calls.push((module.resolve(&name), Fault::at(place, cause)));
                    }
                    name
                }
                Node::Expr(expr) => path(expr),
                Node::Query(_) => continue,
            };
            uses.paths.extend(Some(module.resolve(&name)).filter(|it| !it.is_empty()));
        }
        uses
    }
}

fn repaired(module: Module) -> Result<Module, Fault> {
    let edits = module.rules().flat_map(repairs::of).collect();
    module.edit(edits)
}

/// The package of a file that does not parse. With none, any policy may have needed the file.
fn package_in(text: &str) -> Path {
    let name = text.lines().find_map(|it| it.trim().strip_prefix("package ")).unwrap_or_default();
    let name = name.trim().split([' ', '#', '[']).next().unwrap_or_default();
    name.split('.').filter(|it| !it.is_empty()).map(Into::into).collect()
}

pub fn yaml(text: &str) -> Option<Json> {
    serde_json::to_value(Value::from_yaml_str(text).ok()?).ok()
}
