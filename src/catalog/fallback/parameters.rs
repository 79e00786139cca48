//! Sorts a request's parameters into those that can be shown and those that are only named.
//!
//! CloudTrail does not hide every secret. So a value is shown only if its form or its key says that
//! it is an id, an ARN, a range, a flag, a number or an enum.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;
use ipnet::IpNet;

use crate::catalog::meaning;
use crate::catalog::names::{self, looks_like_ec2_id, squash};
use crate::catalog::node::Node;
use crate::model::Parameters;

const MAX_PATHS: usize = 24;
const MAX_VALUES: usize = 12;
const MAX_LENGTH: usize = 256;

/// Keys that any request may have, and that say nothing about the change.
#[rustfmt::skip]
const PLUMBING: [&str; 13] = [
    "changetoken", "clientrequesttoken", "clienttoken", "dryrun", "host", "idempotencytoken",
    "ifmatch", "locktoken", "requestid", "tag", "template", "updatetoken", "xmlns",
];

/// A key that ends with one of these sets a secret.
#[rustfmt::skip]
const SECRETS: [&str; 14] = [
    "password", "passphrase", "secret", "secretstring", "secretbinary", "token", "privatekey",
    "secretkey", "secretaccesskey", "apikey", "sharedkey", "authkey", "credential", "credentials",
];

/// What is under a key that ends with one of these is the user's own data, and may be secret.
#[rustfmt::skip]
const FREE_FORM: [&str; 14] = [
    "value", "values", "environment", "variables", "userdata", "properties", "arguments", "args",
    "headers", "details", "secrets", "command", "commands", "content",
];

/// A key that ends with one of these has an enum, or names a principal.
#[rustfmt::skip]
const ENUMS: [&str; 25] = [
    "access", "action", "actions", "behavior", "class", "effect", "format", "frequency", "level", "method",
    "methods", "mode", "op", "operation", "operations", "permission", "permissions", "principal",
    "path", "protocol", "scheme", "state", "status", "type", "types",
];

/// Whether the value of this key, or anything under it, may be a secret.
pub fn may_hold_secret(key: &str) -> bool {
    let key = squash(key);
    SECRETS.iter().chain(&FREE_FORM).any(|ending| key.ends_with(ending))
}

/// What can be shown of these keys and values, and how risky they are.
pub fn parameters<'a>(fields: impl Iterator<Item = (&'a str, Node<'a>)>) -> Parameters {
    let mut collector = Collector::default();
    fields.for_each(|(key, node)| collector.add(key, key, node));
    let Collector { shown, named, parameters } = collector;
    let joined = |(path, mut values): (String, Vec<String>)| {
        if values.len() > MAX_VALUES {
            let more = values.split_off(MAX_VALUES).len();
            values.push(format!("({more} more)"));
        }
        (path, values.join(","))
    };
    Parameters {
        shown: shown.into_iter().take(MAX_PATHS).map(joined).collect(),
        named: named.into_iter().take(MAX_PATHS).collect(),
        ..parameters
    }
}

#[derive(Default)]
struct Collector {
    shown: BTreeMap<String, Vec<String>>,
    named: BTreeSet<String>,
    parameters: Parameters,
}

impl Collector {
    fn add(&mut self, path: &str, key: &str, node: Node) {
        let name = squash(key);
        if PLUMBING.contains(&name.as_str()) && node.fields().next().is_none()
            || key.starts_with("x-amz-")
            || node.is_blank()
        {
            return;
        }
        let has_text = !node.json().is_boolean() && !node.json().is_number();
        // `tokenValidityUnits.accessToken` is "minutes", and `authorizerCredentials` is a role.
        let is_setting = path.contains("Units.")
            || node.json().as_str().is_some_and(|text| text.starts_with("arn:"));
        self.parameters.sets_secret |=
            has_text && !is_setting && SECRETS.iter().any(|ending| name.ends_with(ending));
        // A key that is not a plain word is one of a map's, which the user chose.
        let is_word = key.len() <= 64
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_word {
            self.named
                .extend(path.strip_suffix(key).map(|outer| outer.trim_end_matches('.').into()));
            return;
        } else if may_hold_secret(key)
            && !node.json().is_boolean()
            && (has_text || !name.ends_with("value"))
        {
            self.named.insert(path.into());
            return;
        }
        for element in node.elements() {
            // S3 logs a policy as an object, and EC2 wraps a scalar in one.
            let policy = element.field("statement").map(|_| element.json().to_string());
            let is_pair = element.field("key").or(element.field("name")).is_some();
            let is_wrapped = element
                .fields()
                .all(|(key, _)| ["value", "content", "tag"].contains(&squash(key).as_str()));
            let Some(text) = policy.or(element.scalar().filter(|_| is_wrapped && !is_pair)) else {
                for (key, inner) in element.fields() {
                    self.add(&format!("{path}.{key}"), key, inner);
                }
                continue;
            };
            let steps: Vec<_> = path.split('.').map(ToSnakeCase::to_snake_case).collect();
            let risk = meaning::of_request(&steps, &text);
            self.parameters.risk = self.parameters.risk.max(risk);
            let is_plain = element.json().is_boolean() || element.json().is_number();
            if is_plain || can_be_shown(&name, &text) {
                let values = self.shown.entry(path.into()).or_default();
                if !values.contains(&text) {
                    values.push(text);
                }
            } else {
                self.named.insert(path.into());
            }
        }
    }
}

/// Whether a text under the key `name`, which is squashed, is an identifier or the like.
fn can_be_shown(name: &str, text: &str) -> bool {
    if text.len() > MAX_LENGTH || text.contains(char::is_whitespace) || text.contains("://") {
        return false;
    }
    let is_constant = text.len() <= 40
        && text.bytes().all(|byte| {
            byte.is_ascii_uppercase() || byte == b'_' || byte.is_ascii_digit() && text.contains('_')
        });
    text.starts_with("arn:")
        || ["true", "false", "*"].contains(&text)
        || text.parse::<IpNet>().is_ok()
        || looks_like_ec2_id(text)
        || is_constant && !text.starts_with("HIDDEN_")
        || names::noun_of_id(name).is_some() && !crate::catalog::node::is_masked(text)
        || name.starts_with("accountid")
        || ENUMS.iter().any(|ending| name.ends_with(ending)) && text.len() <= 64
}
