//! A plan is silent on what the code asks for, on what it ignores, and on what it never saw. This
//! tells them apart.

use super::fate::Trial;
use super::opinion::{Opinion, Sought};
use super::why::Why;
use crate::ledger::FindingDetails;
use crate::model::{Basis, DeclaredAs, Reason, Severity, Status, Verdict};
use crate::terraform::plan::Change;

impl Trial<'_> {
    pub(super) fn left_alone(&self, sought: &Sought, before: &[Opinion], after: &[Opinion]) -> Why {
        let FindingDetails { finding, expectation, .. } = self.details;
        // A sealed value cannot be compared, so it is enough that some refresh has found one.
        let was_found = |it: &Opinion| {
            let drift = self.stack.drift.get(&it.declaration.owner.address);
            let is_it = |name: &&str| it.argument.starts_with(name);
            finding.status == Status::Absorbed
                || drift.is_some_and(|drift| drift.differences().iter().any(is_it))
        };
        let shows = |it: &Opinion| sought.is(&it.value) || sought.is_hashed() && was_found(it);
        let own = after.iter().find(|it| it.declared_as.is_separate());
        let was_separate =
            expectation.is_some_and(|expectation| expectation.declared_as.is_separate());
        if after.iter().any(|it| self.stack.change(it.declaration).is_none()) {
            return Why::Unplanned;
        }
        match own {
            Some(own) if !shows(own) => return Why::Unseen,
            Some(own) if self.stack.change(own.declaration).is_some_and(Change::imports) => {
                return Why::Imported;
            }
            Some(_) if !was_separate && sought.item.is_some() => return Why::Asked,
            None if was_separate && self.is_dropped() => return Why::Dropped,
            None if was_separate && self.is_ours && self.owners_change().is_some() => {
                return Why::Unseen;
            }
            None if was_separate => return Why::Unplanned,
            _ => {}
        }
        let is_exclusive = |it: &&Opinion| matches!(it.declared_as, DeclaredAs::Exclusive { .. });
        let exclusive = after.iter().find(is_exclusive);
        let by_exclusive =
            expectation.is_some_and(|expectation| expectation.changed.reason == Reason::Exclusive);
        match own.or(exclusive).or(after.first()) {
            _ if !before.iter().any(shows) && finding.plan == Verdict::Blind => Why::Unowned,
            Some(_) if !before.iter().any(shows) => Why::Unseen,
            Some(opinion) if exclusive.is_some() || !by_exclusive => self.intent(sought, opinion),
            _ => Why::Unplanned,
        }
    }

    /// Why the code accepts the fact as it is: by its source, or else by the plan's constants, or
    /// else by the verdict that the finding was given.
    fn intent(&self, sought: &Sought, opinion: &Opinion) -> Why {
        let finding = self.details.finding;
        let by_verdict = |verdict| match verdict {
            Verdict::Reverts => Why::Asked,
            Verdict::Ignored => Why::Ignored,
            Verdict::Blind => Why::Unowned,
            Verdict::Unknown => Why::Unsure,
        };
        let is_read = self.stack.source.is_some() && opinion.plan.basis == Basis::Source;
        let is_partly_ignored =
            matches!(opinion.declared_as, DeclaredAs::Bound { ignored } if !ignored.is_empty());
        let is_omitted = opinion.plan.reason == Reason::Omitted;
        match &opinion.code {
            _ if is_read && opinion.plan.verdict() != Verdict::Unknown && !is_partly_ignored => {
                by_verdict(opinion.plan.verdict())
            }
            Some(code) if *code == opinion.value => Why::Asked,
            Some(_) if finding.plan == Verdict::Ignored => Why::Ignored,
            // A `dynamic` block, which no plan shows, may add to a constant list.
            Some(_) if *opinion.declared_as == DeclaredAs::Inline && !is_read => Why::Unsure,
            Some(_) => Why::Ignored,
            None if is_omitted && sought.item.is_none() && !opinion.argument.contains('.') => {
                Why::Unowned
            }
            // Calling a grave drift adopted takes more than inference.
            None if finding.plan == Verdict::Reverts
                && finding.plan_basis == Basis::State
                && finding.severity >= Severity::High =>
            {
                Why::Unsure
            }
            None => by_verdict(finding.plan),
        }
    }
}
