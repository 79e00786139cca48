//! Finds the objects that a tag call names.

use crate::catalog::names::{self, Arn, squash};
use crate::catalog::node::{Node, is_masked};
use crate::model::ResourceId;

/// Keys that name an object although they do not end like `Name` or `Id`.
#[rustfmt::skip]
const NOUNS: [&str; 15] = [
    "cluster", "service", "rule", "workgroup", "taskdefinition", "capacityprovider", "domain",
    "repository", "resource", "bucket", "group", "jobqueue", "jobdefinition", "computeenvironment",
    "identity",
];

/// Nouns that never name the object that a call changes, as in `accountId` and `versionId`.
const SCOPES: [&str; 8] =
    ["account", "awsaccount", "catalog", "registry", "request", "revision", "version", "owner"];

/// This is longer than any real name, and short enough for a key in the ledger.
const MAX_LENGTH: usize = 1024;

/// A key of a request, and the objects that it names.
#[derive(Clone)]
pub struct Key {
    /// The kind of object: `loggroup` for `logGroupName`. It is empty for a bare `name` or `id`.
    pub noun: String,
    pub values: Vec<String>,
}

/// The top-level keys that name objects. ARNs count only if they are of `service`, or if that is
/// `None`.
pub fn keys(node: Node, service: Option<&str>) -> Vec<Key> {
    let is_ours = |text: &String| match Arn::parse(text) {
        Some(arn) => service.is_none_or(|service| arn.service == service),
        None => !text.is_empty() && !is_masked(text),
    };
    let key = |(key, inner): (&str, Node)| {
        let key = squash(key);
        let noun = names::noun_of_id(&key).or(NOUNS.contains(&key.as_str()).then_some(key))?;
        let texts = inner.elements().into_iter().filter_map(|element| element.json().as_str());
        let texts = texts.filter(|text| text.len() <= MAX_LENGTH).map(String::from);
        // A URL may contain a token, and only queues are identified by URL.
        let values: Vec<_> =
            texts.filter(is_ours).filter(|text| noun == "queue" || !text.contains("://")).collect();
        let names_one =
            !values.is_empty() && !SCOPES.contains(&noun.as_str()) && !noun.starts_with("new");
        names_one.then_some(Key { noun, values })
    };
    node.fields().filter_map(key).collect()
}

impl Key {
    /// The names that `value` would have as an object of each of these kinds.
    pub fn names(&self, service: &str, nouns: &[&str], value: &str) -> Vec<ResourceId> {
        let nouns = nouns.iter().filter(|noun| !noun.is_empty());
        let name = |noun: &&str| names::name(&format!("{service}:{noun}"), value);
        nouns.map(name).collect()
    }
}
