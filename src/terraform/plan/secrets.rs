//! Finds the secrets in a plan, and masks them in any text.
//!
//! A plan's JSON has secrets in plain text, and marks only some of the places where they appear.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::change::{Change, Difference};
use super::configuration::entries;
use crate::model::Peer;

/// The text that replaces a secret.
pub const MASK: &str = "(sensitive)";

/// A secret with fewer bytes than this is masked only where it is the whole value. Otherwise a
/// secret such as `tcp` would be masked in every rule.
const MIN_SUBSTRING_LENGTH: usize = 6;

/// Attributes and blocks that are secret whether or not they are marked.
#[rustfmt::skip]
const ALWAYS_SECRET: [&str; 9] = [
    "user_data", "user_data_base64", "environment", "environment_variable", "environment_variables",
    "container_definitions", "container_properties", "secret_string", "secret_binary",
];

/// The secret strings that were found in one plan.
#[derive(Default)]
pub struct Secrets {
    known: HashSet<String>,
    /// The lengths of the secrets that are masked inside longer text, keyed by their first bytes.
    lengths: HashMap<[u8; MIN_SUBSTRING_LENGTH], BTreeSet<usize>>,
}

impl Secrets {
    /// Whether an attribute of this resource type is secret even if the plan does not mark it.
    pub fn is_always_secret(kind: &str, attribute: &str) -> bool {
        ALWAYS_SECRET.contains(&attribute)
            || kind.starts_with("aws_ssm_parameter")
                && ["value", "values", "insecure_value"].contains(&attribute)
    }

