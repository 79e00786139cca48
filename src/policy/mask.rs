//! Takes a plan's secrets out of what its policies say. The policies themselves see every value.

use std::collections::BTreeSet;

use regorus::Value;
use serde_json::json;

use super::rego::{elements, text};

const MASK: &str = "(sensitive)";
/// A shorter secret is masked only where it is a word of its own.
const SHORT: usize = 8;
/// Each key under which a plan has values, and the one under which it marks them.
const MARKS: [(&str, &str); 4] = [
    ("values", "sensitive_values"),
    ("before", "before_sensitive"),
    ("after", "after_sensitive"),
    ("value", "sensitive"),
];
/// Old states mark nothing, and new ones not all. An attribute whose name ends so is secret anyway.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 16] = [
    "password", "passphrase", "secret", "secret_string", "secret_binary", "token", "secret_key",
    "private_key", "private_key_pem", "access_key", "connection_string", "user_data",
    "user_data_base64", "custom_data", "environment", "environment_variables",
];

pub struct Mask {
    /// Every spelling of every secret, in lower case.
    secrets: BTreeSet<String>,
    addresses: BTreeSet<String>,
}

#[derive(Default)]
struct Found {
    marked: BTreeSet<String>,
    unmarked: BTreeSet<String>,
    public: BTreeSet<String>,
    addresses: BTreeSet<String>,
}

impl Mask {
    pub fn of(plan: &Value) -> Self {
        let mut found = Found::default();
        for part in [
            "resource_changes",
            "resource_drift",
            "output_changes",
            "planned_values",
            "prior_state",
        ] {
            found.search(&plan[part]);
        }
        for (name, variable) in entries(&plan["configuration"]["root_module"]["variables"]) {
            if variable["sensitive"] == Value::Bool(true) {
                scalars(&plan["variables"][name]["value"], &mut found.marked);
                scalars(&variable["default"], &mut found.marked);
            }
        }
        // An environment variable that holds a table's name does not make that name a secret.
        let secrets = found.marked.iter().chain(found.unmarked.difference(&found.public));
        Self { secrets: secrets.flat_map(|it| spellings(it)).collect(), addresses: found.addresses }
    }

    pub fn apply(&self, message: &str) -> String {
        let (lower, mut hidden) = (message.to_ascii_lowercase(), vec![false; message.len()]);
        let is_word = |it: Option<char>| it.is_some_and(char::is_alphanumeric);
        for secret in self.secrets.iter().filter(|it| lower.contains(*it)) {
            for (start, _) in lower.match_indices(secret) {
                let end = start + secret.len();
                let joined = is_word(lower[..start].chars().next_back())
                    || is_word(lower[end..].chars().next());
                if secret.len() >= SHORT || !joined && !self.is_in_address(message, start, end) {
                    hidden[start..end].fill(true);
                }
            }
        }
        let mut masked = String::new();
        for (at, character) in message.char_indices() {
            if !hidden[at] {
                masked.push(character);
            } else if at == 0 || !hidden[at - 1] {
                masked += MASK;
            }
        }
        masked
    }

    /// A secret such as `app` is no reason to garble `aws_instance.app`.
    fn is_in_address(&self, message: &str, start: usize, end: usize) -> bool {
        let mut places = self.addresses.iter().flat_map(|it| message.match_indices(it));
        places.any(|(at, address)| at <= start && end <= at + address.len())
    }
}

impl Found {
    fn search(&mut self, node: &Value) {
        self.addresses.extend(text(&node["address"]).map(Into::into));
        let is_parameter = text(&node["type"]) == Some("aws_ssm_parameter");
        for values in [&node["values"], &node["change"]["before"], &node["change"]["after"]] {
            if is_parameter {
                scalars(&values["value"], &mut self.marked);
            }
        }
        for (key, value) in entries(node) {
            match MARKS.iter().find(|it| text(key) == Some(it.0)) {
                // `prior_state` has its modules under `values`.
                Some((_, marks)) if value["root_module"] == Value::Undefined => {
                    self.sort(value, &node[*marks]);
                }
                _ => self.search(value),
            }
        }
        elements(node).into_iter().flatten().for_each(|it| self.search(it));
    }

    fn sort(&mut self, value: &Value, marks: &Value) {
        match value {
            _ if *marks == Value::Bool(true) => scalars(value, &mut self.marked),
            Value::Array(all) => {
                all.iter().enumerate().for_each(|(at, it)| self.sort(it, &marks[at]))
            }
            Value::Object(all) => {
                for (key, it) in all.iter() {
                    let name = text(key).unwrap_or_default();
                    // A plain `environment` is a stage's name, as in a tag.
                    let is_stage = name == "environment" && text(it).is_some();
                    if SECRET_NAMES.iter().any(|it| name.ends_with(it)) && !is_stage {
                        let public = std::mem::take(&mut self.public);
                        self.sort(it, &marks[key]);
                        self.unmarked.append(&mut std::mem::replace(&mut self.public, public));
                    } else {
                        self.sort(it, &marks[key]);
                    }
                }
            }
            _ => self.public.extend(text(value).map(Into::into)),
        }
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let object = if let Value::Object(object) = value { Some(object) } else { None };
    object.into_iter().flat_map(|it| it.iter())
}

fn scalars(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => drop(found.insert(text.to_string())),
        Value::Number(_) => drop(found.insert(value.to_string())),
        Value::Array(all) => all.iter().for_each(|it| scalars(it, found)),
        _ => entries(value).for_each(|(_, it)| scalars(it, found)),
    }
}

/// A message may have a secret whole, as JSON, a line of it, or a field of the JSON that it holds.
fn spellings(secret: &str) -> BTreeSet<String> {
    let mut all = BTreeSet::from([secret.trim().to_owned()]);
    all.extend(secret.lines().map(str::trim).filter(|it| it.len() >= SHORT).map(Into::into));
    if secret.starts_with(['{', '[']) {
        Value::from_json_str(secret).iter().for_each(|it| scalars(it, &mut all));
    }
    let escaped = |text: &String| {
        let quoted = json!(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let each = |text: String| [escaped(&escaped(&text)), escaped(&text), text];
    all.into_iter()
        .flat_map(each)
        .filter(|it| !it.is_empty())
        .map(|it| it.to_ascii_lowercase())
        .collect()
}
