//! Decides which of a resource's values are secret, and hashes them.
//!
//! The provider's schema misses some, such as a function's environment. So a value is also secret
//! if the state marks it, if botocore does, or if its name is in one of the lists here.

use heck::ToSnakeCase;
use serde_json::Value as Json;

use crate::catalog::provider_calls::{self, ProviderType};
use crate::model::{SecretHashes, Value};
use crate::terraform::state::Resource;

/// A longer value is cut, so that a ledger entry with a few of them still fits in DynamoDB.
const MAX_BYTES: usize = 16_000;

/// A shorter secret is in too many harmless values by chance.
const MIN_SECRET_BYTES: usize = 6;

/// A text is secret if its own name, or its key in a map, ends with one of these.
#[rustfmt::skip]
const SECRET_ENDINGS: [&str; 17] = [
    "password", "passwd", "pwd", "passphrase", "secret", "token", "privatekey", "pem", "accesskey",
    "secretkey", "apikey", "authkey", "sharedkey", "licensekey", "credential", "credentials",
    "connectionstring",
];

/// The arguments and blocks whose texts are all secret, except the names in them.
#[rustfmt::skip]
const SECRET_CONTAINERS: [&str; 22] = [
    "airflow_configuration_options", "connection_properties", "container_definitions",
    "container_properties", "custom_header", "customer_gateway_configuration", "ecs_properties",
    "env", "environment_variable", "environment_variables", "header_parameters", "http_header",
    "node_properties", "provider_details", "runtime_environment_variables", "stage_variables",
    "user_data", "user_data_base64", "variables", "all_settings", "common_attributes",
    "invocation_http_parameters",
];

/// The same, but only in one type.
#[rustfmt::skip]
const SECRET_PATHS: [(&str, &str); 8] = [
    ("aws_cloudformation_stack", "parameters"),
    ("aws_cloudformation_stack_set", "parameters"),
    ("aws_cloudformation_stack_set_instance", "parameter_overrides"),
    ("aws_elastic_beanstalk_configuration_template", "setting"),
    ("aws_elastic_beanstalk_environment", "setting"),
    ("aws_iot_topic_rule", "http"),
    ("aws_mq_broker", "user"),
    ("aws_ssm_association", "parameters"),
];

/// Inside a secret container, these say which secret it is.
const LABELS: [&str; 5] = ["name", "namespace", "key", "type", "username"];

/// A map's entry is secret if one of these is the last word of its key, as in `--db-pass`.
const SECRET_KEY_WORDS: [&str; 4] = ["pass", "key", "auth", "authorization"];

/// A document or a script is secret if it has one of these, in lower case.
const SECRET_PHRASES: [&str; 4] = ["password=", "password =", "\"password\":", "private key-----"];

/// What the schema says about a path.
#[derive(Clone, Copy, Default)]
pub struct PathTraits {
    /// It marks the value, or something around it, as sensitive.
    pub is_flagged: bool,
    /// The last step is a key that the user chose.
    pub ends_in_map_key: bool,
}

/// Hides the secrets of one resource.
pub struct Masker {
    kind: Option<&'static ProviderType>,
    /// The paths that the state marks as sensitive, without indexes.
    marked: Vec<Vec<String>>,
    /// The texts at those paths. They are secret wherever else they turn up.
    secrets: Vec<String>,
    hashes: SecretHashes,
}

impl Masker {
    pub fn new(resource: &Resource, hashes: SecretHashes) -> Self {
        let mut secrets = Vec::new();
        resource.secrets().for_each(|(_, value)| collect_texts(&value, &mut secrets));
        Self {
            kind: provider_calls::find(&resource.kind),
            marked: resource.sensitive_paths(),
            secrets,
            hashes,
        }
    }

    /// A masker for a resource that is in no state.
    pub fn of_type(kind: &str) -> Self {
        Self {
            kind: provider_calls::find(kind),
            marked: Vec::new(),
            secrets: Vec::new(),
            hashes: SecretHashes::new(""),
        }
    }

