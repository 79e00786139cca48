//! The change to one resource in a plan, and comparisons of its values before and after.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// The placeholder for a value that is not known until the apply.
pub const UNKNOWN: &str = "(known after apply)";

/// One entry of a plan's `resource_changes` or `resource_drift`.
#[derive(Deserialize)]
pub struct Change {
    pub address: String,
    pub previous_address: Option<String>,
    mode: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    /// Set if the change is to a deposed object: an old one that a replacement has yet to destroy.
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub change: Difference,
}

/// The `change` object of an entry: the actions, and the values before and after them.
///
/// `after_unknown`, `before_sensitive` and `after_sensitive` are *marks*. They have the same shape
/// as the values, with `true` wherever a value is unknown or sensitive.
#[derive(Deserialize)]
pub struct Difference {
    pub actions: Vec<Action>,
    #[serde(default)]
    pub before: Value,
    #[serde(default)]
    pub after: Value,
    #[serde(default)]
    pub after_unknown: Value,
    #[serde(default)]
    pub before_sensitive: Value,
    #[serde(default)]
    pub after_sensitive: Value,
    #[serde(default)]
    pub before_identity: Value,
    pub replace_paths: Option<Vec<Vec<Value>>>,
    importing: Option<IgnoredAny>,
}

/// What Terraform plans to do to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    Delete,
    Forget,
    /// An action that this release of driftwire does not know.
    #[serde(other)]
    Other,
}

impl Change {
    pub(super) fn is_managed(&self) -> bool {
        !matches!(self.mode.as_deref(), Some("data" | "ephemeral"))
    }

    /// Whether the change includes this action. A replacement is a delete and a create, in either
    /// order.
    pub fn does(&self, action: Action) -> bool {
        self.change.actions.contains(&action)
    }

    pub fn imports(&self) -> bool {
        self.change.importing.is_some()
    }

    pub fn moved_from(&self) -> Option<&str> {
        self.previous_address.as_deref().filter(|old| *old != self.address)
    }

    /// Whether the whole argument at a dotted path is unknown until the apply.
    pub fn is_unknown(&self, path: &str) -> bool {
        let mut steps = path.split('.');
        let top = &self.change.after_unknown[steps.next().unwrap_or(path)];
        let inner = |marks: &'_ Value, step| match marks {
            Value::Bool(_) => marks.clone(),
            _ => marks[0][step].clone(),
        };
        steps.fold(top.clone(), |marks, step| inner(&marks, step)) == true
    }

    /// The attributes whose known values differ. Null and an empty value count as equal.
    pub fn differences(&self) -> BTreeSet<&str> {
        let Difference { before, after, .. } = &self.change;
        let names = [before, after]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|values| values.keys());
        let differs = |name: &&str| !self.is_unknown(name) && !same(&before[name], &after[name]);
        names.map(String::as_str).filter(differs).collect()
    }

    /// Whether the apply gives an attribute the value that it had before the change `old`.
    pub fn restores(&self, name: &str, old: &Self) -> bool {
        !self.is_unknown(name) && same(&self.change.after[name], &old.change.before[name])
    }

    /// Predicts the resource's values after the apply. An unknown value that the code does not set,
    /// such as the id, is taken from `old`, so that the resource still refers to the same AWS
    /// object.
    pub fn outcome(&self, old: &Value, is_set: impl Fn(&str) -> bool) -> Value {
        let Difference { after, after_unknown, .. } = &self.change;
        let mut values = after.as_object().cloned().unwrap_or_default();
        for (name, marks) in after_unknown.as_object().into_iter().flatten() {
            let value = match (marks, name.as_str()) {
                (Value::Bool(true), "tags_all") => default_tags(old),
                (Value::Bool(true), _) if self.does(Action::Update) && is_set(name) => {
                    UNKNOWN.into()
                }
                (Value::Bool(true), "id") if old[name].is_null() => UNKNOWN.into(),
                (Value::Bool(true), _) => old[name].clone(),
                _ => with_placeholders(&after[name], marks),
            };
            values.insert(name.clone(), value);
        }
        values.into()
    }
}

/// The provider's default tags: those in `tags_all` but not in `tags`. A tag added by hand is not
/// mistaken for one, because a refresh puts it into `tags` too.
fn default_tags(values: &Value) -> Value {
    let tags_all = values["tags_all"].as_object().into_iter().flatten();
    tags_all
        .filter(|(key, _)| values["tags"][key].is_null())
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

/// Copies `value`, with [`UNKNOWN`] at each place that is marked.
fn with_placeholders(value: &Value, marks: &Value) -> Value {
    let mut value = value.clone();
    match (&mut value, marks) {
        (_, Value::Bool(true)) => return UNKNOWN.into(),
        (Value::Array(elements), Value::Array(marks)) => {
            for (element, marks) in elements.iter_mut().zip(marks) {
                *element = with_placeholders(element, marks);
            }
        }
        (Value::Object(fields), Value::Object(marks)) => {
            for (key, marks) in marks {
                let inner = fields.entry(key).or_insert(Value::Null);
                *inner = with_placeholders(inner, marks);
            }
        }
        _ => {}
    }
    value
}

/// Compares two values, treating null as equal to an empty value. Providers write null at first,
/// and an empty value once they have read the resource from AWS.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| same(&one[key], &other[key]))
        }
        (Value::Null, value) | (value, Value::Null) => is_empty(value),
        _ => one == other,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => value.is_null() || *value == "" || *value == false || *value == 0,
    }
}
