//! Does for one resource what `terraform plan` does: compares what the provider reads with the
//! state, and works out from the provider's plan whether each difference will be undone.
//!
//! Nothing here talks to the provider. `responder::inspect` does, and passes the answers in:
//!
//! 1. The provider upgrades the stored resource, and reads it from AWS.
//! 2. [`Refresh::differences`] compares the two at the leaves of the resource's arguments.
//! 3. [`Configuration`] rebuilds what the code would send, and the provider plans that.
//! 4. [`Refresh::finish`] gives each difference its verdict, and returns a [`Reading`].

mod compare;
mod configuration;
mod import;
mod masking;
mod mirrors;
mod schema;
mod values;
mod verdict;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value as Json;

pub use self::compare::Difference;
pub use self::configuration::{Assume, Configuration};
pub use self::import::import_blocks;
use self::masking::Masker;
pub use self::schema::{Field, Schema, Shape, Usage};
pub use self::values::UNKNOWN;
pub use self::verdict::{Planned, Plans};
use crate::catalog::ParsedState;
use crate::model::{
    ArgumentPath, Declaration, PlanOutcome, PropertyValue, Severity, Value, scalar,
};
use crate::terraform::facts::Code;
use crate::terraform::state::Resource;

/// One resource, as its state has it and as the provider has just read it.
pub struct Refresh<'a> {
    state: &'a ParsedState,
    resource: &'a Resource<'a>,
    schema: &'a Schema,
    masker: Masker,
    /// The state's values, upgraded to the provider's schema.
    pub stored: Json,
    /// The values in AWS. They are null if the resource is gone.
    pub live: Json,
}

/// What a read showed of one resource. It has no secret in plain text.
pub struct Reading {
    /// The serial of the state that it was compared with.
    pub serial: u64,
    /// When that state was written.
    pub written: Option<Timestamp>,
    pub is_gone: bool,
    /// The arguments that differ, of those that the catalogue does not compare.
    pub changes: Vec<ArgumentChange>,
    /// What the catalogue makes of the values in the state, and of those in AWS.
    pub stored: Vec<Declaration>,
    pub live: Vec<Declaration>,
    in_state: BTreeMap<ArgumentPath, Value>,
    in_code: BTreeMap<ArgumentPath, Value>,
}

/// An argument that differs from the state, and what a plan does about it.
pub struct ArgumentChange {
    pub argument: ArgumentPath,
    /// `None` for a member that is not there.
    pub actual: Option<Value>,
    pub is_secret: bool,
    pub risk: Option<Severity>,
    pub plan: PlanOutcome,
    pub replaces: Option<bool>,
}

impl Reading {
    /// The argument's value in the state, or `None` for a member that is not there.
    pub fn in_state(&self, argument: &ArgumentPath) -> Option<Value> {
        let key = ArgumentPath { resource: None, ..argument.clone() };
        self.in_state.get(&key).cloned().or(argument.member.is_none().then(Value::default))
    }

    /// The argument's value in the code, if that is known.
    pub fn in_code(&self, argument: &ArgumentPath) -> Option<PropertyValue> {
        let key = ArgumentPath { resource: None, ..argument.clone() };
        self.in_code.get(&key).cloned().map(PropertyValue::value)
    }
}

impl<'a> Refresh<'a> {
    pub fn new(
        state: &'a ParsedState,
        resource: &'a Resource<'a>,
        schema: &'a Schema,
        [stored, live]: [Json; 2],
    ) -> Self {
        let masker = Masker::new(resource, state.secret_hashes());
        Self { state, resource, schema, masker, stored, live }
    }

    fn code(&self) -> Option<&'a Code> {
        self.state.origin().facts.as_ref()?.code(&self.resource.address)
    }

    /// The values in AWS, without the attributes that the provider has gained since the state was
    /// written. The state says nothing of those.
    fn comparable(&self) -> Json {
        let raw = self.resource.all();
        values::without_new_attributes(&self.schema.shape, &raw, &self.stored, &self.live)
    }

    /// The arguments that differ, except those that the catalogue reports.
    pub fn differences(&self) -> Vec<Difference> {
        if self.live.is_null() {
            return Vec::new();
        }
        let mut found = compare::differences(
            &self.schema.shape,
            &self.stored,
            &self.comparable(),
            &self.masker,
        );
        if !found.is_empty() {
            let declarations = self.declare(&self.stored);
            found.retain(|difference| !mirrors::is_catalogued(self, &declarations, difference));
        }
        found
    }

    /// What the code would send to the provider. Where it is not known whether the code sets an
    /// argument in one of `differences`, `assume` decides.
    pub fn configuration(&self, differences: &[Difference], assume: Assume) -> Configuration<'a> {
        Configuration::new(
            &self.schema.shape,
            &self.stored,
            &self.live,
            self.code(),
            differences,
            assume,
        )
    }

    /// What the catalogue makes of the resource if it has these values.
    fn declare(&self, values: &Json) -> Vec<Declaration> {
        let values = values.as_object().map(|values| self.resource.with_attributes(values.clone()));
        values.map(|resource| self.state.declare_resource(&resource)).unwrap_or_default()
    }

    /// Gives each difference its verdict, and drops those that turn out to mean nothing.
    pub fn finish(self, differences: Vec<Difference>, plans: &Plans) -> Reading {
        let change = |difference: Difference| {
            let (plan, replaces) = verdict::of(&self, &difference, plans)?;
            let Difference { argument, new, is_secret, risk, .. } = difference;
            Some(ArgumentChange { argument, actual: new, is_secret, risk, plan, replaces })
        };
        let changes = differences.into_iter().filter_map(change).collect();
        let in_state = compare::leaves(&self.schema.shape, &self.stored, &self.masker);
        Reading {
            serial: self.state.serial(),
            written: self.state.origin().written,
            is_gone: self.live.is_null(),
            changes,
            stored: self.declare(&self.stored),
            live: self.declare(&self.comparable()),
            in_code: self.values_in_code(&in_state),
            in_state,
        }
    }

    /// The plain values on which the code agrees with the state.
    fn values_in_code(
        &self,
        in_state: &BTreeMap<ArgumentPath, Value>,
    ) -> BTreeMap<ArgumentPath, Value> {
        let is_in_code = |(argument, value): &(&ArgumentPath, &Value)| {
            let written = self.code().and_then(|code| code.arguments.get(&argument.path));
            let written =
                written.filter(|written| !written.maybe && !written.assumed && !written.partial);
            let texts =
                written.and_then(|written| scalar(written.value.as_ref()?)).zip(value.text());
            argument.member.is_none()
                && texts.is_some_and(|(ours, theirs)| values::mean_the_same(&ours, theirs))
        };
        in_state
            .iter()
            .filter(is_in_code)
            .map(|(argument, value)| (argument.clone(), value.clone()))
            .collect()
    }
}

#[cfg(test)]
mod tests;
