//! What a plan shows of a write whose value is not known, and which findings it settles.

use super::fate::Trial;
use super::stack::Stack;
use super::why::{Fate, Why};
use crate::catalog::is_catalogued;
use crate::ledger::{FindingDetails, JournalAction};
use crate::model::{Declaration, Kind, PropertyPath, Status, Verdict};
use crate::terraform::plan::{Action, Scope};

impl Stack<'_> {
    /// A plan does not say whether it was made with `-refresh=false`. It gives itself away if its
    /// refresh found nothing, not even an older drift that any refresh would.
    pub fn seems_unrefreshed(&self, fates: &[(FindingDetails, Why)]) -> bool {
        let is_missed = |(details, why): &(FindingDetails, Why)| {
            *why == Why::Unseen
                && details.finding.plan == Verdict::Reverts
                && self.is_newer_than(details)
        };
        self.plan.drift.is_empty() && fates.iter().any(is_missed)
    }

    /// What a refreshed plan proves of a finding, if anything.
    pub fn settlement(&self, details: &FindingDetails, why: Why) -> Option<JournalAction> {
        let finding = details.finding;
        let is_absorbed = finding.status == Status::Absorbed;
        let can_tell = ![Verdict::Blind, Verdict::Ignored].contains(&finding.plan);
        match why {
            _ if self.plan.errored || !self.is_newer_than(details) => None,
            Why::Overwritten | Why::Recreated if is_absorbed => Some(JournalAction::StillReverted),
            _ if is_absorbed && why.fate() == Fate::Adopted => {
                Some(JournalAction::Cleared("adopted by the code, as a plan showed".into()))
            }
            Why::Clean
                if finding.kind == Kind::Touched && can_tell && self.plan.scope == Scope::Full =>
            {
                Some(JournalAction::Cleared("a later plan found no difference".into()))
            }
            _ => None,
        }
    }

    fn is_newer_than(&self, details: &FindingDetails) -> bool {
        self.plan.time > Some(details.finding.last_seen)
    }
}

impl Trial<'_> {
    /// With no value to look for, all that can be asked is whether the plan found a difference.
    pub(super) fn hidden(&self) -> Why {
        let whys = self.before.iter().map(|declaration| self.hidden_in(declaration));
        let rank = |why: &Why| (*why != Why::Overwritten, *why == Why::Clean);
        // An object that the refresh found deleted is in `after` if the apply creates it.
        let lost = if self.after.is_empty() { Why::Unplanned } else { Why::Recreated };
        self.ending().or(whys.min_by_key(rank)).unwrap_or(lost)
    }

    fn hidden_in(&self, declaration: &Declaration) -> Why {
        let Some(change) = self.stack.change(declaration) else { return Why::Unplanned };
        let is_named = matches!(
            self.details.property.path,
            PropertyPath::Value(_) | PropertyPath::Unidentified(_)
        );
        let argument =
            self.details.expectation.and_then(|it| it.argument.as_deref()?.split('.').next());
        // What is compared by value has findings of its own.
        let may_be_it = |name: &&str| match argument.filter(|_| is_named) {
            Some(argument) => name.starts_with(argument),
            None => !is_catalogued(&change.kind, name),
        };
        let drift = self.stack.drift.get(&declaration.owner.address);
        let found: Vec<_> =
            drift.iter().flat_map(|it| it.differences()).filter(may_be_it).collect();
        let written: Vec<_> = change.differences().into_iter().filter(may_be_it).collect();
        if written.iter().any(|name| is_named || found.contains(name)) {
            Why::Overwritten
        } else if !found.is_empty() || !change.does(Action::NoOp) {
            Why::Hidden
        } else if self.stack.is_newer_than(self.details) {
            Why::Clean
        } else {
            Why::Unseen
        }
    }
}
