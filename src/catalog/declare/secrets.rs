//! Seals the values that a state marks sensitive, in whatever form the catalogue keeps them.

use serde_json::Value as Json;

use super::is_catalogued;
use crate::catalog::node::Node;
use crate::catalog::read;
use crate::model::{Declaration, DeclaredAs, SecretHashes, TAGS};
use crate::terraform::state::Resource;

pub fn hash_secrets(resource: &Resource, lineage: &str, declarations: &mut [Declaration]) {
    let mut secrets = Vec::new();
    let mut derived = Vec::new();
    // A resource that is one member is read as a whole.
    let is_member =
        declarations.iter().flat_map(|it| &it.sets).any(|set| set.declared_as == DeclaredAs::Own);
    for (name, secret) in resource.secrets() {
        let is_kept = is_catalogued(&resource.kind, name);
        if !is_kept && !is_member {
            continue;
        }
        let mut texts = Vec::new();
        strings(&secret, &mut texts);
        // A block or a document is kept in a spelling of its own, with the secret somewhere in it.
        let spellings: Vec<_> = texts.iter().flat_map(|text| spellings(text)).collect();
        let is_primary = is_kept && resource.get(name) == secret;
        let kept = declarations.iter().flat_map(|declaration| values(declaration, name));
        let tells = |value: &&str| {
            is_primary || spellings.iter().any(|it| value.to_lowercase().contains(it))
        };
        derived.extend(kept.filter(|_| !texts.is_empty()).filter(tells).map(String::from));
        secrets.append(&mut texts);
    }
    let mut secret_hashes = SecretHashes::new(lineage);
    secrets.iter().chain(&derived).for_each(|secret| secret_hashes.learn(secret));
    for declaration in declarations.iter_mut().filter(|_| !secret_hashes.is_empty()) {
        declaration.hash_secrets(&secret_hashes);
        declaration.secret_hashes = Some(secret_hashes.clone());
    }
}

fn strings(json: &Json, found: &mut Vec<String>) {
    match json {
        Json::String(text) if !text.is_empty() => found.push(text.clone()),
        Json::Array(elements) => elements.iter().for_each(|element| strings(element, found)),
        Json::Object(entries) => entries.values().for_each(|value| strings(value, found)),
        _ => {}
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let json = Json::from(secret);
    let documents = [read::policy, read::json].map(|read| read(&[Node::new(&json)]));
    let all = documents.into_iter().flatten().chain([secret.trim_end_matches('.').into()]);
    all.filter(|it| !it.is_empty()).map(|it| it.to_lowercase()).collect()
}

/// The values of a holding that may come from this attribute. Tags and rules are kept as they are.
fn values<'a>(declaration: &'a Declaration, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    let is_from = move |argument: &str| argument.split('.').next() == Some(attribute);
    let settings = declaration.settings.iter().filter(move |it| is_from(it.argument));
    let sets = declaration.sets.iter().filter(|set| set.name != TAGS);
    let sets = sets.filter(move |set| is_from(set.argument) || set.declared_as.is_separate());
    let members =
        sets.flat_map(|set| &set.members).filter(|held| held.member.item.rule().is_none());
    let values =
        settings.filter_map(|it| it.value.as_ref()).chain(members.map(|it| &it.member.value));
    values.filter_map(|value| value.text()).filter(|text| !["true", "false"].contains(text))
}
