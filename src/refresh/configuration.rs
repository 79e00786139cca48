//! Rebuilds what Terraform would send to the provider for a plan.
//!
//! The code's values are not all known, but the state has them as of the last apply. So the
//! configuration is the state's value for each argument that the code sets, and null for the rest.

use serde_json::Value as Json;

use super::values::{elements, is_zero, normal};
use super::{Difference, Field, Shape, Usage};
use crate::terraform::facts::Code;

/// Source facts record no argument that is nested in more blocks than this.
const KNOWN_DEPTH: usize = 4;

/// What to do with an argument that the code may or may not set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assume {
    Set,
    Omitted,
}

/// A resource's arguments as the provider would get them.
pub struct Configuration<'a> {
    shape: &'a Shape,
    pub values: Json,
}

impl<'a> Configuration<'a> {
    pub(super) fn new(
        shape: &'a Shape,
        stored: &Json,
        live: &Json,
        code: Option<&Code>,
        differences: &[Difference],
        assume: Assume,
    ) -> Self {
        let mut values =
            Builder { code, differences, assume }.block(shape, stored, &mut Vec::new());
        // The provider has no `default_tags` here, so the tags are made to match what it read.
        if let Some(tags) = live.get("tags").filter(|_| live.get("tags_all").is_some()) {
            values["tags"] = tags.clone();
        }
        Self { shape, values }
    }

    /// What Terraform proposes to the provider: the configuration, with the value from `prior` for
    /// each computed attribute that it omits.
    pub fn proposal(&self, prior: &Json) -> Json {
        propose(self.shape, &self.values, prior)
    }
}

struct Builder<'a> {
    code: Option<&'a Code>,
    differences: &'a [Difference],
    assume: Assume,
}

impl Builder<'_> {
    fn block(&self, shape: &Shape, stored: &Json, path: &mut Vec<String>) -> Json {
        let mut value_of = |(name, field): (&String, &Field)| {
            path.push(name.clone());
            let value = self.field(field, &stored[name], path);
            path.pop();
            (name.clone(), value)
        };
        shape.fields().map(&mut value_of).collect()
    }

    fn field(&self, field: &Field, stored: &Json, path: &mut Vec<String>) -> Json {
        let is_in_question = self.differences.iter().any(|difference| difference.overlaps(path));
        let is_set = match (field.usage, self.is_in_code(path)) {
            (Usage::Required | Usage::RequiredBlock, _) => true,
            (Usage::Computed, _) => false,
            _ if *path == ["id"] || *path == ["tags_all"] => false,
            // The provider's own region may be another.
            _ if *path == ["region"] => true,
            (_, Some(is_set)) => is_set,
            // The state has either the code's value or the default, and a plan is the same for both.
            (Usage::Optional, None) => {
                stored.is_boolean() || stored.is_number() || !is_zero(stored)
            }
            (_, None) if is_in_question => self.assume == Assume::Set,
            (Usage::Block, None) => true,
            (Usage::OptionalComputed, None) => false,
        };
        match &field.shape {
            _ if !is_set || stored.is_null() => field.unset(),
            _ if !field.is_block() => stored.clone(),
            Shape::List(inner) | Shape::Set(inner) => {
                elements(stored).iter().map(|element| self.block(inner, element, path)).collect()
            }
            Shape::Object(_) => self.block(&field.shape, stored, path),
            Shape::Map(_) | Shape::Scalar => stored.clone(),
        }
    }

    /// Whether the code sets the argument, or `None` if that is not known.
    fn is_in_code(&self, path: &[String]) -> Option<bool> {
        let code = self.code?;
        match code.arguments.get(&path.join(".")) {
            Some(argument) => (!argument.maybe && !argument.assumed).then_some(true),
            None if code.assumes_defaults || path.len() > KNOWN_DEPTH => None,
            None if path.len() == 1 => Some(false),
            None => {
                // Nothing is recorded inside a block that is not wholly known.
                let outer = code.arguments.get(&path[..path.len() - 1].join("."))?;
                let prefix = format!("{}.", path[..path.len() - 1].join("."));
                let has_inner = code.arguments.keys().any(|other| other.starts_with(&prefix));
                (has_inner || !outer.maybe && !outer.partial).then_some(false)
            }
        }
    }
}

fn propose(shape: &Shape, configured: &Json, prior: &Json) -> Json {
    let value_of = |(name, field): (&String, &Field)| {
        let (configured, prior) = (&configured[name], &prior[name]);
        let value = match (&field.shape, field.usage) {
            (_, Usage::Computed | Usage::OptionalComputed) if configured.is_null() => prior.clone(),
            _ if !field.is_block() || configured.is_null() => configured.clone(),
            (Shape::List(inner), _) => {
                let all = elements(configured).iter().enumerate();
                all.map(|(position, element)| propose(inner, element, &prior[position])).collect()
            }
            // A block in a set has no position. It is the prior one that it would leave unchanged.
            (Shape::Set(inner), _) => {
                let propose_one = |element| {
                    let mut proposals =
                        elements(prior).iter().map(|prior| (propose(inner, element, prior), prior));
                    let unchanged = proposals
                        .find(|(proposal, prior)| normal(inner, proposal) == normal(inner, prior));
                    unchanged.map_or_else(
                        || propose(inner, element, &Json::Null),
                        |(proposal, _)| proposal,
                    )
                };
                elements(configured).iter().map(propose_one).collect()
            }
            (Shape::Object(_), _) => propose(&field.shape, configured, prior),
            (Shape::Map(_) | Shape::Scalar, _) => configured.clone(),
        };
        (name.clone(), value)
    };
    shape.fields().map(value_of).collect()
}
