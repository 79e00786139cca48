//! Reads a root module and the modules that it calls, and summarizes them as [`SourceFacts`].

mod arguments;
mod eval;
mod functions;
mod json;
mod locate;
mod module;
mod syntax;
mod value;
mod variables;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::eval::{Env, Scope};
pub use self::locate::{ResourceBlock, Written, locate};
use self::module::Module;
pub use self::syntax::parse_expression;
use self::syntax::{Block, Body};
use super::address::Address;
use super::facts::SourceFacts;
use crate::util::text;

/// Modules past these limits are recorded as opaque. The limits also stop modules that call each
/// other in a cycle.
const MAX_MODULE_INSTANCES: usize = 10_000;
const MAX_MODULE_DEPTH: usize = 24;

/// Access to the files of Terraform code, on disk or in memory.
pub trait Files {
    /// The names of the files and folders in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    fn read(&self, file: &Path) -> io::Result<Vec<u8>>;
}

/// A file or folder of code that could not be read or parsed.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct SourceError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

impl SourceError {
    fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }
}

/// Decides whether to record an argument's value, given the resource type and the argument's path.
pub type KeepValue = fn(&str, &str) -> bool;

/// Reads the root module in `root`. Returns its source facts, and a warning for each module or
/// resource that had to be left out.
pub fn read(
    files: &dyn Files,
    root: &Path,
    keep: KeepValue,
) -> Result<(SourceFacts, Vec<String>), SourceError> {
    let mut walker = ModuleWalker {
        files,
        keep,
        installed: installed_modules(files, root)?,
        modules: BTreeMap::new(),
        instances: 0,
        facts: SourceFacts::default(),
        warnings: Vec::new(),
    };
    let module = walker.load(root)?;
    let variables = variables::of_root(files, root, &module)?;
    walker.walk_module(&Scope::new(&module, variables), &Address::default(), &[])?;
    Ok((walker.facts, walker.warnings))
}

/// Walks the tree of module calls and collects the source facts.
struct ModuleWalker<'a> {
    files: &'a dyn Files,
    keep: KeepValue,
    /// Where `terraform init` put each module, keyed by the names of its calls, such as `web.vpc`.
    installed: BTreeMap<String, PathBuf>,
    /// The modules that have been parsed, by folder.
    modules: BTreeMap<PathBuf, Rc<Module>>,
    /// How many module instances have been walked.
    instances: usize,
    facts: SourceFacts,
    warnings: Vec<String>,
}

