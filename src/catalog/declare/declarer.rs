//! Predicts what a plan does about each argument of a resource, from its code and the provider's
//! schema.

use std::collections::BTreeSet;

use super::code::Presence;
use crate::catalog::{names, schema};
use crate::model::{
    Basis, Declaration, DeclaredAs, Owner, PlanOutcome, Reason, ResourceId, Role, Verdict,
};
use crate::terraform::facts::{Code, Provider};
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
            identity: Default::default(),
        }
    }

    /// The verdict for this reason. Its basis is the source if the resource's code is known, unless
    /// the verdict is left to the state in spite of it.
    pub fn plan(&self, reason: Reason) -> PlanOutcome {
        let is_from_code =
            self.code.is_some_and(|code| reason != Reason::NoSource || code.assumes_defaults);
        PlanOutcome { reason, basis: if is_from_code { Basis::Source } else { Basis::State } }
    }

    /// The verdict for this reason, unless `ignore_changes` covers the path, or the code takes the
    /// value there from AWS.
    pub fn unless_ignored(&self, path: &[&str], reason: Reason) -> PlanOutcome {
        if self.ignores(path) {
            return self.plan(Reason::IgnoreChanges);
        }
        let plan = self.plan(reason);
        let would_revert = plan.verdict() == Verdict::Reverts && reason != Reason::Recreates;
        if would_revert && self.code.is_some() && self.follows_cloud(&path.join(".")) {
            return self.plan(Reason::FollowsCloud);
        }
        plan
    }

    /// The same as [`Self::unless_ignored`], for a dotted path.
    pub fn plan_at(&self, path: &str, reason: Reason) -> PlanOutcome {
        self.unless_ignored(&self.written_as(path).split('.').collect::<Vec<_>>(), reason)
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
        use Presence::{Maybe, NotKnown, Set, Unset};
        let path = self.written_as(path);
        let computed = schema::is_computed(self.kind, path);
        let block = path.split_once('.').map(|(block, _)| block);
        if schema::usage(self.kind, path) == Some("computed") {
            return Reason::Unowned;
        }
        let is_partial = |block| self.argument(block).is_some_and(|block| block.partial);
        match (block.map_or(Set, |block| self.presence(block)), self.presence(path)) {
            (NotKnown, _) if block.is_some_and(|block| schema::is_computed(self.kind, block)) => {
                Reason::NoSource
            }
            (Unset, _) => Reason::Omitted,
            (Maybe, _) => Reason::MaybeSet,
            (_, Set) => Reason::Argument,
            _ if !computed => Reason::Default,
            (_, NotKnown) => Reason::NoSource,
            (_, Maybe) => Reason::MaybeSet,
            (_, Unset) if block.is_some_and(is_partial) => Reason::MaybeSet,
            (_, Unset) => Reason::Omitted,
        }
    }

    /// How the resource declares a set that separate resources could declare instead, such as a
    /// group's `ingress`, and the reason for the verdict on it. `ownership` is that of the
    /// argument.
    pub fn inline_or_mirror(&self, path: &str, ownership: Reason) -> (DeclaredAs, Reason) {
        let is_guess = self.argument(path).is_some_and(|argument| argument.assumed);
        match ownership {
            // The state has what a variable's default would declare. But a refresh may have copied
            // that from separate resources, so only the other resources can tell.
            Reason::Argument if is_guess => (DeclaredAs::InlineOrMirror, Reason::NoSource),
            Reason::Argument | Reason::Default => (DeclaredAs::Inline, Reason::Inline),
            Reason::Omitted => (DeclaredAs::Mirror, Reason::Omitted),
            Reason::Unowned => (DeclaredAs::Mirror, Reason::Separate),
            unsure => (DeclaredAs::InlineOrMirror, unsure),
        }
    }
}
