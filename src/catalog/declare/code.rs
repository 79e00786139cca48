//! Asks a resource's source facts about one argument: whether it is set, and to what.

use serde_json::Value as Json;

use super::Declarer;
use crate::catalog::schema;
use crate::model::{FromCode, scalar};
use crate::terraform::facts::Argument;

/// Values that the code can set under another name: the resource type, the argument that driftwire
/// compares, and the other argument. `ignore_changes` then has to name the one that is set.
#[rustfmt::skip]
const OTHER_NAMES: [(&str, &str, &str); 9] = [
    ("aws_autoscaling_group", "launch_template.id", "launch_template.name"),
    ("aws_eks_node_group", "launch_template.id", "launch_template.name"),
    ("aws_instance", "user_data", "user_data_base64"),
    ("aws_instance", "vpc_security_group_ids", "security_groups"),
    ("aws_lb", "subnets", "subnet_mapping"),
    ("aws_secretsmanager_secret_version", "secret_string", "secret_binary"),
    ("aws_spot_instance_request", "user_data", "user_data_base64"),
    ("aws_spot_instance_request", "vpc_security_group_ids", "security_groups"),
    ("aws_ssm_parameter", "value", "insecure_value"),
];

/// Whether the code sets an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Set,
    Unset,
    /// It depends on something that is not known, such as a root variable.
    Maybe,
    /// There are no source facts, or none that can be trusted on this.
    NotKnown,
}

impl Declarer<'_> {
    /// What the code says about the argument at a dotted path, if it may set it. The provider takes
    /// `""` for unset where it would otherwise fill in a value, as in a topic's `policy`.
    pub fn argument(&self, path: &str) -> Option<&Argument> {
        let argument = self.code?.arguments.get(path)?;
        let is_empty =
            !argument.assumed && argument.value.as_ref().is_some_and(|value| value == "");
        (!is_empty || schema::usage(self.kind, path) != Some("optional+computed"))
            .then_some(argument)
    }

    /// The argument under which the code sets the value at `path`, which is usually `path` itself.
    pub fn written_as<'p>(&self, path: &'p str) -> &'p str {
        let other = OTHER_NAMES.iter().find(|(kind, name, _)| (*kind, *name) == (self.kind, path));
        let Some(&(.., other)) = other else { return path };
        match (self.argument(path), self.argument(other)) {
            (None, Some(_)) => other,
            (Some(own), Some(alternative)) if own.maybe && !alternative.maybe => other,
            _ => path,
        }
    }

    /// Whether the code sets an argument. A guess from the root variables' defaults counts if the
    /// state bears it out: the default is `t3.micro`, and so is the instance's type.
    pub fn presence(&self, path: &str) -> Presence {
        let Some(code) = self.code else { return Presence::NotKnown };
        match self.argument(path) {
            None if code.assumes_defaults => Presence::NotKnown,
            None => Presence::Unset,
            Some(argument) if !argument.assumed && !argument.maybe => Presence::Set,
            Some(argument) if !argument.assumed => Presence::Maybe,
            Some(Argument { value: Some(guess), .. }) => {
                let is_borne_out = !is_blank(guess) && agrees(guess, &self.resource.get(path));
                if is_borne_out { Presence::Set } else { Presence::Maybe }
            }
            // The guess is that a `dynamic` block is empty.
            Some(_) => {
                let is_collection =
                    matches!(schema::shape(self.kind, path), Some("list" | "set" | "block"));
                let is_empty = is_collection && is_blank(&self.resource.get(path));
                if is_empty { Presence::Unset } else { Presence::Maybe }
            }
        }
    }

    /// Whether each plan reads the argument's value from AWS. In blocks such as `ingress`, a
    /// description does not count, since it does not decide which blocks there are.
    pub fn follows_cloud(&self, path: &str) -> bool {
        let only_in_description = || {
            let prefix = format!("{path}.");
            let following = self
                .code
                .iter()
                .flat_map(|code| &code.arguments)
                .filter(|(_, argument)| argument.follows_cloud);
            following.filter_map(|(nested, _)| nested.strip_prefix(&prefix)).eq(["description"])
        };
        self.argument(path).is_some_and(|argument| argument.follows_cloud) && !only_in_description()
    }

    /// The value that the code gives an argument, where it is certainly set and can be evaluated.
    pub fn code_value(&self, path: &str) -> Option<FromCode<&Json>> {
        let argument =
            self.argument(path).filter(|argument| !argument.maybe && !argument.assumed)?;
        let value = argument.value.as_ref()?;
        // Version 1 has the numbers and booleans inside `jsonencode` as strings.
        let is_document = value.as_str().is_some_and(|text| text.starts_with(['{', '[']));
        if self.code?.assumes_defaults && (is_document || value.is_array() || value.is_object()) {
            return None;
        }
        Some(FromCode { value, assumed: false, partial: argument.partial })
    }

    /// Whether each of these arguments is either certainly unset, or has a value that is wholly
    /// known.
    pub fn knows_all<'p>(&self, mut paths: impl Iterator<Item = &'p str>) -> bool {
        paths.all(|path| match self.argument(path) {
            Some(_) => self.code_value(path).is_some_and(|from_code| !from_code.partial),
            None => self.presence(path) == Presence::Unset,
        })
    }
}

fn is_blank(json: &Json) -> bool {
    match json {
        Json::Array(elements) => elements.is_empty(),
        Json::Object(entries) => entries.is_empty(),
        other => scalar(other).is_none_or(|text| text.is_empty()),
    }
}

/// Whether a value in the state is what the code's value leads to. The state may have a set in
/// another order, and has the attributes of a block that the code leaves out.
fn agrees(from_code: &Json, from_state: &Json) -> bool {
    match (from_code, from_state) {
        (Json::Null, _) => true,
        (Json::Array(ours), Json::Array(theirs)) => {
            let is_in_state = |ours| theirs.iter().any(|theirs| agrees(ours, theirs));
            ours.len() == theirs.len() && ours.iter().all(is_in_state)
        }
        (Json::Object(ours), _) => ours.iter().all(|(key, value)| agrees(value, &from_state[key])),
        _ => scalar(from_code).is_some_and(|text| Some(text) == scalar(from_state)),
    }
}
