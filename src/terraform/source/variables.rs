//! Works out the values of a module's variables, from its caller, `.tfvars` files and defaults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::{Expression, ObjectKey};

use super::eval::{Binding, Env, Scope};
use super::functions::redact;
use super::module::Module;
use super::syntax::Body;
use super::value::Val;
use super::{Files, SourceError, json};

type Variables = BTreeMap<String, Binding>;

/// The variables of a child module, from the arguments of the `module` block that calls it.
pub fn of_call(caller: &Env, call: &Body, module: &Module) -> Variables {
    let bind = |(name, declaration): (&String, &Body)| {
        let given = call.attributes.get(name);
        let binding = caller.track_assumed(|| {
            resolve(caller, declaration, given.map(|expression| caller.eval(expression)))
        });
        (name.clone(), binding)
    };
    module.variables().map(bind).collect()
}

/// The variables of the root module.
///
/// Terraform loads `terraform.tfvars` and `*.auto.tfvars` automatically. Any other variables file,
/// in the root or a folder just below it, may or may not be passed with `-var-file`. So only what
/// is true both with and without that file is known.
pub fn of_root(files: &dyn Files, root: &Path, module: &Module) -> Result<Variables, SourceError> {
    let mut loaded = BTreeMap::new();
    let mut optional = Vec::new();
    for (automatic, path) in variables_files(files, root) {
        match Body::read(files, &path, json::variables) {
            Ok(body) if automatic => loaded.extend(body.attributes),
            Ok(body) => optional.push(body.attributes),
            Err(error) if automatic => return Err(error),
            // Terraform could not use this file either. It may be a template, or encrypted.
            Err(_) => {}
        }
    }
    let scope = Scope::new(module, Variables::new());
    let env = Env::new(&scope);
    let bind = |(name, declaration): (&String, &Body)| {
        let resolve = |given: Option<&Expression>| {
            resolve(&env, declaration, given.map(|expression| env.eval(expression)))
        };
        let others = optional.iter().filter_map(|file| file.get(name)).map(Some);
        let has_value = loaded.contains_key(name) || declaration.attributes.contains_key("default");
        let values = has_value.then(|| loaded.get(name)).into_iter().chain(others).map(resolve);
        let value = values.reduce(Val::either).unwrap_or_else(|| resolve(None));
        (name.clone(), Binding { value, assumed: true })
    };
    Ok(module.variables().map(bind).collect())
}

/// Lists the variables files, each with whether Terraform loads it automatically. The automatic
/// ones are in the order that Terraform loads them.
fn variables_files(files: &dyn Files, root: &Path) -> Vec<(bool, PathBuf)> {
    let is_variables = |name: &String| name.trim_end_matches(".json").ends_with(".tfvars");
    let mut names = files.list(root).unwrap_or_default();
    names.sort_by_key(|name| (!name.starts_with("terraform.tfvars"), name.clone()));
    let mut found = Vec::new();
    for name in names.iter().filter(|name| !name.starts_with('.')) {
        let path = root.join(name);
        if is_variables(name) {
            let automatic = name.starts_with("terraform.tfvars") || name.contains(".auto.tfvars");
            found.push((automatic, path));
        } else {
            let inner = files.list(&path).unwrap_or_default().into_iter().filter(is_variables);
            found.extend(inner.map(|name| (false, path.join(name))));
        }
    }
    found
}

/// A variable's final value, after applying the `default`, `nullable`, `type` and `sensitive` of
/// its declaration.
fn resolve(env: &Env, declaration: &Body, given: Option<Val>) -> Val {
    let attribute = |name| declaration.attributes.get(name).map(|expression| env.eval(expression));
    let default = || attribute("default").unwrap_or(Val::Unknown);
    let nullable = attribute("nullable") != Some(Val::Bool(false));
    let value = match given.unwrap_or_else(default) {
        Val::Null if !nullable => default(),
        Val::Unknown | Val::Error if !nullable => Val::Present,
        Val::Error => Val::Unknown,
        value => value,
    };
    let value = match declaration.attributes.get("type") {
        Some(kind) => convert(env, value, kind),
        None => value,
    };
    if attribute("sensitive") == Some(Val::Bool(true)) { redact(&value) } else { value }
}

/// Converts `value` to a type constraint, filling in an object's `optional` attributes.
fn convert(env: &Env, value: Val, kind: &Expression) -> Val {
    let Expression::FuncCall(call) = kind else {
        let converted = match kind.as_variable().map(|name| name.as_str()) {
            Some("string") => value.text().map(Val::Text),
            Some("number") => value.number().map(Val::Number),
            Some("bool") => value.bool().map(Val::Bool),
            _ => None,
        };
        return converted.unwrap_or(value);
    };
    let mut arguments = call.args.iter();
    let Some(inner) = arguments.next() else { return value };
    let convert_inner = |element| convert(env, element, inner);
    match (call.name.name.as_str(), value) {
        ("optional", Val::Null) => {
            arguments.next().map_or(Val::Null, |default| convert_inner(env.eval(default)))
        }
        ("optional", value) => convert_inner(value),
        (_, Val::Partial(known)) if !inner.is_object() => {
            convert(env, *known, kind).partial_if(true)
        }
        ("list", Val::List(elements) | Val::Set(elements)) => {
            Val::List(elements.into_iter().map(convert_inner).collect())
        }
        ("set", Val::List(elements) | Val::Set(elements)) => {
            Val::set(elements.into_iter().map(convert_inner).collect())
        }
        ("map", Val::Map(entries)) => Val::Map(
            entries.into_iter().map(|(key, element)| (key, convert_inner(element))).collect(),
        ),
        ("object", Val::Map(mut given)) => {
            let attributes = inner.as_object().into_iter().flat_map(|object| object.iter());
            let attributes = attributes.filter_map(|(key, kind)| {
                let name = match key {
                    ObjectKey::Ident(name) => name.as_str(),
                    ObjectKey::Expression(name) => name.as_str()?,
                };
                let value = given.remove(name).unwrap_or(Val::Null);
                Some((name.into(), convert(env, value, kind.expr())))
            });
            Val::Map(attributes.collect())
        }
        (_, value) => value,
    }
}
