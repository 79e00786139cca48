//! Weighs the readings of one fact: which one counts, and whether it is drift.

use jiff::{SignedDuration, Timestamp};

use super::comparison::{Weighed, put_decisive_last};
use super::{Context, Effect, baseline};
use crate::catalog;
use crate::drift::severity::rate;
use crate::drift::view::View;
use crate::ledger::PropertyHistory;
use crate::model::{Aspect, Claim, Fact, Home, Reading, Reason, Seen, Severity, Standing};

/// How long a conclusion that an unreadable state might change stays under watch.
const PROVISIONAL: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Scales<'c> {
    pub context: &'c Context<'c>,
    pub view: &'c View<'c>,
    /// Some state is older than one that this dossier has been judged against.
    pub stale: bool,
    /// Calls up to this time were judged against other declarations.
    pub history_from: Option<Timestamp>,
}

impl Scales<'_> {
    pub fn standing(&self, history: &PropertyHistory, readings: &[Reading]) -> Option<Standing> {
        let bound = history.baseline.as_ref().and_then(|claim| claim.expected.id());
        self.view.standing(&history.fact, readings, bound)
    }

    pub fn weigh<'a>(&self, history: &mut PropertyHistory, all: &[Reading<'a>]) -> Weighed<'a> {
        let standing = self.standing(history, all);
        let stays_quiet =
            standing.as_ref().is_some_and(|standing| self.spend(history, all, standing));
        let unspent =
            all.iter().filter(|it| !stays_quiet && Some(it.call().time) > history.spent_through);
        let readings: Vec<_> = unspent.cloned().collect();
        let unjudged =
            &readings[readings.partition_point(|it| Some(it.call().time) <= self.history_from)..];

        let claim = match (&history.baseline, &standing) {
            (Some(kept), _) => baseline::refreshed(kept, standing.as_ref()),
            (None, Some(standing)) => {
                baseline::first(&history.fact, standing, unjudged, self.context.index)
            }
            (None, None) => return self.unmanaged(&history.fact, readings),
        };
        let mut weighed = self.compare(&history.fact, &claim, readings);

        let state_differs = standing.as_ref().is_none_or(|it| it.claim.expected != claim.expected);
        let waiting = weighed.effect == Effect::Waiting;
        let keep = weighed.drift.is_some() || waiting || state_differs && !weighed.is_gone();
        if let (Some(standing), Some(reading)) = (&standing, &weighed.decisive) {
            let in_sight = self.context.index.state_of(&claim.owner).is_some();
            weighed.taken_on = in_sight && standing.claim.expected.agrees(&reading.seen);
            // A state that could not be read may declare what was removed.
            if self.context.index.incomplete
                && reading.seen == Seen::Absent
                && !reading.by_terraform()
            {
                weighed.watch_until(self.pending(reading, PROVISIONAL));
            } else if in_sight
                && !self.stale
                && self.view.shows(&history.fact, &reading.seen, standing)
            {
                history.agreed = Some((reading.call().id.clone(), reading.seen.clone()));
            }
        }
        history.baseline = keep.then_some(claim);
        weighed
    }

    /// Spends a reading that the state once agreed with and no longer does: Terraform has seen the
    /// cloud since. Returns whether such a reading is merely to be passed over, as it is when the
    /// state at hand is an old one.
    fn spend(
        &self,
        history: &mut PropertyHistory,
        readings: &[Reading],
        standing: &Standing,
    ) -> bool {
        let Some((call, seen)) = &history.agreed else { return false };
        let agreed = readings.iter().find(|it| it.call().id == *call && it.seen == *seen);
        let Some(agreed) = agreed.filter(|_| !self.view.shows(&history.fact, seen, standing))
        else {
            return false;
        };
        let time = agreed.call().time;
        if self.stale {
            return history.baseline.is_none() && readings.iter().all(|it| it.call().time <= time);
        }
        // An apply that was under way when a person stepped in writes its state afterwards.
        let overtaken = |earlier: &Reading| {
            let age = time.duration_since(earlier.call().time);
            earlier.by_terraform()
                && (SignedDuration::ZERO..=self.context.config.settle_cap()).contains(&age)
                && standing.claim.expected.agrees(&earlier.seen)
        };
        let spent = match history.baseline {
            // Later drift explains why the state moved, and rests on the same baseline.
            Some(_) => readings.iter().all(|it| it.call().time <= time),
            None => agreed.by_terraform() || !readings.iter().any(overtaken),
        };
        if spent {
            history.spent_through = history.spent_through.max(Some(time));
            history.baseline = None;
        }
        history.agreed = None;
        false
    }

    fn compare<'a>(
        &self,
        fact: &Fact,
        claim: &Claim,
        mut readings: Vec<Reading<'a>>,
    ) -> Weighed<'a> {
        let drifted = |reading: &Reading| {
            let confirmed =
                reading.by_terraform() && self.confirmed_by_a_write(fact, claim, reading);
            !confirmed && !claim.expected.agrees(&reading.seen)
        };
        let mut due = None;
        loop {
            let tied = put_decisive_last(&mut readings, |reading| {
                let severity = rate(fact, &claim.expected, &reading.seen, claim.guards_access);
                let rank = match (reading.by_terraform(), drifted(reading)) {
                    _ if reading.seen == Seen::Gone => 4,
                    (false, true) => 3,
                    (true, false) => 2,
                    (true, true) => 1,
                    (false, false) => 0,
                };
                (rank, severity, reading.seen != Seen::Absent)
            });
            let mut weighed = Weighed::of(&readings, Some(claim), tied, drifted);
            let unconfirmed =
                weighed.drift.as_ref().map(|it| &it.cause).filter(|it| it.by_terraform());
            match unconfirmed.and_then(|cause| self.next_look(claim, cause)) {
                // While Terraform's call waits for its state, the finding stays as it was before.
                Some(deadline) => {
                    due = Some(deadline);
                    readings.pop();
                }
                None => {
                    if due.is_some() {
                        (weighed.due, weighed.effect) = (due, Effect::Waiting);
                    } else if weighed.effect == Effect::Unchanged {
                        // A person overtook an apply, whose state may be still to come.
                        let overtaken =
                            readings.iter().rfind(|it| it.by_terraform()).filter(|it| drifted(it));
                        weighed.due = overtaken
                            .and_then(|it| self.pending(it, self.context.config.settle_cap()));
                    }
                    return weighed;
                }
            }
        }
    }

    /// Only what a person creates, or opens up, is worth recording outside the watched states.
    fn unmanaged<'a>(&self, fact: &Fact, mut readings: Vec<Reading<'a>>) -> Weighed<'a> {
        let notable = |reading: &Reading| {
            let severity = rate(fact, &Seen::Absent, &reading.seen, false);
            let opens = match (&fact.aspect, &reading.seen) {
                (Aspect::Existence, Seen::Present { .. }) => true,
                (Aspect::Existence, Seen::Absent) => severity == Severity::Critical,
                (_, Seen::Present { .. } | Seen::Became(_)) => severity >= Severity::High,
                _ => false,
            };
            opens && !reading.by_terraform() && catalog::by_design(reading.call()).is_none()
        };
        let tied = put_decisive_last(&mut readings, |reading| {
            let severity = rate(fact, &Seen::Absent, &reading.seen, false);
            (reading.seen == Seen::Gone, notable(reading), severity)
        });
        let mut weighed = Weighed::of(&readings, None, tied, notable);
        let Some(latest) = readings.last() else { return weighed };
        let (config, incomplete) = (self.context.config, self.context.index.incomplete);
        let since = weighed.drift.as_ref().map_or(latest, |drift| &drift.cause);
        let settling = self.pending(since, config.settle());

        weighed.effect = match settling {
            Some(_) => Effect::Waiting,
            None if incomplete => Effect::Undecided,
            None => Effect::Unwatched,
        };
        if weighed.effect != Effect::Unwatched {
            (weighed.drift, weighed.ended) = (None, None);
        }
        // A slow apply may yet write the state that holds the object.
        let watch = if incomplete { PROVISIONAL } else { config.settle_cap() };
        weighed.watch_until(settling.or(self.pending(latest, watch)));
        weighed
    }

    /// A call with no value to compare is confirmed by any later write of its state. The resource
    /// behind an uncatalogued call is not known, so there any state will do.
    fn confirmed_by_a_write(&self, fact: &Fact, claim: &Claim, reading: &Reading) -> bool {
        let index = self.context.index;
        let written = match fact.aspect {
            Aspect::Value(_) if claim.home != Home::Mirror => {
                index.state_of(&claim.owner).and_then(|it| it.written)
            }
            _ => index.last_written,
        };
        // Destroying a setting's resource puts its default back, and leaves the parent's copy stale.
        let resets = claim.home == Home::Mirror
            && matches!(fact.aspect, Aspect::Value(_))
            && (reading.unsets()
                || rate(fact, &claim.expected, &reading.seen, false) < Severity::High);
        let incomparable = resets
            || matches!(reading.seen, Seen::Hidden | Seen::Described(_))
            || claim.plan(fact, &reading.seen).reason == Reason::NeverCompared;
        incomparable && (self.context.now.is_none() || written >= Some(reading.call().time))
    }

    /// When to look again at a call by Terraform, if it may still wait. It waits longer while an
    /// apply that may have made it runs, and that apply's lock can go without any write.
    fn next_look(&self, claim: &Claim, reading: &Reading) -> Option<Timestamp> {
        let from_anywhere = claim.expected == Seen::Absent && claim.home != Home::Inline;
        let may_be_the_caller = |(state, since): (&String, &Timestamp)| {
            self.view.owners().any(|owner| owner.state == *state)
                || from_anywhere && *since <= reading.call().time
        };
        let Context { index, config, now, .. } = self.context;
        self.pending(reading, config.settle()).or_else(|| {
            let cap = self.pending(reading, config.settle_cap());
            cap.filter(|_| index.applying.iter().any(may_be_the_caller)).and(*now)
        })
    }

    /// When `wait` after a reading ends, if that is still to come.
    fn pending(&self, reading: &Reading, wait: SignedDuration) -> Option<Timestamp> {
        let deadline = reading.call().time.saturating_add(wait).ok()?;
        (self.context.now? < deadline).then_some(deadline)
    }
}
