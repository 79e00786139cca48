//! Weighs the readings of one fact: which one counts, and whether it is drift.

use jiff::{SignedDuration, Timestamp};

use super::comparison::{Comparison, put_decisive_last};
use super::{Context, Effect, baseline};
use crate::catalog;
use crate::drift::severity::rate;
use crate::drift::view::View;
use crate::ledger::PropertyHistory;
use crate::model::{
    CurrentExpectation, DeclaredAs, Expectation, ObservedValue, Property, PropertyPath,
    PropertyValue, Reason, Severity,
};

/// How long a conclusion that an unreadable state might change stays under watch.
const PROVISIONAL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Comparer<'c> {
    pub context: &'c Context<'c>,
    pub view: &'c View<'c>,
    /// Some state is older than one that this dossier has been judged against.
    pub stale: bool,
    /// Calls up to this time were judged against other declarations.
    pub history_from: Option<Timestamp>,
}

impl Comparer<'_> {
    pub fn current_expectation(
        &self,
        history: &PropertyHistory,
        observed_values: &[ObservedValue],
    ) -> Option<CurrentExpectation> {
        let bound = history.baseline.as_ref().and_then(|expectation| expectation.expected.id());
        self.view.current_expectation(&history.property, observed_values, bound)
    }

    pub fn compare<'a>(
        &self,
        history: &mut PropertyHistory,
        all: &[ObservedValue<'a>],
    ) -> Comparison<'a> {
        let current = self.current_expectation(history, all);
        let stays_quiet =
            current.as_ref().is_some_and(|current| self.mark_superseded(history, all, current));
        let remaining = all
            .iter()
            .filter(|it| !stays_quiet && Some(it.call().time) > history.superseded_through);
        let observed_values: Vec<_> = remaining.cloned().collect();
        let unjudged = &observed_values
            [observed_values.partition_point(|it| Some(it.call().time) <= self.history_from)..];

        let expectation = match (&history.baseline, &current) {
            (Some(kept), _) => baseline::refreshed(kept, current.as_ref()),
            (None, Some(current)) => {
                baseline::first(&history.property, current, unjudged, self.context.index)
            }
            (None, None) => return self.unmanaged(&history.property, observed_values),
        };
        let mut comparison = self.compare_with(&history.property, &expectation, observed_values);

        let state_differs =
            current.as_ref().is_none_or(|it| it.expectation.expected != expectation.expected);
        let waiting = comparison.effect == Effect::Waiting;
        let keep = comparison.drift.is_some() || waiting || state_differs && !comparison.is_gone();
        if let (Some(current), Some(observed)) = (&current, &comparison.decisive) {
            let in_sight = self.context.index.state_of(&expectation.owner).is_some();
            comparison.is_in_state =
                in_sight && current.expectation.expected.agrees(&observed.actual);
            // A state that could not be read may declare what was removed.
            if self.context.index.incomplete
                && observed.actual == PropertyValue::Absent
                && !observed.by_terraform()
            {
                comparison.watch_until(self.pending(observed, PROVISIONAL));
            } else if in_sight
                && !self.stale
                && self.view.shows(&history.property, &observed.actual, current)
            {
                history.agreed = Some((observed.call().id.clone(), observed.actual.clone()));
            }
        }
        history.baseline = keep.then_some(expectation);
        comparison
    }

    /// Spends a reading that the state once agreed with and no longer does: Terraform has seen the
    /// cloud since. Returns whether such a reading is merely to be passed over, as it is when the
    /// state at hand is an old one.
    fn mark_superseded(
        &self,
        history: &mut PropertyHistory,
        observed_values: &[ObservedValue],
        current: &CurrentExpectation,
    ) -> bool {
        let Some((call, actual)) = &history.agreed else { return false };
        let agreed =
            observed_values.iter().find(|it| it.call().id == *call && it.actual == *actual);
        let Some(agreed) = agreed.filter(|_| !self.view.shows(&history.property, actual, current))
        else {
            return false;
        };
        let time = agreed.call().time;
        if self.stale {
            return history.baseline.is_none()
                && observed_values.iter().all(|it| it.call().time <= time);
        }
        // An apply that was under way when a person stepped in writes its state afterwards.
        let overtaken = |earlier: &ObservedValue| {
            let age = time.duration_since(earlier.call().time);
            earlier.by_terraform()
                && (SignedDuration::ZERO..=self.context.config.settle_cap()).contains(&age)
                && current.expectation.expected.agrees(&earlier.actual)
        };
        let superseded = match history.baseline {
            // Later drift explains why the state moved, and rests on the same baseline.
            Some(_) => observed_values.iter().all(|it| it.call().time <= time),
            None => agreed.by_terraform() || !observed_values.iter().any(overtaken),
        };
        if superseded {
            history.superseded_through = history.superseded_through.max(Some(time));
            history.baseline = None;
        }
        history.agreed = None;
        false
    }

    fn compare_with<'a>(
        &self,
        property: &Property,
        expectation: &Expectation,
        mut observed_values: Vec<ObservedValue<'a>>,
    ) -> Comparison<'a> {
        let drifted = |observed: &ObservedValue| {
            let confirmed = observed.by_terraform()
                && self.confirmed_by_a_write(property, expectation, observed);
            !confirmed && !expectation.expected.agrees(&observed.actual)
        };
        let mut due = None;
        loop {
            let tied = put_decisive_last(&mut observed_values, |observed| {
                let severity = rate(
                    property,
                    &expectation.expected,
                    &observed.actual,
                    expectation.guards_access,
                );
                let rank = match (observed.by_terraform(), drifted(observed)) {
                    _ if observed.actual == PropertyValue::Gone => 4,
                    (false, true) => 3,
                    (true, false) => 2,
                    (true, true) => 1,
                    (false, false) => 0,
                };
                (rank, severity, observed.actual != PropertyValue::Absent)
            });
            let mut comparison = Comparison::of(&observed_values, Some(expectation), tied, drifted);
            let unconfirmed =
                comparison.drift.as_ref().map(|it| &it.cause).filter(|it| it.by_terraform());
            match unconfirmed.and_then(|cause| self.next_look(expectation, cause)) {
                // While Terraform's call waits for its state, the finding stays as it was before.
                Some(deadline) => {
                    due = Some(deadline);
                    observed_values.pop();
                }
                None => {
                    if due.is_some() {
                        (comparison.due, comparison.effect) = (due, Effect::Waiting);
                    } else if comparison.effect == Effect::Unchanged {
                        // A person overtook an apply, whose state may be still to come.
                        let overtaken = observed_values
                            .iter()
                            .rfind(|it| it.by_terraform())
                            .filter(|it| drifted(it));
                        comparison.due = overtaken
                            .and_then(|it| self.pending(it, self.context.config.settle_cap()));
                    }
                    return comparison;
                }
            }
        }
    }

    /// Only what a person creates, or opens up, is worth recording outside the watched states.
    fn unmanaged<'a>(
        &self,
        property: &Property,
        mut observed_values: Vec<ObservedValue<'a>>,
    ) -> Comparison<'a> {
        let notable = |observed: &ObservedValue| {
            let severity = rate(property, &PropertyValue::Absent, &observed.actual, false);
            let opens = match (&property.path, &observed.actual) {
                (PropertyPath::Existence, PropertyValue::Present { .. }) => true,
                (PropertyPath::Existence, PropertyValue::Absent) => severity == Severity::Critical,
                (_, PropertyValue::Present { .. } | PropertyValue::Became(_)) => {
                    severity >= Severity::High
                }
                _ => false,
            };
            opens && !observed.by_terraform() && catalog::by_design(observed.call()).is_none()
        };
        let tied = put_decisive_last(&mut observed_values, |observed| {
            let severity = rate(property, &PropertyValue::Absent, &observed.actual, false);
            (observed.actual == PropertyValue::Gone, notable(observed), severity)
        });
        let mut comparison = Comparison::of(&observed_values, None, tied, notable);
        let Some(latest) = observed_values.last() else { return comparison };
        let (config, incomplete) = (self.context.config, self.context.index.incomplete);
        let since = comparison.drift.as_ref().map_or(latest, |drift| &drift.cause);
        let settling = self.pending(since, config.settle());

        comparison.effect = match settling {
            Some(_) => Effect::Waiting,
            None if incomplete => Effect::Undecided,
            None => Effect::Unwatched,
        };
        if comparison.effect != Effect::Unwatched {
            (comparison.drift, comparison.ended) = (None, None);
        }
        // A slow apply may yet write the state that holds the object.
        let watch = if incomplete { PROVISIONAL } else { config.settle_cap() };
        comparison.watch_until(settling.or(self.pending(latest, watch)));
        comparison
    }

    /// A call with no value to compare is confirmed by any later write of its state. The resource
    /// behind an uncatalogued call is not known, so there any state will do.
    fn confirmed_by_a_write(
        &self,
        property: &Property,
        expectation: &Expectation,
        observed: &ObservedValue,
    ) -> bool {
        let index = self.context.index;
        let written = match property.path {
            PropertyPath::Value(_) if expectation.declared_as != DeclaredAs::Mirror => {
                index.state_of(&expectation.owner).and_then(|it| it.written)
            }
            _ => index.last_written,
        };
        // Destroying a setting's resource puts its default back, and leaves the parent's copy stale.
        let resets = expectation.declared_as == DeclaredAs::Mirror
            && matches!(property.path, PropertyPath::Value(_))
            && (observed.unsets()
                || rate(property, &expectation.expected, &observed.actual, false) < Severity::High);
        let incomparable = resets
            || matches!(observed.actual, PropertyValue::Hidden | PropertyValue::Described(_))
            || expectation.plan(property, &observed.actual).reason == Reason::NeverCompared;
        incomparable && (self.context.now.is_none() || written >= Some(observed.call().time))
    }

    /// When to look again at a call by Terraform, if it may still wait. It waits longer while an
    /// apply that may have made it runs, and that apply's lock can go without any write.
    fn next_look(&self, expectation: &Expectation, observed: &ObservedValue) -> Option<Timestamp> {
        let from_anywhere = expectation.expected == PropertyValue::Absent
            && expectation.declared_as != DeclaredAs::Inline;
        let may_be_the_caller = |(state, since): (&String, &Timestamp)| {
            self.view.owners().any(|owner| owner.state == *state)
                || from_anywhere && *since <= observed.call().time
        };
        let Context { index, config, now, .. } = self.context;
        self.pending(observed, config.settle()).or_else(|| {
            let cap = self.pending(observed, config.settle_cap());
            cap.filter(|_| index.applying.iter().any(may_be_the_caller)).and(*now)
        })
    }

    /// When `wait` after a reading ends, if that is still to come.
    fn pending(&self, observed: &ObservedValue, wait: SignedDuration) -> Option<Timestamp> {
        let deadline = observed.call().time.saturating_add(wait).ok()?;
        (self.context.now? < deadline).then_some(deadline)
    }
}
