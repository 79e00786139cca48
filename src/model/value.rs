//! Scalar values, in plain text or hashed if a state marks them sensitive.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// The value of a setting or a member.
///
/// Every value is text, so that `true` equals `"true"` and null equals `""`. CloudTrail and
/// Terraform often use different JSON types for the same thing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// An ordinary value, such as `t3.large`. A policy or a nested block is also text, in a normal
    /// form.
    Text(String),
    /// A sensitive value, which can be compared but not shown. It prints as `(sensitive)`.
    Hashed {
        /// The salted digest from [`super::SecretHashes`].
        #[serde(rename = "sealed")]
        hashed: String,
    },
}

impl Value {
    /// The text, unless the value is hashed.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Hashed { .. } => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text() == Some("")
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl<T: Into<String>> From<T> for Value {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text().unwrap_or("(sensitive)"))
    }
}

/// Converts a JSON string, number or boolean to text. Anything else gives `None`.
pub fn scalar(json: &Json) -> Option<String> {
    match json {
        Json::String(text) => Some(text.clone()),
        // Data tools write 8080 as 8080.0.
        Json::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        Json::Bool(flag) => Some(flag.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}
