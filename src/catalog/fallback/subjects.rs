//! The identifiers in a request. Nothing else of an uncatalogued call is read.

use crate::catalog::names::{self, Arn, squash};
use crate::catalog::node::{Node, is_masked};
use crate::model::ResourceId;

const ENDINGS: [&str; 5] = ["identifier", "name", "arn", "url", "id"];

/// Keys that name an object without saying so.
#[rustfmt::skip]
const NOUNS: [&str; 15] = [
    "cluster", "service", "rule", "workgroup", "taskdefinition", "capacityprovider", "domain",
    "repository", "resource", "bucket", "group", "jobqueue", "jobdefinition", "computeenvironment",
    "identity",
];

/// What these name is never the subject.
const SCOPES: [&str; 8] =
    ["account", "awsaccount", "catalog", "registry", "request", "revision", "version", "owner"];

/// Longer than any name, and short enough for a key in the ledger.
const MAX_LENGTH: usize = 1024;

/// A key of a request, and the objects that it names.
#[derive(Clone)]
pub struct Key {
    /// `loggroup`, for `logGroupName`. Empty for a bare `name` or `id`.
    pub noun: String,
    pub values: Vec<String>,
}

/// The keys that name objects of this service, or of any if that is `None`.
pub fn keys(node: Node, service: Option<&str>) -> Vec<Key> {
    let is_ours = |text: &String| match Arn::parse(text) {
        Some(arn) => service.is_none_or(|service| arn.service == service),
        None => !text.is_empty() && !is_masked(text),
    };
    let key = |(key, inner): (&str, Node)| {
        let key = squash(key);
        let singular = key.strip_suffix("list").or(key.strip_suffix('s')).unwrap_or(&key);
        let noun = ENDINGS.iter().find_map(|ending| singular.strip_suffix(ending));
        let noun = noun.or(NOUNS.contains(&key.as_str()).then_some(&key))?;
        let texts = inner.elements().into_iter().filter_map(|it| it.json().as_str());
        let texts = texts.filter(|text| text.len() <= MAX_LENGTH).map(String::from);
        // A URL may hold a token, and only a queue is known by one.
        let values: Vec<_> =
            texts.filter(is_ours).filter(|it| noun == "queue" || !it.contains("://")).collect();
        let names_one = !values.is_empty() && !SCOPES.contains(&noun) && !noun.starts_with("new");
        names_one.then(|| Key { noun: noun.into(), values })
    };
    node.fields().filter_map(key).collect()
}

impl Key {
    /// The names that one of its values may go by, as an object of any of these kinds.
    pub fn names(&self, service: &str, nouns: &[&str], value: &str) -> Vec<ResourceId> {
        let nouns = nouns.iter().filter(|noun| !noun.is_empty());
        let name = |noun: &&str| names::name(&format!("{service}:{noun}"), value);
        nouns.map(name).collect()
    }
}