    /// Whether the scalar at this path is secret.
    pub fn is_secret(&self, path: &[String], traits: PathTraits, value: &Json) -> bool {
        let PathTraits { is_flagged, ends_in_map_key } = traits;
        if is_flagged || self.marked.iter().any(|marked| path.starts_with(marked)) {
            return true;
        }
        let (Some(text), Some((last, outer))) = (value.as_str(), path.split_last()) else {
            return false;
        };
        let name = last.to_lowercase().replace(['_', '-', '.'], "");
        let is_container = |step: &String| {
            SECRET_CONTAINERS.contains(&step.as_str())
                || self.kind.is_some_and(|kind| {
                    kind.is_sensitive(step) || SECRET_PATHS.contains(&(kind.name, step))
                })
        };
        let is_label = !ends_in_map_key && LABELS.contains(&last.as_str());
        // As a block, `environment` has settings too. As a map, its keys are the user's.
        let is_variable = ends_in_map_key && outer.last().is_some_and(|step| step == "environment");
        let last_word = last.to_snake_case().rsplit('_').next().unwrap_or_default().to_owned();
        let has_secret_name = SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || ends_in_map_key && SECRET_KEY_WORDS.contains(&last_word.as_str());
        // `token_validity_units.access_token` is "minutes".
        let is_unit = outer.last().is_some_and(|step| step.ends_with("_units"));
        let lower_case = text.to_lowercase();
        has_secret_name && !is_unit && !text.starts_with("arn:")
            || path.iter().any(is_container) && !is_label
            || is_variable
            || has_credentials(text)
            || SECRET_PHRASES.iter().any(|phrase| lower_case.contains(phrase))
            || self.secrets.iter().any(|secret| text.contains(secret))
    }

    /// The value to store for a text.
    pub fn value(&self, text: String, is_secret: bool) -> Value {
        if !is_secret {
            return self.shortened(text, MAX_BYTES).into();
        }
        let mut value = Value::from(text);
        self.hashes.hash_always(&mut value);
        value
    }

    /// The start of a long text, with a few digits that tell it from others that start alike.
    pub fn shortened(&self, text: String, max_bytes: usize) -> String {
        if text.len() <= max_bytes {
            return text;
        }
        let start = &text[..text.floor_char_boundary(max_bytes)];
        format!("{start}... (cut short, {})", self.label(&text))
    }

    /// A text to put inside another, such as a block's summary.
    pub fn word(&self, text: String, is_secret: bool) -> String {
        if is_secret { format!("(sensitive {})", self.label(&text)) } else { text }
    }

    /// A few digits that tell one text from another.
    fn label(&self, text: &str) -> String {
        let mut value = Value::from(text);
        self.hashes.hash_always(&mut value);
        match value {
            Value::Hashed { hashed } => hashed.chars().take(6).collect(),
            Value::Text(_) => String::new(),
        }
    }
}

/// Whether the text is a URL with a password or a token in it, as a webhook's is.
fn has_credentials(text: &str) -> bool {
    let Some((_, rest)) = text.split_once("://").filter(|_| !text.contains(char::is_whitespace))
    else {
        return false;
    };
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = path.to_lowercase();
    host.contains('@')
        || host.starts_with("hooks.")
        || ["webhook", "token=", "key=", "sig=", "secret=", "password="]
            .iter()
            .any(|word| path.contains(word))
}

fn collect_texts(json: &Json, found: &mut Vec<String>) {
    match json {
        Json::String(text) if text.len() >= MIN_SECRET_BYTES => found.push(text.clone()),
        Json::Array(all) => all.iter().for_each(|element| collect_texts(element, found)),
        Json::Object(entries) => entries.values().for_each(|value| collect_texts(value, found)),
        _ => {}
    }
}
