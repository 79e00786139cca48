//! The result of comparing one property: which observed value counts, and which call caused the
//! drift.

use jiff::Timestamp;

use super::Effect;
use crate::model::{DeclaredAs, Expectation, ObservedValue, Op, PropertyValue, WriteDetails};

/// A period in which a property differed from what was expected.
pub struct Drift<'a> {
    /// `None` if the resource is unmanaged.
    pub expectation: Option<Expectation>,
    /// The consecutive values that differed, oldest first.
    pub run: Vec<ObservedValue<'a>>,
    /// The value from the call that made the property what it is at the end of the run.
    pub cause: ObservedValue<'a>,
    /// Another call in the same second as the last one set a different value.
    pub tied: bool,
}

impl Drift<'_> {
    /// The writes in the run that made or edited an undeclared child which is still there.
    pub fn children(&self) -> impl Iterator<Item = &WriteDetails> {
        let writes = self.run.iter().filter_map(|observed| observed.observation.change.op.write());
        writes.filter(|details| details.live_child().is_some())
    }

    /// Whether the call removed a setting that is a Terraform resource of its own, as
    /// `DeleteBucketPolicy` does.
    pub fn deletes_its_resource(&self) -> bool {
        self.cause.unsets()
            && self
                .expectation
                .as_ref()
                .is_some_and(|expectation| expectation.declared_as == DeclaredAs::Dedicated)
    }
}

/// How a property's observed values compare with what is expected.
pub struct Comparison<'a> {
    /// The current drift, if there is any.
    pub drift: Option<Drift<'a>>,
    /// If there is no current drift, the last manual drift that a later call ended.
    pub ended: Option<Drift<'a>>,
    /// The value that counts as the latest. There is none if all are superseded or waiting.
    pub decisive: Option<ObservedValue<'a>>,
    /// The state has the decisive value.
    pub is_in_state: bool,
    /// The effect of the latest call, if it is not drift.
    pub effect: Effect,
    /// When to compare again, even if nothing changes.
    pub due: Option<Timestamp>,
}

impl<'a> Comparison<'a> {
    /// Finds the drift in `observed_values`, whose last value must be the decisive one.
    pub fn of(
        observed_values: &[ObservedValue<'a>],
        expectation: Option<&Expectation>,
        tied: bool,
        is_drift: impl Fn(&ObservedValue) -> bool,
    ) -> Self {
        let drift_ending_at = |end: usize, tied| {
            let last = &observed_values[end];
            let before_run =
                observed_values[..end].iter().rposition(|observed| !is_drift(observed));
            let start = before_run.map_or(0, |position| position + 1);
            let run = observed_values[start..=end].to_vec();
            // Saving a console form sends its unchanged fields again, so the cause is the first
            // call that set the value. Hidden values may all differ, so there it is the last.
            let repeats = run.iter().rev().take_while(|observed| observed.actual == last.actual);
            let cause = match last.actual {
                PropertyValue::Hidden => last,
                // A read cannot tell which of several calls made the change, so the last is named.
                _ if matches!(last.observation.change.op, Op::Read { .. }) => {
                    repeats.clone().find(|observed| !observed.call().is_live_read()).unwrap_or(last)
                }
                _ => repeats.last().unwrap_or(last),
            };
            Drift { expectation: expectation.cloned(), cause: cause.clone(), run, tied }
        };
        let decisive = observed_values.last();
        let drift = decisive
            .filter(|observed| is_drift(observed))
            .map(|_| drift_ending_at(observed_values.len() - 1, tied));
        let last_manual_drift = observed_values
            .iter()
            .rposition(|observed| !observed.by_terraform() && is_drift(observed));
        let ended =
            last_manual_drift.filter(|_| drift.is_none()).map(|end| drift_ending_at(end, false));
        let effect = match decisive {
            None => Effect::Superseded,
            Some(observed) if observed.by_terraform() => Effect::Confirmed,
            Some(_) => Effect::Unchanged,
        };
        Self { drift, ended, decisive: decisive.cloned(), is_in_state: false, effect, due: None }
    }

    /// Whether the property's object, or that object's parent, has been deleted.
    pub fn is_gone(&self) -> bool {
        self.decisive.as_ref().is_some_and(|observed| observed.actual == PropertyValue::Gone)
    }

    /// Makes the comparison due at `deadline`, unless it is already due earlier.
    pub fn recheck_by(&mut self, deadline: Option<Timestamp>) {
        self.due = self.due.into_iter().chain(deadline).min();
    }
}

/// Sorts the values of the latest second by `rank`, so that the highest is last and counts.
/// CloudTrail's times are whole seconds, so their real order is not known. Returns whether there is
/// a tie: another call in that second set a different value.
pub fn put_decisive_last<K: Ord>(
    observed_values: &mut [ObservedValue],
    rank: impl Fn(&ObservedValue) -> K,
) -> bool {
    let Some(time) = observed_values.last().map(|observed| observed.call().time) else {
        return false;
    };
    let latest_start = observed_values.partition_point(|observed| observed.call().time < time);
    let (earlier, latest) = observed_values.split_at_mut(latest_start);
    // A live read breaks a tie in the second before it. If a rule was added and revoked in one
    // second and AWS still has it, the add came last.
    if let [live_read] = &*latest
        && live_read.call().is_live_read()
        && let Some(previous_time) = earlier.last().map(|observed| observed.call().time)
    {
        let start = earlier.partition_point(|observed| observed.call().time < previous_time);
        earlier[start..].sort_by_key(|observed| observed.actual == live_read.actual);
    }
    latest.sort_by_key(rank);
    latest.split_last().is_some_and(|(last, others)| {
        others.iter().any(|other| other.call().id != last.call().id && other.actual != last.actual)
    })
}
