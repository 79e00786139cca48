//! One entry of `resource_changes` or `resource_drift`.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Stands for a value that only the apply will tell.
pub const UNKNOWN: &str = "(known after apply)";

#[derive(Deserialize)]
pub struct Change {
    pub address: String,
    pub previous_address: Option<String>,
    mode: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    /// The key of an old object that a replacement left behind at this address.
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub change: Difference,
}

/// The marks have the shape of the values, with `true` at each that they hold for.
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    Delete,
    Forget,
    #[serde(other)]
    Other,
}

impl Change {
    pub(super) fn is_managed(&self) -> bool {
        !matches!(self.mode.as_deref(), Some("data" | "ephemeral"))
    }

    /// A replacement does two things, in either order.
    pub fn does(&self, action: Action) -> bool {
        self.change.actions.contains(&action)
    }

    pub fn imports(&self) -> bool {
        self.change.importing.is_some()
    }

    pub fn moved_from(&self) -> Option<&str> {
        self.previous_address.as_deref().filter(|old| *old != self.address)
    }

    /// Whether all of the argument at a dotted path is known only after the apply.
    pub fn is_unknown(&self, path: &str) -> bool {
        let mut steps = path.split('.');
        let top = &self.change.after_unknown[steps.next().unwrap_or(path)];
        let inner = |marks: &'_ Value, step| match marks {
            Value::Bool(_) => marks.clone(),
            _ => marks[0][step].clone(),
        };
        steps.fold(top.clone(), |marks, step| inner(&marks, step)) == true
    }

    /// The attributes whose known values differ, by more than a spelling of "nothing".
    pub fn differences(&self) -> BTreeSet<&str> {
        let Difference { before, after, .. } = &self.change;
        let names =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let differs = |name: &&str| !self.is_unknown(name) && !same(&before[name], &after[name]);
        names.map(String::as_str).filter(differs).collect()
    }

    /// Whether the apply gives an attribute the value that it had in `old`.
    pub fn restores(&self, name: &str, old: &Self) -> bool {
        !self.is_unknown(name) && same(&self.change.after[name], &old.change.before[name])
    }

    /// The values after the apply. What the code does not set and only the apply will tell, as an
    /// id, is taken from `old`, so that the resource still names the same object.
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
                _ => filled(&after[name], marks),
            };
            values.insert(name.clone(), value);
        }
        values.into()
    }
}

/// A refresh puts a tag that was added by hand into `tags` too.
fn default_tags(values: &Value) -> Value {
    let all = values["tags_all"].as_object().into_iter().flatten();
    all.filter(|(key, _)| values["tags"][key].is_null())
        .map(|(key, it)| (key, it.clone()))
        .collect()
}

fn filled(value: &Value, marks: &Value) -> Value {
    let mut value = value.clone();
    match (&mut value, marks) {
        (_, Value::Bool(true)) => return UNKNOWN.into(),
        (Value::Array(all), Value::Array(marks)) => {
            all.iter_mut().zip(marks).for_each(|(it, marks)| *it = filled(it, marks));
        }
        (Value::Object(all), Value::Object(marks)) => {
            for (key, marks) in marks {
                let inner = all.entry(key).or_insert(Value::Null);
                *inner = filled(inner, marks);
            }
        }
        _ => {}
    }
    value
}

/// Providers write null at first, and an empty value once they have read the object.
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
        Value::Array(all) => all.is_empty(),
        Value::Object(all) => all.is_empty(),
        _ => value.is_null() || *value == "" || *value == false || *value == 0,
    }
}
