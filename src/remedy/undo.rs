//! An undo as data: the AWS calls that put a change back. It is printed as a shell command last.

use std::fmt;

use serde_json::Value as Json;

/// What puts a change back.
#[derive(Debug, Clone, PartialEq)]
pub enum Undo {
    /// These calls, in order.
    Calls(Vec<AwsCall>),
    /// Only `terraform apply` can do it.
    Apply,
    /// The call removes a copy made by hand, which would make the apply fail.
    CallThenApply(AwsCall),
}

/// One AWS API call, in the terms of the AWS CLI.
#[derive(Debug, Clone, PartialEq)]
pub struct AwsCall {
    /// Such as `ec2`.
    pub service: String,
    /// Such as `revoke-security-group-ingress`.
    pub operation: String,
    /// Empty if it is not known.
    pub region: String,
    /// Each option's name, without the dashes, and its value.
    pub options: Vec<(String, OptionValue)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum OptionValue {
    /// An option with no value, such as `--apply-immediately`.
    Flag,
    Text(String),
    List(Vec<String>),
    /// Free text, such as a tag's value, always goes inside JSON. That keeps the CLI from reading
    /// it as shorthand syntax or as a `file://` address.
    Json(Json),
}

impl Undo {
    pub fn calls(&self) -> &[AwsCall] {
        match self {
            Self::Calls(calls) => calls,
            Self::Apply => &[],
            Self::CallThenApply(call) => std::slice::from_ref(call),
        }
    }

    pub fn needs_apply(&self) -> bool {
        !matches!(self, Self::Calls(_))
    }
}

impl From<AwsCall> for Undo {
    fn from(call: AwsCall) -> Self {
        Self::Calls(vec![call])
    }
}

impl AwsCall {
    pub fn new(service: &str, operation: &str, region: &str) -> Self {
        Self {
            service: service.into(),
            operation: operation.into(),
            region: region.into(),
            options: Vec::new(),
        }
    }

    pub fn flag(self, name: &str) -> Self {
        self.with(name, OptionValue::Flag)
    }

    pub fn text(self, name: &str, value: &str) -> Self {
        self.with(name, OptionValue::Text(value.into()))
    }

    pub fn list(self, name: &str, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(name, OptionValue::List(values.into_iter().map(Into::into).collect()))
    }

    pub fn json(self, name: &str, value: Json) -> Self {
        self.with(name, OptionValue::Json(value))
    }

    fn with(mut self, name: &str, value: OptionValue) -> Self {
        self.options.push((name.into(), value));
        self
    }
}

/// One line for a POSIX shell.
impl fmt::Display for Undo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let apply = self.needs_apply().then(|| "terraform apply".to_owned());
        let steps: Vec<_> = self.calls().iter().map(AwsCall::to_string).chain(apply).collect();
        f.write_str(&steps.join(" && "))
    }
}

impl fmt::Display for AwsCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "aws {} {}", self.service, self.operation)?;
        if !self.region.is_empty() {
            write!(f, " --region {}", shell_word(&self.region))?;
        }
        for (name, value) in &self.options {
            write!(f, " {}", shell_word(&format!("--{name}")))?;
            let words = match value {
                OptionValue::Flag => Vec::new(),
                OptionValue::Text(text) => vec![text.clone()],
                OptionValue::List(texts) => texts.clone(),
                OptionValue::Json(json) => vec![json.to_string()],
            };
            words.iter().try_for_each(|word| write!(f, " {}", shell_word(word)))?;
        }
        Ok(())
    }
}

/// Quotes a word for a POSIX shell. It uses only single quotes, which keeps JSON readable.
fn shell_word(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
