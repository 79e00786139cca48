//! Scalar values, and sealing the ones that a state marks sensitive.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Every scalar is text, so that `true` and `"true"` are equal, and so are null and `""`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Text(String),
    /// A salted digest, which can be compared but not shown.
    Hashed {
        #[serde(rename = "sealed")]
        hashed: String,
    },
}

impl Value {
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

/// A JSON string, number or boolean as text.
pub fn scalar(json: &Json) -> Option<String> {
    match json {
        Json::String(text) => Some(text.clone()),
        // Data tools write 8080 as 8080.0.
        Json::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        Json::Bool(flag) => Some(flag.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}
