//! Reads the verdict on each difference from the provider's plans.

use serde_json::Value as Json;

use super::values::without_unknowns;
use super::{Assume, Difference, Refresh, compare, mirrors};
use crate::model::{Basis, PlanOutcome, Reason, Verdict};
use crate::terraform::facts::list_index;

/// The provider's answer to a plan.
pub struct Planned {
    /// The resource after the apply.
    pub values: Json,
    /// The paths, without indexes, at which a change takes a new resource.
    pub replace_paths: Vec<Vec<String>>,
}

/// What some plan changes.
#[derive(Clone)]
pub struct Plan {
    changed_paths: Vec<Vec<String>>,
    replace_paths: Vec<Vec<String>>,
}

/// The plans of one resource. One that the provider refused is `None`.
#[derive(Default)]
pub struct Plans {
    /// The plan if the code sets each argument that it may set, and if it omits them all.
    pub if_set: Option<Plan>,
    pub if_omitted: Option<Plan>,
    /// The second of those again, but from the state's own values. What it changes cannot be
    /// omitted, or the last apply would have changed it too.
    pub if_omitted_before: Option<Plan>,
}

impl Plans {
    /// Whether what the code sets decides the verdict on any of these differences.
    pub fn disagree_on(&self, differences: &[Difference]) -> bool {
        let changes =
            |plan: &Option<Plan>, difference| plan.as_ref().map(|plan| plan.changes(difference));
        differences.iter().any(|difference| {
            changes(&self.if_set, difference) != changes(&self.if_omitted, difference)
        })
    }
}

impl Plan {
    fn changes(&self, difference: &Difference) -> bool {
        self.changed_paths.iter().any(|path| difference.overlaps(path))
    }
}

impl Refresh<'_> {
    /// What the provider's answer changes in `prior`.
    pub fn plan(&self, prior: &Json, planned: Planned) -> Plan {
        let values = without_unknowns(&planned.values, prior);
        let changed = compare::differences(&self.schema.shape, prior, &values, &self.masker);
        Plan {
            changed_paths: changed.into_iter().map(|change| change.steps).collect(),
            replace_paths: planned.replace_paths,
        }
    }
}

/// The verdict, and whether the apply replaces the resource. Returns `None` if the difference is
/// no drift after all.
pub fn of(
    refresh: &Refresh,
    difference: &Difference,
    plans: &Plans,
) -> Option<(PlanOutcome, Option<bool>)> {
    let code = refresh.code();
    let changes = |plan: &Option<Plan>| plan.as_ref().map(|plan| plan.changes(difference));
    let is_surely_set = changes(&plans.if_omitted_before) == Some(true);
    let is_configured = || {
        difference
            .is_set_in(&refresh.configuration(std::slice::from_ref(difference), Assume::Set).values)
    };
    let reason = match (changes(&plans.if_set), changes(&plans.if_omitted)) {
        (None, _) => Reason::NotPlanned,
        (Some(true), if_omitted) if if_omitted == Some(true) || is_surely_set => Reason::Planned,
        (Some(true), _) if code.is_some() => Reason::MaybeSet,
        (Some(true), _) => Reason::NoSource,
        // The provider takes the two texts for the same, as it may `Gp3` and `gp3`.
        (Some(false), _) if difference.is_blank || difference.is_text && is_configured() => {
            return None;
        }
        (Some(false), _) if is_configured() => Reason::NeverCompared,
        (Some(false), _) => Reason::Omitted,
    };
    let basis = if code.is_some() { Basis::Source } else { Basis::State };
    let plan = PlanOutcome { reason, basis };
    if plan.verdict() != Verdict::Reverts && mirrors::is_declared_elsewhere(refresh, difference) {
        return None;
    }
    let follows_cloud = (1..=difference.steps.len()).any(|length| {
        let argument =
            code.and_then(|code| code.arguments.get(&difference.steps[..length].join(".")));
        let has_inner = code.is_some_and(|code| {
            length < difference.steps.len()
                && code.arguments.contains_key(&difference.steps[..=length].join("."))
        });
        argument.is_some_and(|argument| argument.follows_cloud) && !has_inner
    });
    let reason = match ignoring(refresh, difference) {
        Some(Reason::IgnoreChanges) => Reason::IgnoreChanges,
        Some(partly) if plan.verdict() == Verdict::Reverts => partly,
        None if plan.verdict() == Verdict::Reverts && follows_cloud => Reason::FollowsCloud,
        _ => reason,
    };
    let replaces = |plan: &Plan| plan.replace_paths.iter().any(|path| difference.overlaps(path));
    Some((plan.with_reason(reason), plans.if_set.as_ref().map(replaces)))
}

/// Whether `ignore_changes` covers the difference, or may. Terraform applies it, not the provider.
fn ignoring(refresh: &Refresh, difference: &Difference) -> Option<Reason> {
    let reason = |ignored: &Vec<String>| {
        let (indexes, names): (Vec<_>, Vec<_>) =
            ignored.iter().cloned().partition(|step| list_index(step).is_some());
        // `rule[0]` is all of `rule` only if there is no other block to tell it from.
        let is_whole = indexes.is_empty()
            || indexes.iter().all(|index| index == "[0]")
                && difference.argument.block.is_none()
                && (difference.argument.member.is_none()
                    || difference.steps.len() > names.len()
                    || ignored.last() == names.last());
        if difference.steps.starts_with(&names) && is_whole {
            Some(Reason::IgnoreChanges)
        } else {
            difference.overlaps(&names).then_some(Reason::PartlyIgnored)
        }
    };
    let reasons = refresh.code()?.ignore_changes.iter().filter_map(reason);
    reasons.min_by_key(|reason| *reason != Reason::IgnoreChanges)
}
