//! Predicts what a plan does about each argument of a resource, from its code and the provider's
//! schema.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::catalog::{names, schema};
use crate::model::{Basis, Declaration, FromCode, Owner, PlanOutcome, Reason, ResourceId, Role};
use crate::terraform::facts::{Argument, Code, Provider};
use crate::terraform::state::Resource;

/// One resource in a state, with everything that is needed to build its declarations.
pub struct Declarer<'a> {
    pub resource: &'a Resource<'a>,
    /// The resource's type as the tables name it: `aws_lb` for an `aws_alb`.
    pub kind: &'a str,
    /// The resource's block in the code, if the source facts have it.
    pub code: Option<&'a Code>,
    pub provider: Option<&'a Provider>,
    /// The ids of the state's VPCs that are not default VPCs.
    pub custom_vpcs: &'a BTreeSet<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub(super) owner: Owner,
    /// Whether only the names in the declarations will be read, so that values can be skipped.
    /// Extra names are harmless, but a missing one hides the resource.
    pub names_only: bool,
}

impl Declarer<'_> {
    /// A declaration of the object `name`, with no settings or sets yet.
    pub fn declaration(&self, name: ResourceId, role: Role) -> Declaration {
        Declaration {
            account: self.account.clone(),
            region: self.region.clone().filter(|_| !names::is_global(&name)),
            name,
            owner: self.owner.clone(),
            role,
            parent: None,
            aliases: Vec::new(),
            delegates: Vec::new(),
            guards_access: false,
            plan: self.unless_ignored(&[], Reason::HiddenValue),
            deleted: self.plan(Reason::Recreates),
            settings: Vec::new(),
            sets: Vec::new(),
            secret_hashes: None,
        }
    }

    /// The verdict for this reason. Its basis is the source if the resource's code is known.
    pub fn plan(&self, reason: Reason) -> PlanOutcome {
        PlanOutcome {
            reason,
            basis: if self.code.is_some() { Basis::Source } else { Basis::State },
        }
    }

    /// Whether `ignore_changes` covers the path, or a block or map that contains it. Only
    /// `ignore_changes = all` covers the empty path.
    pub fn ignores(&self, path: &[&str]) -> bool {
        let covers =
            |ignored: &Vec<String>| path.get(..ignored.len()).is_some_and(|start| start == ignored);
        self.code.is_some_and(|code| code.ignore_changes.iter().any(covers))
    }

    /// The verdict for this reason, unless `ignore_changes` covers the path.
    pub fn unless_ignored(&self, path: &[&str], reason: Reason) -> PlanOutcome {
        self.plan(if self.ignores(path) { Reason::IgnoreChanges } else { reason })
    }

    /// The same as [`Self::unless_ignored`], for a dotted path.
    pub fn plan_at(&self, path: &str, reason: Reason) -> PlanOutcome {
        self.unless_ignored(&path.split('.').collect::<Vec<_>>(), reason)
    }

    /// The verdict on a change to the argument at a dotted path.
    pub fn argument_plan(&self, path: &str) -> PlanOutcome {
        self.plan_at(path, self.ownership(path))
    }

    /// Why a plan would or would not revert a change to an argument, leaving `ignore_changes`
    /// aside.
    ///
    /// A block counts as computed: if the code omits it, any value inside it is accepted.
    pub fn ownership(&self, path: &str) -> Reason {
        let computed = schema::is_computed(self.kind, path);
        let block = path.split_once('.').map(|(block, _)| block);
        if schema::usage(self.kind, path) == Some("computed") {
            return Reason::Unowned;
        } else if self.code.is_none() {
            let certain =
                !computed && block.is_none_or(|block| !schema::is_computed(self.kind, block));
            return if certain { Reason::Default } else { Reason::NoSource };
        }
        match (block.map(|block| self.argument(block)), self.argument(path)) {
            (Some(None), _) => Reason::Omitted,
            (Some(Some(block)), _) if block.maybe => Reason::MaybeSet,
            (_, Some(argument)) if !argument.maybe => Reason::Argument,
            _ if !computed => Reason::Default,
            (_, Some(_)) => Reason::MaybeSet,
            (Some(Some(block)), None) if block.partial => Reason::MaybeSet,
            (_, None) => Reason::Omitted,
        }
    }

    /// What the code says about the argument at a dotted path, if it may set it.
    pub fn argument(&self, path: &str) -> Option<&Argument> {
        self.code?.arguments.get(path)
    }

    /// The value that the code gives an argument, where it is set and can be evaluated.
    pub fn code_value(&self, path: &str) -> Option<FromCode<&Json>> {
        let argument = self.argument(path).filter(|argument| !argument.maybe)?;
        Some(FromCode {
            value: argument.value.as_ref()?,
            assumed: argument.assumed,
            partial: argument.partial,
        })
    }
}
