//! One pass over a dossier's facts, which opens, updates and resolves their findings.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::baseline::Release;
use super::compare::Comparer;
use super::comparison::Comparison;
use super::report::Reporter;
use super::{Effect, Effects};
use crate::ledger::{ClosedBy, LedgerEntry, PropertyHistory};
use crate::model::{DeclaredAs, Finding, Kind, ObservedValue, Property, PropertyValue, Status};

/// One judging of a dossier.
pub struct Pass<'c> {
    pub comparer: Comparer<'c>,
    pub reporter: Reporter<'c>,
    /// Facts that are told as one finding: the id that they are told under, and all of them.
    pub merged: BTreeMap<String, (String, Vec<Property>)>,
    pub effects: Effects,
    pub due: Option<Timestamp>,
    /// The declarations changed since the last judging.
    pub moved: bool,
}

impl Pass<'_> {
    pub fn compare<'a>(
        &mut self,
        id: &str,
        history: &mut PropertyHistory,
        observed_values: &[ObservedValue<'a>],
    ) -> Comparison<'a> {
        let mut comparison = self.comparer.compare(history, observed_values);
        comparison.drift.take_if(|drift| drift.cause.echo);
        comparison.ended.take_if(|drift| drift.cause.echo);
        if observed_values.is_empty() {
            history.baseline = None;
        }
        self.due = self.due.into_iter().chain(comparison.due).min();

        let latest = observed_values.last().map(|observed| observed.call().time);
        let is_drift = |call: &str| {
            comparison.drift.iter().flat_map(|it| &it.run).any(|it| it.call().id == call)
        };
        for call in observed_values.iter().map(ObservedValue::call) {
            let (effect, findings) =
                self.effects.entry(call.id.clone()).or_insert((Effect::Superseded, Vec::new()));
            if is_drift(&call.id) {
                *effect = Effect::Drift;
                findings.push(id.into());
            } else if Some(call.time) == latest && comparison.drift.is_none()
                || comparison.effect == Effect::Waiting
            {
                *effect = comparison.effect.max(*effect);
            }
        }
        comparison
    }

    /// Removing all that one resource declares is one finding, under the member that went first.
    pub fn merge_whole_resources(
        &mut self,
        entry: &LedgerEntry,
        comparison: &BTreeMap<String, Comparison>,
    ) {
        let mut removed: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, history) in &entry.properties {
            if let Some(drift) = &comparison[id].drift
                && let Some(expectation) = &drift.expectation
                && (expectation.declared_as == DeclaredAs::Separate
                    && drift.cause.actual == PropertyValue::Absent
                    || drift.deletes_its_resource())
            {
                let resource = (
                    &history.property.subject,
                    &expectation.owner.lineage,
                    &expectation.owner.address,
                );
                removed.entry(resource).or_default().push((
                    drift.cause.call().time,
                    &history.property,
                    id,
                ));
            }
        }
        for ((subject, lineage, address), mut members) in removed {
            members.sort();
            let remains =
                self.comparer.view.declared(subject).into_iter().any(|(declaration, _, held)| {
                    (&declaration.owner.lineage, &declaration.owner.address) == (lineage, address)
                        && members
                            .iter()
                            .all(|(_, property, _)| property.item() != Some(&held.member.item))
                });
            if members.len() > 1 && !remains {
                let facts: Vec<_> =
                    members.iter().map(|(_, property, _)| (*property).clone()).collect();
                let told_as = (members[0].2.clone(), facts);
                self.merged.extend(members.iter().map(|(.., id)| ((*id).clone(), told_as.clone())));
            }
        }
        for id in self.effects.values_mut().flat_map(|(_, findings)| findings) {
            if let Some((first, _)) = self.merged.get(id) {
                id.clone_from(first);
            }
        }
    }

    pub fn conclude(
        &self,
        history: &mut PropertyHistory,
        comparison: &Comparison,
        release: Option<Release>,
        merged: Option<&(String, Vec<Property>)>,
    ) {
        history.actual = comparison.drift.as_ref().map(|drift| drift.cause.actual.clone());
        history.style =
            comparison.drift.as_ref().and_then(|_| self.comparer.view.style(&history.property));
        history.tied = comparison.drift.as_ref().is_some_and(|drift| drift.tied);
        if let Some(drift) = &comparison.drift {
            let mut finding =
                self.reporter.finding(&history.property, drift, comparison.is_in_state);
            history.closed_by = None;
            match merged {
                Some((first, _)) if *first != finding.id => {
                    finding.resolve(format!("now part of finding {first}"));
                    history.closed_by = Some(ClosedBy::LateEvent);
                }
                Some((_, facts)) => self.reporter.widen(&mut finding, facts),
                None => {}
            }
            history.finding = Some(finding);
            return;
        }
        // What was called unmanaged stays so while a state is unreadable: that is no news either way.
        let unmanaged = history.finding.as_ref().is_some_and(|it| it.kind == Kind::Unmanaged);
        let undone = comparison
            .decisive
            .as_ref()
            .is_none_or(|it| matches!(it.actual, PropertyValue::Absent | PropertyValue::Gone));
        if unmanaged && !undone && matches!(comparison.effect, Effect::Undecided | Effect::Waiting)
        {
            return;
        }

        // A write that changed nothing declared can still confirm a call that had no value.
        let own_call = |finding: &Finding| {
            comparison.decisive.iter().any(|it| finding.event_ids.contains(&it.call().id))
        };
        let confirmed = comparison.effect == Effect::Confirmed
            && history.finding.as_ref().is_some_and(|it| {
                it.kind == Kind::Unconfirmed && it.actual.is_none() && own_call(it)
            });
        let retires = (self.moved || confirmed) && history.closed_by.is_none()
            || history.closed_by == Some(ClosedBy::StateChange);
        let is_news =
            |observed: &ObservedValue| Some(observed.call().time) > self.comparer.history_from;
        let ended = comparison
            .ended
            .as_ref()
            .filter(|it| history.finding.is_some() || it.run.iter().any(is_news));
        match ended {
            Some(ended) if !retires || history.finding.is_none() => {
                history.finding = Some(self.reporter.finding(&history.property, ended, false));
                history.closed_by = None;
            }
            _ if history.finding.is_none() => {}
            _ => {
                history.closed_by =
                    Some(if retires { ClosedBy::StateChange } else { ClosedBy::LateEvent })
            }
        }
        if let Some(finding) = history.finding.as_mut().filter(|it| it.status != Status::Resolved) {
            finding.resolve(resolution(finding, comparison, release, retires));
        }
    }
}

fn resolution(
    finding: &Finding,
    comparison: &Comparison,
    release: Option<Release>,
    moved: bool,
) -> String {
    let later =
        comparison.decisive.as_ref().filter(|it| !finding.event_ids.contains(&it.call().id));
    match (later, release) {
        (Some(it), _) if it.actual == PropertyValue::Gone => {
            format!("gone with its parent, deleted by {}", it.call().actor)
        }
        (Some(it), Some(Release::Applied)) => format!("applied over by {}", it.call().actor),
        (Some(it), _) => format!("reverted by {}", it.call().actor),
        _ if !moved => "an event that arrived late explains it".into(),
        _ if finding.kind == Kind::Unconfirmed => "a state has confirmed it".into(),
        _ if finding.kind == Kind::Unmanaged => "a watched state now holds it".into(),
        (_, Some(Release::Adopted)) => "adopted by the code".into(),
        (_, Some(Release::Remade)) => "Terraform has made it anew".into(),
        _ => "Terraform has since seen it otherwise".into(),
    }
}
