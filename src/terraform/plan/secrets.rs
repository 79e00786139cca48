//! A plan holds its secrets in clear, and marks only some of the places where they show.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::change::{Change, Difference};
use super::configuration::entries;
use crate::model::Peer;

pub const MASK: &str = "(sensitive)";

/// A shorter secret is masked only where it is a whole value, or `tcp` would be a secret.
const TELLING: usize = 6;

/// Attributes and blocks that are secret whether or not they are marked.
#[rustfmt::skip]
const BY_NATURE: [&str; 9] = [
    "user_data", "user_data_base64", "environment", "environment_variable", "environment_variables",
    "container_definitions", "container_properties", "secret_string", "secret_binary",
];

#[derive(Default)]
pub struct Secrets {
    all: HashSet<String>,
    /// The lengths of the telling ones, by how they begin.
    lengths: HashMap<[u8; TELLING], BTreeSet<usize>>,
}

impl Secrets {
    pub fn is_secret_by_nature(kind: &str, attribute: &str) -> bool {
        BY_NATURE.contains(&attribute)
            || kind.starts_with("aws_ssm_parameter")
                && ["value", "values", "insecure_value"].contains(&attribute)
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.all.contains(text) {
            return MASK.into();
        }
        let (mut masked, mut shown) = (String::new(), 0);
        for (start, _) in text.char_indices() {
            if let Some(end) = self.end_of_secret(text, start) {
                // Secrets that overlap share a mask.
                if start >= shown {
                    masked.extend([&text[shown..start], MASK]);
                }
                shown = shown.max(end);
            }
        }
        if shown == 0 { text.into() } else { (masked + &text[shown..]).into() }
    }

    pub fn shows_in(&self, text: &str) -> bool {
        self.mask(text) != text
    }

    /// Masks the keys of an address. The rest of it is written in the code.
    pub fn mask_keys(&self, address: &str) -> String {
        let key = |part: &str| match part.rsplit_once("\"]") {
            Some((key, rest)) => format!("{}\"]{rest}", self.mask(key)),
            None => part.to_owned(),
        };
        address.split("[\"").map(key).collect::<Vec<_>>().join("[\"")
    }

    /// Marks for every place in `values` where a secret shows.
    pub fn marks(&self, values: &Value) -> Value {
        match values {
            Value::Array(all) => all.iter().map(|it| self.marks(it)).collect(),
            Value::Object(all) => all.iter().map(|(key, it)| (key, self.marks(it))).collect(),
            _ => values.as_str().is_some_and(|text| self.shows_in(text)).into(),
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

    pub(super) fn learn_root(&mut self, configuration: &Value, variables: &Value, outputs: &Value) {
        for (name, variable) in entries(&configuration["root_module"]["variables"]) {
            self.learn_marked(&variables[name]["value"], &variable["sensitive"]);
        }
        for (_, output) in entries(outputs) {
            self.learn_marked(&output["before"], &output["before_sensitive"]);
            self.learn_marked(&output["after"], &output["after_sensitive"]);
        }
    }

    fn learn_marked(&mut self, value: &Value, marks: &Value) {
        let inner = |index: &dyn Fn(&Value) -> &Value| {
            if *marks == true { marks } else { index(marks) }
        };
        match value {
            _ if marks.is_null() => {}
            Value::Array(all) => {
                for (at, it) in all.iter().enumerate() {
                    self.learn_marked(it, inner(&|marks| &marks[at]));
                }
            }
            Value::Object(all) => {
                all.iter().for_each(|(key, it)| self.learn_marked(it, inner(&|marks| &marks[key])));
            }
            Value::String(text) if *marks == true => self.learn(text),
            _ => {}
        }
    }

    fn learn_unmarked(&mut self, kind: &str, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|it| self.learn_unmarked(kind, it));
        for (name, inner) in entries(value).filter(|(name, _)| !name.contains("tags")) {
            match inner {
                Value::String(json) if name.starts_with("container_") => {
                    self.learn_unmarked(kind, &serde_json::from_str(json).unwrap_or_default());
                }
                // Elsewhere this word names a stage.
                Value::String(_) if name == "environment" => {}
                _ if Self::is_secret_by_nature(kind, name) => {
                    self.learn_marked(inner, &true.into())
                }
                _ => self.learn_unmarked(kind, inner),
            }
        }
    }

    /// Emptiness, truth and "the whole world" are no secrets.
    fn learn(&mut self, secret: &str) {
        if ["", "true", "false"].contains(&secret) || Peer::parse(secret).is_world() {
            return;
        }
        let quoted = Value::from(secret).to_string();
        for spelling in [secret, secret.trim(), &quoted[1..quoted.len() - 1]] {
            if let Some(head) = spelling.as_bytes().first_chunk() {
                self.lengths.entry(*head).or_default().insert(spelling.len());
            }
            self.all.extend((!spelling.is_empty()).then(|| spelling.to_owned()));
        }
    }

    fn end_of_secret(&self, text: &str, start: usize) -> Option<usize> {
        let lengths = self.lengths.get(text.as_bytes()[start..].first_chunk()?)?;
        let mut ends = lengths.iter().rev().map(|length| start + length);
        ends.find(|end| text.get(start..*end).is_some_and(|it| self.all.contains(it)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_masked_wherever_they_show() {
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