impl ModuleWalker<'_> {
    fn load(&mut self, folder: &Path) -> Result<Rc<Module>, SourceError> {
        if let Some(module) = self.modules.get(folder) {
            return Ok(module.clone());
        }
        let module = Rc::new(Module::read(self.files, folder)?);
        self.modules.insert(folder.into(), module.clone());
        Ok(module)
    }

    /// Records the facts of the module instance at `address`. `names` are the names of the module
    /// calls that lead to it.
    fn walk_module(
        &mut self,
        scope: &Scope,
        address: &Address,
        names: &[&str],
    ) -> Result<(), SourceError> {
        let env = Env::new(scope);
        let qualify =
            |name: &str| format!("{}.{name}", address.block()).trim_start_matches('.').into();
        for block in &scope.module.blocks {
            match (block.kind.as_str(), &block.labels[..]) {
                // Terraform before 0.12 accepted a name such as `1st`, which is not valid in an
                // address.
                (kind @ ("resource" | "module"), labels)
                    if !labels.iter().all(|label| is_name(label)) =>
                {
                    let prefix = if kind == "module" { "module." } else { "" };
                    let invalid = qualify(&format!("{prefix}{}", labels.join(".")));
                    self.leave_out(invalid, "is left out: its name is not valid");
                }
                ("resource", [kind, name]) if kind.starts_with("aws_") => {
                    for (key, env) in env.instances(&block.body) {
                        let code =
                            arguments::code(&env, &block.body, |path| (self.keep)(kind, path));
                        self.facts.add(address.child(kind, name, key), code);
                    }
                }
                ("provider", [name]) if name == "aws" => {
                    let alias = block.body.string("alias").map(|alias| format!(".{alias}"));
                    let key = qualify(&format!("aws{}", alias.unwrap_or_default()));
                    self.facts.providers.insert(key, arguments::provider(&env, &block.body));
                }
                ("module", [name]) => {
                    if let Some(cause) =
                        self.walk_call(&env, block, address, &[names, &[name]].concat())?
                    {
                        self.leave_out(qualify(&format!("module.{name}")), cause);
                    }
                }
                ("moved", []) => {
                    let from = block.body.attributes.get("from").and_then(Address::from_expression);
                    self.facts.opaque.extend(from.map(|from| qualify(&from.block())));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Records an address as opaque, and warns about it once.
    fn leave_out(&mut self, address: String, cause: &str) {
        if self.facts.opaque.insert(address.clone()) {
            self.warnings.push(format!("{address} {cause}"));
        }
    }

    /// Walks each instance of a module call. Returns the reason if the module has to be left out.
    fn walk_call(
        &mut self,
        env: &Env,
        block: &Block,
        parent: &Address,
        names: &[&str],
    ) -> Result<Option<&'static str>, SourceError> {
        let Some(folder) = folder_of(&self.installed, &env.scope.module.folder, &block.body, names)
        else {
            return Ok(Some("is not installed; run `terraform init` so that its code can be read"));
        };
        let module = self.load(&folder)?;
        for (key, env) in env.instances(&block.body) {
            self.instances += 1;
            if self.instances > MAX_MODULE_INSTANCES || names.len() > MAX_MODULE_DEPTH {
                return Ok(Some(
                    "is left out: there are too many modules, or they call each other",
                ));
            }
            let scope = Scope::new(&module, variables::of_call(&env, &block.body, &module));
            self.walk_module(&scope, &parent.child("module", &block.labels[0], key), names)?;
        }
        Ok(None)
    }
}

fn is_name(label: &str) -> bool {
    hcl_edit::Ident::try_new(label).is_ok()
}

/// The folder of the module that a call refers to. Returns `None` for a remote module that is not
/// installed.
fn folder_of(
    installed: &BTreeMap<String, PathBuf>,
    caller: &Path,
    call: &Body,
    names: &[&str],
) -> Option<PathBuf> {
    match call.string("source").map(|source| source.replace('\\', "/")) {
        Some(source) if source.starts_with("./") || source.starts_with("../") => {
            Some(caller.join(source).components().collect())
        }
        _ => installed.get(&names.join(".")).cloned(),
    }
}

/// Reads the manifest in which `terraform init` lists the folder of each module.
fn installed_modules(
    files: &dyn Files,
    root: &Path,
) -> Result<BTreeMap<String, PathBuf>, SourceError> {
    let path = root.join(".terraform/modules/modules.json");
    let manifest: serde_json::Value = match files.read(&path) {
        Ok(bytes) => serde_json::from_slice(&text::to_utf8(bytes))
            .map_err(|error| SourceError::new(&path, text::describe_json_error(&error)))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        Err(error) => return Err(SourceError::new(&path, error)),
    };
    let modules = manifest["Modules"].as_array().into_iter().flatten();
    let entry = |module: &serde_json::Value| {
        Some((module["Key"].as_str()?.into(), root.join(module["Dir"].as_str()?)))
    };
    Ok(modules.filter_map(entry).collect())
}

/// Code in memory, as each file's path and text.
impl Files for &[(&str, &str)] {
    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let folder = folder.strip_prefix(".").unwrap_or(folder);
        let paths = self.iter().filter_map(|(path, _)| Path::new(path).strip_prefix(folder).ok());
        let mut names: Vec<String> =
            paths.filter_map(|path| Some(path.iter().next()?.to_str()?.into())).collect();
        names.dedup();
        Ok(names)
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        let file = file.strip_prefix(".").unwrap_or(file);
        let found = self.iter().find(|(path, _)| Path::new(path) == file);
        found.map(|(_, text)| text.as_bytes().into()).ok_or(io::ErrorKind::NotFound.into())
    }
}

#[cfg(test)]
mod tests;
