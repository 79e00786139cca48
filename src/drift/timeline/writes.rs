//! Replays the writes whose new values are not known, and what they do to undeclared children such
//! as access keys.

use super::Replay;
use crate::catalog::provider_calls::{self, Purpose};
use crate::model::PropertyValue::Hidden;
use crate::model::{
    Lifecycle, Observation, PropertyPath, PropertyValue, UnmatchedCall, Value, WriteDetails,
    is_about,
};

impl<'a> Replay<'a, '_> {
    /// Records that a call wrote something unknown, unless the provider has since shown what.
    pub(super) fn touch(&mut self, observation: &'a Observation, path: PropertyPath) {
        if !self.entry.reads.explains(&observation.call.id) {
            self.record(observation, path, Hidden);
        }
    }

    pub(super) fn write(&mut self, observation: &'a Observation, details: &WriteDetails) {
        let path = PropertyPath::Call(observation.call.event.clone());
        self.writes.insert(&observation.call.id);
        match &details.child {
            Some(child) if !child.is_removed => return self.record(observation, path, Hidden),
            Some(child) => {
                // Where a record lacks the id, the parent is taken to have only one such child.
                let is_same = |kind: &str, id: &str| {
                    kind == child.kind && (id == child.id || id.is_empty() || child.id.is_empty())
                };
                if self.remove_children(observation, is_same) {
                    return;
                }
            }
            None => {}
        }
        // A refresh empties the list in the state, and then only the baseline shows that it was not.
        let was_reported =
            || self.entry.baselines().any(|(property, _)| *property == self.property(path.clone()));
        let is_filled =
            |key: &String| self.view.filled(self.subject).any(|attribute| is_about(key, attribute));
        if details.cleared.is_empty() || details.cleared.iter().any(is_filled) || was_reported() {
            self.touch(observation, path);
        }
    }

    /// Replays a call that is about no resource in any state.
    pub(super) fn unmatched(&mut self, observation: &'a Observation, call: &UnmatchedCall) {
        if self.view.roles(self.subject).next().is_some() {
            // The call is here because its subject is an alias, as an association's id is. Or else
            // it is about a namesake, and removes nothing.
            let uses = provider_calls::written_by(&call.service, &call.event);
            let is_removed = |kind: &str, id: &str| {
                call.identifiers.iter().any(|found| found.value == id)
                    && uses
                        .iter()
                        .any(|(own, purpose)| own.name == kind && *purpose == Purpose::Delete)
            };
            self.remove_children(observation, is_removed);
            return;
        }
        match call.lifecycle {
            Some(Lifecycle::Creates) => self.ensure(observation),
            Some(Lifecycle::Deletes) => self.delete(observation),
            None if call.is_routine => {}
            None => self.touch(observation, PropertyPath::Call(observation.call.event.clone())),
        }
    }

    /// Takes back the calls that made or edited some children, which are given by their type and
    /// id. Returns whether there were any.
    fn remove_children(
        &mut self,
        observation: &'a Observation,
        is_removed: impl Fn(&str, &str) -> bool,
    ) -> bool {
        let is_taken_back = |observation: &Observation| {
            let child = observation.change.op.write().and_then(WriteDetails::live_child);
            child.is_some_and(|child| is_removed(&child.kind, &child.id))
        };
        let mut cleaned = Vec::new();
        let mut has_any = false;
        for (property, observed_values) in &mut self.timeline {
            let last_clean = observed_values.iter().rposition(|observed| observed.actual != Hidden);
            let mut run = observed_values.split_off(last_clean.map_or(0, |position| position + 1));
            let count = run.iter().filter(|observed| is_taken_back(observed.observation)).count();
            has_any |= count > 0;
            if count > 0 && count == run.len() {
                // Within one second, a child can only have been made before it was removed.
                run.retain(|observed| observed.call().time < observation.call.time);
                cleaned.push(property.path.clone());
            } else {
                run.retain(|observed| !is_taken_back(observed.observation));
            }
            observed_values.append(&mut run);
        }
        for path in cleaned {
            self.record(observation, path, PropertyValue::value(Value::default()));
        }
        has_any
    }
}
