//! Hashes the values that a state marks as sensitive, including the normalized forms in which
//! declarations keep them.

use serde_json::Value as Json;

use super::is_catalogued;
use crate::catalog::node::Node;
use crate::catalog::read;
use crate::model::{Declaration, DeclaredAs, SecretHashes, TAGS};
use crate::terraform::state::Resource;

/// Replaces the resource's sensitive values in its declarations with hashes, salted by `lineage`.
pub fn hash_secrets(resource: &Resource, lineage: &str, declarations: &mut [Declaration]) {
    let mut secrets = Vec::new();
    let mut derived = Vec::new();
    // If the resource is one member of a set, any of its attributes may be in the member's value.
    let is_member = declarations
        .iter()
        .flat_map(|declaration| &declaration.sets)
        .any(|set| set.declared_as == DeclaredAs::Dedicated);
    for (name, secret) in resource.secrets() {
        let is_compared = is_catalogued(&resource.kind, name);
        if !is_compared && !is_member {
            continue;
        }
        let mut texts = Vec::new();
        collect_strings(&secret, &mut texts);
        // A block or document is stored in normalized form, with the secret somewhere inside it.
        let spellings: Vec<_> = texts.iter().flat_map(|text| spellings(text)).collect();
        let is_wholly_secret = is_compared && resource.get(name) == secret;
        let stored = declarations.iter().flat_map(|declaration| values(declaration, name));
        let reveals_secret = |value: &&str| {
            is_wholly_secret
                || spellings.iter().any(|spelling| value.to_lowercase().contains(spelling))
        };
        derived
            .extend(stored.filter(|_| !texts.is_empty()).filter(reveals_secret).map(String::from));
        secrets.append(&mut texts);
    }
    let mut secret_hashes = SecretHashes::new(lineage);
    secrets.iter().chain(&derived).for_each(|secret| secret_hashes.add_secret(secret));
    for declaration in declarations.iter_mut().filter(|_| !secret_hashes.is_empty()) {
        declaration.hash_secrets(&secret_hashes);
        declaration.secret_hashes = Some(secret_hashes.clone());
    }
}

/// Collects every non-empty string in the JSON.
fn collect_strings(json: &Json, found: &mut Vec<String>) {
    match json {
        Json::String(text) if !text.is_empty() => found.push(text.clone()),
        Json::Array(elements) => {
            elements.iter().for_each(|element| collect_strings(element, found))
        }
        Json::Object(entries) => entries.values().for_each(|value| collect_strings(value, found)),
        _ => {}
    }
}

/// The forms, in lower case, that a secret may take once a reader has normalized it.
fn spellings(secret: &str) -> Vec<String> {
    let json = Json::from(secret);
    let documents = [read::policy, read::json].map(|read| read(&[Node::new(&json)]));
    let all = documents.into_iter().flatten().chain([secret.trim_end_matches('.').into()]);
    all.filter(|spelling| !spelling.is_empty()).map(|spelling| spelling.to_lowercase()).collect()
}

/// The values in a declaration that may come from this attribute. Tags and rules are left out,
/// because their secrets are stored unchanged and so are hashed directly.
fn values<'a>(declaration: &'a Declaration, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    let is_from = move |argument: &str| argument.split('.').next() == Some(attribute);
    let settings = declaration.settings.iter().filter(move |setting| is_from(setting.argument));
    let sets = declaration.sets.iter().filter(|set| set.name != TAGS);
    let sets = sets.filter(move |set| is_from(set.argument) || set.declared_as.has_own_resource());
    let members =
        sets.flat_map(|set| &set.members).filter(|declared| declared.member.item.rule().is_none());
    let values = settings
        .filter_map(|setting| setting.value.as_ref())
        .chain(members.map(|declared| &declared.member.value));
    values.filter_map(|value| value.text()).filter(|text| !["true", "false"].contains(text))
}
