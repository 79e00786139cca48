//! Runs of readings: which reading has the last word, and who began the drift that it continues.

use jiff::Timestamp;

use super::Effect;
use crate::model::{DeclaredAs, Expectation, ObservedValue, PropertyValue};

/// An unbroken run of drifted readings.
pub struct Drift<'a> {
    /// Nothing claims an unmanaged fact.
    pub expectation: Option<Expectation>,
    pub run: Vec<ObservedValue<'a>>,
    /// The reading that made the fact what it is at the end of the run.
    pub cause: ObservedValue<'a>,
    /// The last reading shares its second with one that says otherwise.
    pub tied: bool,
}

impl Drift<'_> {
    /// Whether the call took away a setting that has a resource of its own.
    pub fn deletes_its_resource(&self) -> bool {
        self.cause.unsets()
            && self
                .expectation
                .as_ref()
                .is_some_and(|expectation| expectation.declared_as == DeclaredAs::Own)
    }
}

pub struct Comparison<'a> {
    /// The drift that stands now.
    pub drift: Option<Drift<'a>>,
    /// Otherwise the last drift by hand that a later call ended.
    pub ended: Option<Drift<'a>>,
    /// The reading that counts, unless all are spent or waiting.
    pub decisive: Option<ObservedValue<'a>>,
    /// The state holds the drifted value.
    pub is_in_state: bool,
    /// What became of the latest call, if it is not drift.
    pub effect: Effect,
    pub due: Option<Timestamp>,
}

impl<'a> Comparison<'a> {
    pub fn of(
        observed_values: &[ObservedValue<'a>],
        expectation: Option<&Expectation>,
        tied: bool,
        drifted: impl Fn(&ObservedValue) -> bool,
    ) -> Self {
        let run_ending = |end: usize, tied| {
            let start =
                observed_values[..end].iter().rposition(|it| !drifted(it)).map_or(0, |at| at + 1);
            let run = observed_values[start..=end].to_vec();
            // Whoever sends the same value again, as whole forms do, did not cause it.
            let same = run.iter().rev().take_while(|it| it.actual == observed_values[end].actual);
            let cause = match observed_values[end].actual {
                PropertyValue::Hidden => &observed_values[end],
                _ => same.last().unwrap_or(&observed_values[end]),
            };
            Drift { expectation: expectation.cloned(), cause: cause.clone(), run, tied }
        };
        let decisive = observed_values.last();
        let drift =
            decisive.filter(|it| drifted(it)).map(|_| run_ending(observed_values.len() - 1, tied));
        let by_hand = observed_values.iter().rposition(|it| !it.by_terraform() && drifted(it));
        let effect = match decisive {
            None => Effect::Superseded,
            Some(observed) if observed.by_terraform() => Effect::Confirmed,
            Some(_) => Effect::Unchanged,
        };
        Self {
            ended: by_hand.filter(|_| drift.is_none()).map(|end| run_ending(end, false)),
            drift,
            decisive: decisive.cloned(),
            is_in_state: false,
            effect,
            due: None,
        }
    }

    pub fn is_gone(&self) -> bool {
        self.decisive.as_ref().is_some_and(|observed| observed.actual == PropertyValue::Gone)
    }

    pub fn watch_until(&mut self, deadline: Option<Timestamp>) {
        self.due = self.due.into_iter().chain(deadline).min();
    }
}

/// Calls within one second have no order. Moves the one that `rank` puts highest among the latest
/// to the end, and returns whether a call by hand that says otherwise was passed over.
pub fn put_decisive_last<K: Ord>(
    observed_values: &mut [ObservedValue],
    rank: impl Fn(&ObservedValue) -> K,
) -> bool {
    let Some(time) = observed_values.last().map(|observed| observed.call().time) else {
        return false;
    };
    let first = observed_values.partition_point(|observed| observed.call().time < time);
    let (earlier, latest) = observed_values.split_at_mut(first);
    // A look at the cloud shows which of the calls before it came last.
    if let (Some(before), [live_read]) = (earlier.last().map(|it| it.call().time), &*latest)
        && live_read.call().is_live_read()
    {
        let first = earlier.partition_point(|observed| observed.call().time < before);
        earlier[first..].sort_by_key(|observed| observed.actual == live_read.actual);
    }
    latest.sort_by_key(rank);
    latest.split_last().is_some_and(|(last, others)| {
        others.iter().any(|other| other.call().id != last.call().id && other.actual != last.actual)
    })
}
