//! Implements `rego.metadata.rule()` and `rego.metadata.chain()`. A call's result depends only on
//! where it is written, so the call is replaced by its result before anything runs, as in OPA.

use regorus::unstable::{Expr, Rule};
use serde_json::{Value as Json, json};

use super::library::parse_yaml;
use super::module::Module;
use super::syntax::{Edit, Node, nodes, range, static_path};
use crate::policy::PolicyError;

/// A `# METADATA` comment.
pub struct Annotation {
    file: String,
    /// The line of the package or rule that the comment annotates.
    line: u32,
    /// The path of that package or rule.
    path: Vec<String>,
    fields: Result<Json, PolicyError>,
}

pub fn annotations(module: &Module) -> Vec<Annotation> {
    let lines: Vec<_> = module.text.lines().collect();
    let package = (module.tree.package.span.line, module.package(), "package");
    let rules = module.rules().map(|rule| (rule.span().line, module.path_of(rule), "rule"));
    let targets: Vec<_> = [package].into_iter().chain(rules).collect();
    let annotation = |start: usize| {
        let (line, path, scope) = targets.iter().find(|(line, _, _)| *line as usize > start)?;
        let block = lines[start + 1..].iter().map_while(|line| line.strip_prefix('#'));
        let fields = parse_yaml(&block.collect::<Vec<_>>().join("\n")).filter(Json::is_object);
        let location = format!("{}:{}", module.file, start + 1);
        let fields =
            fields.ok_or_else(|| PolicyError::at(location, "this METADATA is not a YAML map"));
        let fields = fields.map(|fields| normalize(fields, scope));
        Some(Annotation { file: module.file.clone(), line: *line, path: path.clone(), fields })
    };
    let starts_block = |index: &usize| {
        lines[*index].strip_prefix('#').is_some_and(|comment| comment.trim() == "METADATA")
    };
    (0..lines.len()).filter(starts_block).filter_map(annotation).collect()
}

/// The edits that replace each `rego.metadata` call in `module` with its result.
pub fn inline_calls(module: &Module, annotations: &[Annotation]) -> Result<Vec<Edit>, PolicyError> {
    let mut edits = Vec::new();
    for (rule, node) in
        module.rules().flat_map(|rule| nodes(rule).into_iter().map(move |node| (rule, node)))
    {
        let Node::Expr(Expr::Call { span, fcn, params, .. }) = node else { continue };
        let result = match static_path(fcn).join(".").as_str() {
            _ if !params.is_empty() => continue,
            "rego.metadata.chain" => chain(module, rule, annotations)?.into(),
            "rego.metadata.rule" => {
                let own = chain(module, rule, annotations)?.into_iter().next().unwrap_or_default();
                own.get("annotations").cloned().unwrap_or(json!({}))
            }
            _ => continue,
        };
        edits.push((range(span), format!("json.unmarshal({})", json!(result.to_string()))));
    }
    Ok(edits)
}

/// The annotations that apply to a rule, the nearest first. The rule itself is always listed, even
/// if it has no annotation.
fn chain(
    module: &Module,
    rule: &Rule,
    annotations: &[Annotation],
) -> Result<Vec<Json>, PolicyError> {
    let package = module.package();
    let path = module.path_of(rule);
    let mut links = Vec::new();
    for annotation in annotations.iter().filter(|annotation| path.starts_with(&annotation.path)) {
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

/// Does as OPA does: keeps only the known fields, and expands short forms such as an author written
/// as `Name <email>`.
fn normalize(mut given: Json, scope: &str) -> Json {
    let is_entrypoint = given["entrypoint"] == true;
    let mut fields =
        json!({"scope": if is_entrypoint && scope == "rule" { "document" } else { scope }});
    if is_entrypoint {
        fields["entrypoint"] = true.into();
    }
    let known = ["scope", "title", "description", "organizations", "custom", "schemas"];
    for name in known.into_iter().chain(["authors", "related_resources"]) {
        if let Some(value) = given.get_mut(name).filter(|value| !value.is_null()) {
            fields[name] = value.take();
        }
    }
    let mut expand = |name, long_form: fn(&str) -> Json| {
        for entry in fields.get_mut(name).and_then(Json::as_array_mut).into_iter().flatten() {
            *entry = entry.as_str().map_or(entry.clone(), long_form);
        }
    };
    expand("related_resources", |url| json!({"ref": url}));
    expand("authors", |author| {
        match author.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
            Some(("", email)) => json!({"email": email}),
            Some((name, email)) => json!({"name": name.trim(), "email": email}),
            None => json!({"name": author}),
        }
    });
    fields
}
