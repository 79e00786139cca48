//! The values of a module's variables: from its caller, from `.tfvars` files, or by default.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::{Expression, ObjectKey};

use super::eval::{Binding, Env, Scope};
use super::functions::mark_sensitive;
use super::module::Module;
use super::syntax::Body;
use super::value::Val;
use super::{Files, SourceError, json};

type Variables = BTreeMap<String, Binding>;

pub fn of_call(caller: &Env, call: &Body, module: &Module) -> Variables {
    let bind = |(name, declaration): (&String, &Body)| {
        let given = call.attributes.get(name);
        let binding = caller.watch(|| settle(caller, declaration, given.map(|it| caller.eval(it))));
        (name.clone(), binding)
    };
    module.variables().map(bind).collect()
}

/// Terraform loads some variables files by itself. Any other, in the root or a folder just below
/// it, may be given with `-var-file`, so only what holds with and without it is known.
pub fn of_root(files: &dyn Files, root: &Path, module: &Module) -> Result<Variables, SourceError> {
    let (mut loaded, mut optional) = (BTreeMap::new(), Vec::new());
    for (automatic, path) in variables_files(files, root) {
        match Body::read(files, &path, json::variables) {
            Ok(body) if automatic => loaded.extend(body.attributes),
            Ok(body) => optional.push(body.attributes),
            Err(error) if automatic => return Err(error),
            // Terraform could not use it either: it is a template, or it is encrypted.
            Err(_) => {}
        }
    }
    let scope = Scope::new(module, Variables::new());
    let env = Env::new(&scope);
    let bind = |(name, declaration): (&String, &Body)| {
        let settle =
            |given: Option<&Expression>| settle(&env, declaration, given.map(|it| env.eval(it)));
        let others = optional.iter().filter_map(|file| file.get(name)).map(Some);
        let has_value = loaded.contains_key(name) || declaration.attributes.contains_key("default");
        let values = has_value.then(|| loaded.get(name)).into_iter().chain(others).map(settle);
        let value = values.reduce(Val::either).unwrap_or_else(|| settle(None));
        (name.clone(), Binding { value, assumed: true })
    };
    Ok(module.variables().map(bind).collect())
}

/// Each file, with whether Terraform loads it by itself. Those come in Terraform's order.
fn variables_files(files: &dyn Files, root: &Path) -> Vec<(bool, PathBuf)> {
    let is_variables = |name: &String| name.trim_end_matches(".json").ends_with(".tfvars");
    let mut names = files.list(root).unwrap_or_default();
    names.sort_by_key(|name| (!name.starts_with("terraform.tfvars"), name.clone()));
    let mut found = Vec::new();
    for name in names.iter().filter(|name| !name.starts_with('.')) {
        let path = root.join(name);
        if is_variables(name) {
            found.push((
                name.starts_with("terraform.tfvars") || name.contains(".auto.tfvars"),
                path,
            ));
        } else {
            let inner = files.list(&path).unwrap_or_default().into_iter().filter(is_variables);
            found.extend(inner.map(|name| (false, path.join(name))));
        }
    }
    found
}

fn settle(env: &Env, declaration: &Body, given: Option<Val>) -> Val {
    let attribute = |name| declaration.attributes.get(name).map(|it| env.eval(it));
    let default = || attribute("default").unwrap_or(Val::Unknown);
    let nullable = attribute("nullable") != Some(Val::Bool(false));
    let value = match given.unwrap_or_else(default) {
        Val::Null if !nullable => default(),
        Val::Unknown | Val::Error if !nullable => Val::Present,
        Val::Error => Val::Unknown,
        value => value,
    };
    let value = match declaration.attributes.get("type") {
        Some(kind) => conform(env, value, kind),
        None => value,
    };
    if attribute("sensitive") == Some(Val::Bool(true)) { mark_sensitive(&value) } else { value }
}

/// Converts `value` to a type constraint, filling in an object's `optional` attributes.
fn conform(env: &Env, value: Val, kind: &Expression) -> Val {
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
    let each = |element| conform(env, element, inner);
    match (call.name.name.as_str(), value) {
        ("optional", Val::Null) => arguments.next().map_or(Val::Null, |it| each(env.eval(it))),
        ("optional", value) => each(value),
        (_, Val::Partial(known)) if !inner.is_object() => {
            conform(env, *known, kind).partial_if(true)
        }
        ("list", Val::List(all) | Val::Set(all)) => Val::List(all.into_iter().map(each).collect()),
        ("set", Val::List(all) | Val::Set(all)) => Val::set(all.into_iter().map(each).collect()),
        ("map", Val::Map(all)) => {
            Val::Map(all.into_iter().map(|(key, it)| (key, each(it))).collect())
        }
        ("object", Val::Map(mut given)) => {
            let attributes = inner.as_object().into_iter().flat_map(|object| object.iter());
            let attributes = attributes.filter_map(|(key, kind)| {
                let name = match key {
                    ObjectKey::Ident(name) => name.as_str(),
                    ObjectKey::Expression(name) => name.as_str()?,
                };
                let value = given.remove(name).unwrap_or(Val::Null);
                Some((name.into(), conform(env, value, kind.expr())))
            });
            Val::Map(attributes.collect())
        }
        (_, value) => value,
    }
}