    /// Replaces each secret in `text` with [`MASK`].
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.known.contains(text) {
            return MASK.into();
        }
        let mut masked = String::new();
        // The text before this offset has been copied or masked.
        let mut done = 0;
        for (start, _) in text.char_indices() {
            if let Some(end) = self.end_of_secret(text, start) {
                // Secrets that overlap share a mask.
                if start >= done {
                    masked.extend([&text[done..start], MASK]);
                }
                done = done.max(end);
            }
        }
        if done == 0 { text.into() } else { (masked + &text[done..]).into() }
    }

    /// Whether `text` contains a secret.
    pub fn appears_in(&self, text: &str) -> bool {
        self.mask(text) != text
    }

    /// Masks secrets in the `for_each` keys of an address. The rest of an address is literal text
    /// from the code, so it is not secret.
    pub fn mask_keys(&self, address: &str) -> String {
        let mask_key = |part: &str| match part.rsplit_once("\"]") {
            Some((key, rest)) => format!("{}\"]{rest}", self.mask(key)),
            None => part.to_owned(),
        };
        address.split("[\"").map(mask_key).collect::<Vec<_>>().join("[\"")
    }

    /// Returns the shape of `values`, with `true` at each string that contains a secret.
    pub fn marks(&self, values: &Value) -> Value {
        match values {
            Value::Array(elements) => elements.iter().map(|element| self.marks(element)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key, self.marks(field))).collect()
            }
            _ => values.as_str().is_some_and(|text| self.appears_in(text)).into(),
        }
    }

    pub(super) fn learn_change(&mut self, Change { kind, change, .. }: &Change) {
        let Difference { before, before_sensitive, after, after_sensitive, .. } = change;
        self.learn_resource(kind, before, before_sensitive);
        self.learn_resource(kind, after, after_sensitive);
    }

    pub(super) fn learn_resource(&mut self, kind: &str, values: &Value, marks: &Value) {
        self.learn_marked(values, marks);
        self.learn_unmarked(kind, values);
    }

    /// Collects the values of the root module's sensitive variables and outputs.
    pub(super) fn learn_root(&mut self, configuration: &Value, variables: &Value, outputs: &Value) {
        for (name, variable) in entries(&configuration["root_module"]["variables"]) {
            self.learn_marked(&variables[name]["value"], &variable["sensitive"]);
        }
        for (_, output) in entries(outputs) {
            self.learn_marked(&output["before"], &output["before_sensitive"]);
            self.learn_marked(&output["after"], &output["after_sensitive"]);
        }
    }

    /// Collects the strings that `marks` says are sensitive. A mark on a list or map covers
    /// everything in it.
    fn learn_marked(&mut self, value: &Value, marks: &Value) {
        let marks_at = |index: &dyn Fn(&Value) -> &Value| {
            if *marks == true { marks } else { index(marks) }
        };
        match value {
            _ if marks.is_null() => {}
            Value::Array(elements) => {
                for (index, element) in elements.iter().enumerate() {
                    self.learn_marked(element, marks_at(&|marks| &marks[index]));
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.learn_marked(field, marks_at(&|marks| &marks[key]));
                }
            }
            Value::String(text) if *marks == true => self.learn(text),
            _ => {}
        }
    }

    /// Collects the values of attributes that are always secret, at any depth. In container
    /// definitions, which are JSON in a string, only such attributes count: `environment` is
    /// secret, but `image` is not.
    fn learn_unmarked(&mut self, kind: &str, value: &Value) {
        for element in value.as_array().into_iter().flatten() {
            self.learn_unmarked(kind, element);
        }
        for (name, inner) in entries(value).filter(|(name, _)| !name.contains("tags")) {
            match inner {
                Value::String(json) if name.starts_with("container_") => {
                    self.learn_unmarked(kind, &serde_json::from_str(json).unwrap_or_default());
                }
                // As a string, `environment` names a stage such as `production`.
                Value::String(_) if name == "environment" => {}
                _ if Self::is_always_secret(kind, name) => self.learn_marked(inner, &true.into()),
                _ => self.learn_unmarked(kind, inner),
            }
        }
    }

    /// Remembers a secret as it is, trimmed, and escaped as in JSON. The empty string, `true`,
    /// `false` and a range such as `0.0.0.0/0` are never treated as secrets.
    fn learn(&mut self, secret: &str) {
        if ["", "true", "false"].contains(&secret) || Peer::parse(secret).is_world() {
            return;
        }
        let quoted = Value::from(secret).to_string();
        for spelling in [secret, secret.trim(), &quoted[1..quoted.len() - 1]] {
            if let Some(head) = spelling.as_bytes().first_chunk() {
                self.lengths.entry(*head).or_default().insert(spelling.len());
            }
            self.known.extend((!spelling.is_empty()).then(|| spelling.to_owned()));
        }
    }

    /// Where the longest secret that begins at `start` ends, if one begins there.
    fn end_of_secret(&self, text: &str, start: usize) -> Option<usize> {
        let lengths = self.lengths.get(text.as_bytes()[start..].first_chunk()?)?;
        let mut ends = lengths.iter().rev().map(|length| start + length);
        ends.find(|end| {
            text.get(start..*end).is_some_and(|candidate| self.known.contains(candidate))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_masked_wherever_they_appear() {
        let mut secrets = Secrets::default();
        let values = json!({
            "password": "hunter2é", "pin": "tcp", "overlapping": "er2é-more", "name": "public",
            "tags": {"environment_variables": "production"},
            "container_definitions": r#"[{"image": "nginx:1", "environment": [{"value": "a\"b c d"}]}]"#,
        });
        let marks = json!({"password": true, "pin": true, "overlapping": true});
        secrets.learn_resource("aws_any", &values, &marks);
        for (text, masked) in [
            ("use hunter2é or hunter2é-more!", "use (sensitive) or (sensitive)!"),
            ("tcp", MASK),
            (r#"{"Id":"a\"b c d"}"#, r#"{"Id":"(sensitive)"}"#),
            ("tcp 22, public production nginx:1", "tcp 22, public production nginx:1"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
        assert_eq!(
            secrets.mask_keys(r#"module.a["tcp"].b.tcp"#),
            r#"module.a["(sensitive)"].b.tcp"#
        );
    }
}
