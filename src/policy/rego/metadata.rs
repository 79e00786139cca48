//! `rego.metadata.rule()` and `.chain()`. Their answers depend only on where they are written, so
//! they are filled in before anything runs, as OPA's compiler does.

use regorus::unstable::{Expr, Rule};
use serde_json::{Value as Json, json};

use super::library::yaml;
use super::module::Module;
use super::syntax::{Edit, Node, nodes, path, range};
use crate::policy::Fault;

/// A `# METADATA` comment.
pub struct Annotation {
    file: String,
    /// The line and the path of the package or rule below it.
    line: u32,
    path: Vec<String>,
    fields: Result<Json, Fault>,
}

pub fn annotations(module: &Module) -> Vec<Annotation> {
    let lines: Vec<_> = module.text.lines().collect();
    let package = (module.tree.package.span.line, module.package(), "package");
    let rules = module.rules().map(|it| (it.span().line, module.path_of(it), "rule"));
    let subjects: Vec<_> = [package].into_iter().chain(rules).collect();
    let annotation = |start: usize| {
        let (line, path, scope) = subjects.iter().find(|it| it.0 as usize > start)?;
        let block = lines[start + 1..].iter().map_while(|it| it.strip_prefix('#'));
        let fields = yaml(&block.collect::<Vec<_>>().join("\n")).filter(Json::is_object);
        let place = format!("{}:{}", module.file, start + 1);
        let fields = fields.ok_or_else(|| Fault::at(place, "this METADATA is not a YAML map"));
        let fields = fields.map(|it| normal(it, scope));
        Some(Annotation { file: module.file.clone(), line: *line, path: path.clone(), fields })
    };
    let opens = |at: &usize| lines[*at].strip_prefix('#').is_some_and(|it| it.trim() == "METADATA");
    (0..lines.len()).filter(opens).filter_map(annotation).collect()
}

pub fn answers(module: &Module, all: &[Annotation]) -> Result<Vec<Edit>, Fault> {
    let mut edits = Vec::new();
    for (rule, node) in module.rules().flat_map(|it| nodes(it).into_iter().map(move |n| (it, n))) {
        let Node::Expr(Expr::Call { span, fcn, params, .. }) = node else { continue };
        let answer = match path(fcn).join(".").as_str() {
            _ if !params.is_empty() => continue,
            "rego.metadata.chain" => chain(module, rule, all)?.into(),
            "rego.metadata.rule" => {
                let own = chain(module, rule, all)?.into_iter().next().unwrap_or_default();
                own.get("annotations").cloned().unwrap_or(json!({}))
            }
            _ => continue,
        };
        edits.push((range(span), format!("json.unmarshal({})", json!(answer.to_string()))));
    }
    Ok(edits)
}

/// What applies to a rule, the nearest first. The rule itself is there even with no annotation.
fn chain(module: &Module, rule: &Rule, all: &[Annotation]) -> Result<Vec<Json>, Fault> {
    let (package, path) = (module.package(), module.path_of(rule));
    let mut links = Vec::new();
    for annotation in all.iter().filter(|it| path.starts_with(&it.path)) {
        let fields = annotation.fields.clone()?;
        let is_own = annotation.file == module.file && annotation.line == rule.span().line;
        let distance = match fields["scope"].as_str() {
            Some("rule") if is_own => 0,
            Some("document") if annotation.path == path => 1,
            Some("package") if annotation.path == package => 2,
            Some("subpackages") => 2 + path.len() - annotation.path.len(),
            _ => continue,
        };
        links.push((distance, json!({"annotations": fields, "path": annotation.path})));
    }
    if links.iter().all(|(distance, _)| *distance > 0) {
        links.push((0, json!({"path": path})));
    }
    links.sort_by_key(|(distance, _)| *distance);
    Ok(links.into_iter().map(|(_, link)| link).collect())
}

/// OPA keeps the fields that it knows, and spells out their short forms.
fn normal(mut given: Json, scope: &str) -> Json {
    let is_entrypoint = given["entrypoint"] == true;
    let mut fields =
        json!({"scope": if is_entrypoint && scope == "rule" { "document" } else { scope }});
    if is_entrypoint {
        fields["entrypoint"] = true.into();
    }
    let known = ["scope", "title", "description", "organizations", "custom", "schemas"];
    for name in known.into_iter().chain(["authors", "related_resources"]) {
        if let Some(value) = given.get_mut(name).filter(|it| !it.is_null()) {
            fields[name] = value.take();
        }
    }
    let mut spell_out = |name, long: fn(&str) -> Json| {
        for entry in fields.get_mut(name).and_then(Json::as_array_mut).into_iter().flatten() {
            *entry = entry.as_str().map_or(entry.clone(), long);
        }
    };
    spell_out("related_resources", |url| json!({"ref": url}));
    spell_out("authors", |author| {
        match author.strip_suffix('>').and_then(|it| it.split_once('<')) {
            Some(("", email)) => json!({"email": email}),
            Some((name, email)) => json!({"name": name.trim(), "email": email}),
            None => json!({"name": author}),
        }
    });
    fields
}
