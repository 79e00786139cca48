//! Adds what the provider has read to a ledger entry.
//!
//! A read shows the present, and not which call made it so. Each new value is therefore recorded as
//! if every call since the last read had set it.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Occasion, Target, WantedRead};
use crate::catalog::refreshed;
use crate::drift::judge::{Context, judge};
use crate::drift::live_read;
use crate::ledger::{LedgerEntry, Log, ReadStatus};
use crate::model::{
    ArgumentPath, Call, Change, Declaration, Observation, Op, Parameters, PlanOutcome, Property,
    PropertyPath, ReadArgument, ResourceId, Role, Selector, Severity, TAGS, Value, Verdict,
};
use crate::refresh::Reading;

/// The log keeps this many values of one property.
const MAX_AUTHORS: usize = 8;

/// AWS may still show an object for this long after the call that deletes it.
const DELETION_TIME: SignedDuration = SignedDuration::from_hours(2);

const LATER_STATE: &str = "the state was written after the call, and may have recorded the change";

/// The result of reading what a [`WantedRead`] asks for.
pub struct ObjectRead {
    pub wanted: WantedRead,
    /// A reading for each target, or the reason why there is none.
    pub readings: Vec<Result<Reading, String>>,
    pub time: Timestamp,
    /// Whether the states are taken as they are given, however late they were written.
    pub trusts_states: bool,
    /// Why the calls may have changed something that was not read, such as a related object.
    pub gap: Option<String>,
}

/// Adds the read to the entry, which must then be judged. Returns whether it shows anything new.
pub fn record(entry: &mut LedgerEntry, read: &ObjectRead, context: &Context) -> bool {
    judge(entry, context);
    let mut recorder = Recorder::new(read, entry, context);
    for (target, reading) in recorder.readings() {
        recorder.arguments(target, reading);
    }
    recorder.existence();
    recorder.catalogued();
    let Recorder { observations, arguments, has_secret_change, is_gone, .. } = recorder;
    let has_changes = !observations.is_empty();

    for argument in arguments {
        entry.reads.arguments.retain(|known| known.property != argument.property);
        entry.reads.arguments.push(argument);
    }
    entry.reads.arguments.sort_by(|left, right| left.property.cmp(&right.property));
    entry.reads.is_gone = is_gone.unwrap_or(entry.reads.is_gone);
    entry.log.extend(observations);
    if read.wanted.occasion == Occasion::Related {
        return has_changes;
    }
    // A failed read has at least been tried against this version of the state.
    for (target, _) in
        read.wanted.targets.iter().zip(&read.readings).filter(|(_, reading)| reading.is_err())
    {
        let serial = context.index.state_of(&target.owner).map_or(0, |state| state.serial);
        let own = entry.reads.arguments.iter_mut().filter(|known| known.owner.is(&target.owner));
        own.for_each(|known| known.serial = known.serial.max(serial));
    }
    let failure =
        read.readings.iter().find_map(|reading| reading.as_ref().err()).or(read.gap.as_ref());
    let written = read
        .readings
        .iter()
        .flatten()
        .filter_map(|reading| reading.written)
        .max()
        .filter(|_| !read.trusts_states);
    for call in read.wanted.calls() {
        let status = match failure {
            Some(reason) => ReadStatus::Failed(reason.clone()),
            None if !has_secret_change && sets_secret(read, call) => ReadStatus::Unreadable,
            None if !has_changes
                && !call.actor.is_terraform()
                && written.is_some_and(|time| time.as_second() > call.time.as_second()) =>
            {
                ReadStatus::Failed(LATER_STATE.into())
            }
            None => ReadStatus::Explained,
        };
        entry.reads.calls.insert(call.id.clone(), status);
    }
    entry.reads.requested = None;
    has_changes
}

/// Whether the call set a value that may not show in a read, such as a password.
fn sets_secret(read: &ObjectRead, call: &Call) -> bool {
    let declarations = || read.readings.iter().flatten().flat_map(|reading| &reading.stored);
    let own = read.wanted.observations.iter().filter(|observation| observation.call.id == call.id);
    own.map(|observation| &observation.change.op).any(|op| match op {
        Op::Write(details) => details.parameters.sets_secret,
        Op::Touch { attribute: Some(attribute) } => {
            let mut settings = declarations().flat_map(|declaration| &declaration.settings);
            settings.any(|setting| setting.attribute == attribute && setting.value.is_none())
        }
        _ => false,
    })
}

/// Whether the call is about tags, or has them among its parameters, as `UpdateUserPool` may.
fn may_set_tags(op: &Op) -> bool {
    op.attribute() == Some(TAGS)
        || op.write().is_some_and(|details| {
            let Parameters { shown, named, .. } = &details.parameters;
            let mut keys = shown.iter().map(|(key, _)| key).chain(named);
            keys.any(|key| key.to_lowercase().contains(TAGS))
        })
}

struct Recorder<'a> {
    read: &'a ObjectRead,
    entry: &'a LedgerEntry,
    context: &'a Context<'a>,
    /// The calls that may have made a change, oldest first. If there are none, it is the read.
    authors: Vec<Arc<Call>>,
    /// The read itself, as a call.
    live_read: Arc<Call>,
    /// Whether a difference that has no finding yet gets one. After only an apply, it is more
    /// likely that the state is behind.
    opens_findings: bool,
    observations: Vec<Observation>,
    arguments: Vec<ReadArgument>,
    has_secret_change: bool,
    is_gone: Option<bool>,
}

impl<'a> Recorder<'a> {
    fn new(read: &'a ObjectRead, entry: &'a LedgerEntry, context: &'a Context<'a>) -> Self {
        let source =
            if read.wanted.occasion == Occasion::Scan { "driftwire scan" } else { "the provider" };
        let live_read = Arc::new(Call::live_read(source, read.time));
        let (applies, mut authors): (Vec<_>, Vec<_>) =
            read.wanted.calls().into_iter().cloned().partition(|call| call.actor.is_terraform());
        let opens_findings = !authors.is_empty() || read.wanted.occasion == Occasion::Scan;
        // If there are too many, keep each person's last call before any other.
        let mut people = BTreeSet::new();
        authors.reverse();
        let (mut kept, repeats): (Vec<_>, Vec<_>) = authors
            .into_iter()
            .partition(|call| people.insert((call.actor.person.clone(), call.actor.arn.clone())));
        kept.extend(repeats);
        kept.truncate(MAX_AUTHORS);
        kept.sort_by_key(|call| call.time);
        if kept.is_empty() {
            kept.push(applies.last().unwrap_or(&live_read).clone());
        }
        Self {
            read,
            entry,
            context,
            authors: kept,
            live_read,
            opens_findings,
            observations: Vec::new(),
            arguments: Vec::new(),
            has_secret_change: false,
            is_gone: None,
        }
    }

    fn readings(&self) -> impl Iterator<Item = (&'a Target, &'a Reading)> + use<'a> {
        let pairs = self.read.wanted.targets.iter().zip(&self.read.readings);
        pairs.filter_map(|(target, reading)| Some((target, reading.as_ref().ok()?)))
    }

    /// Records the arguments that differ from the state, and those that no longer do.
    fn arguments(&mut self, target: &Target, reading: &Reading) {
        let resource = (target.role == Role::Separate).then(|| target.owner.address.clone());
        let property = |argument: &ArgumentPath| Property {
            subject: target.subject.clone(),
            path: PropertyPath::Argument(ArgumentPath {
                resource: resource.clone(),
                ..argument.clone()
            }),
        };
        let known = &self.entry.reads.arguments;
        let mut differing = BTreeSet::new();
        for change in &reading.changes {
            let property = property(&change.argument);
            // What the call does not name may be a mirror of what it does.
            let is_reported = self.opens_findings
                && (self.read.wanted.occasion != Occasion::Related
                    || change.plan.verdict() != Verdict::Blind);
            if is_reported || known.iter().any(|known| known.property == property) {
                self.has_secret_change |= change.is_secret;
                self.observe(&property, change.actual.clone(), change.risk, true);
                self.note(target, reading, &property, change.plan, change.replaces);
                differing.insert(property);
            }
        }
        let is_own = |known: &&ReadArgument| match &known.property.path {
            PropertyPath::Argument(argument) => {
                known.property.subject == target.subject && argument.resource == resource
            }
            _ => false,
        };
        for known in known
            .iter()
            .filter(is_own)
            .filter(|known| !reading.is_gone && !differing.contains(&known.property))
        {
            let PropertyPath::Argument(argument) = &known.property.path else { continue };
            self.observe(&known.property, reading.in_state(argument), None, false);
            self.note(target, reading, &known.property, known.plan, known.replaces);
        }
    }

    /// Notes what the state and the plan say about an argument.
    fn note(
        &mut self,
        target: &Target,
        reading: &Reading,
        property: &Property,
        plan: PlanOutcome,
        replaces: Option<bool>,
    ) {
        let PropertyPath::Argument(argument) = &property.path else { return };
        self.arguments.push(ReadArgument {
            property: property.clone(),
            owner: target.owner.clone(),
            serial: reading.serial,
            in_state: ArgumentPath::value(reading.in_state(argument)),
            in_code: reading.in_code(argument),
            plan,
            replaces,
        });
    }

    /// Records an argument's value, unless the entry has it already.
    fn observe(
        &mut self,
        property: &Property,
        value: Option<Value>,
        risk: Option<Severity>,
        differs_from_state: bool,
    ) {
        let PropertyPath::Argument(argument) = &property.path else { return };
        let history = self.entry.properties.get(&property.id(&self.entry.object));
        let drifted = history.and_then(|history| history.actual.as_ref());
        let is_same = drifted == Some(&ArgumentPath::value(value.clone()));
        let earlier = self.entry.log.observations().filter(|observation| {
            matches!(&observation.change.op, Op::Read { argument: own, .. } if own == argument)
        });
        let last = earlier.map(|observation| &observation.call).max_by_key(|call| call.time);
        let mut calls = self.authors.clone();
        // Making a child may add to a list in its parent, but is the last suspect for a value.
        if argument.member.is_none() && !calls.iter().all(|call| self.is_about_child(call)) {
            calls.retain(|call| !self.is_about_child(call));
        }
        if is_same {
            // A scan found the value first. A call from before that may have set it.
            calls.retain(|call| {
                !call.is_live_read()
                    && last.is_some_and(|last| last.is_live_read() && call.time <= last.time)
            });
        } else if drifted.is_none() && !differs_from_state {
            return;
        } else if last.is_some_and(|last| calls.iter().all(|call| call.time <= last.time)) {
            // The calls arrived late, and the value must still count as the latest.
            calls.push(self.live_read.clone());
        }
        let change =
            Change::new(&property.subject, Op::Read { argument: argument.clone(), value, risk });
        self.observations
            .extend(calls.into_iter().map(|call| Observation { call, change: change.clone() }));
    }

    fn is_about_child(&self, call: &Call) -> bool {
        self.read.wanted.observations.iter().any(|Observation { call: own, change }| {
            own.id == call.id && change.op.write().is_some_and(|details| details.child.is_some())
        })
    }

    fn last_author(&self) -> Arc<Call> {
        self.authors.last().unwrap_or(&self.live_read).clone()
    }

    /// Records that the object is gone, or that it is back.
    fn existence(&mut self) {
        let name = &self.entry.object.name;
        let own = self
            .readings()
            .find(|(target, _)| target.role == Role::Primary && target.subject == *name);
        let Some((_, reading)) = own else { return };
        self.is_gone = Some(reading.is_gone);
        let deletions =
            self.entry.log.observations().filter(|observation| observation.change.op == Op::Delete);
        let deleted = deletions
            .map(|observation| observation.call.time)
            .max()
            .filter(|_| self.entry.is_deleted());
        let author = self.last_author();
        let op = match deleted {
            None if reading.is_gone && self.opens_findings => Op::Delete,
            Some(time)
                if !reading.is_gone
                    && (!author.is_live_read() && author.time >= time
                        || self.read.time.duration_since(time) > DELETION_TIME) =>
            {
                Op::Restore
            }
            _ => return,
        };
        // Only the read can say which of two calls in one second came last.
        let call = if deleted == Some(author.time) { self.live_read.clone() } else { author };
        self.observations.push(Observation { call, change: Change::new(name, op) });
    }

    /// Records the values that the catalogue compares, where a call left them unknown. Otherwise
    /// any difference has an event of its own on the way, which says who made it.
    fn catalogued(&mut self) {
        let WantedRead { occasion, observations, .. } = &self.read.wanted;
        let manual =
            observations.iter().filter(|observation| !observation.call.actor.is_terraform());
        let unknown: Vec<_> = manual
            .filter(|observation| matches!(observation.change.op, Op::Touch { .. } | Op::Write(_)))
            .collect();
        let is_scan = *occasion == Occasion::Scan;
        let has_tags =
            is_scan || unknown.iter().any(|observation| may_set_tags(&observation.change.op));
        let call = match unknown.last() {
            _ if *occasion == Occasion::Related => return,
            Some(observation) if !is_scan => observation.call.clone(),
            None if !is_scan => return,
            _ => self.live_read.clone(),
        };
        let mut live_values = Log::default();
        for (target, reading) in self.readings() {
            for old in &reading.stored {
                let new = reading.live.iter().find(|new| new.is_version_of(old));
                let subject = if old.identity.full_id.as_ref() == Some(&target.subject.id) {
                    &target.subject
                } else {
                    &old.name
                };
                let is_in_entry = self
                    .context
                    .index
                    .entry_key(&self.entry.object, subject)
                    .is_some_and(|key| key.name == self.entry.object.name);
                if !is_in_entry || new.is_none() && old.role != Role::Separate {
                    continue;
                }
                let mut ops = refreshed::differences(old, new);
                ops.extend(new.into_iter().flat_map(|new| self.values_of_drifted(subject, new)));
                ops.retain(|(path, op)| match op.attribute() {
                    _ if matches!(op, Op::Touch { .. })
                        || old.role != Role::Separate && self.has_own_resource(subject, path) =>
                    {
                        false
                    }
                    // Any other new tag may be one that `ignore_tags` keeps out of the state.
                    Some(TAGS) => {
                        has_tags
                            || old.sets.iter().any(|set| {
                                set.name == TAGS
                                    && op.item().is_some_and(|tag| refreshed::has_member(set, tag))
                            })
                    }
                    _ => true,
                });
                live_values.extend(ops.into_iter().map(|(_, op)| Observation {
                    call: call.clone(),
                    change: Change::new(subject, op),
                }));
            }
        }
        if !live_values.is_empty() {
            let (mut changed, _) =
                live_read::changed_values(self.entry.clone(), &live_values, self.context);
            self.observations.extend(changed.drain());
        }
    }

    /// Whether a separate resource declares the property, so that the object's own is a mirror.
    fn has_own_resource(&self, subject: &ResourceId, path: &PropertyPath) -> bool {
        let object = self.entry.object.sibling(subject.clone());
        let live = self
            .readings()
            .flat_map(|(_, reading)| &reading.live)
            .filter(|declaration| declaration.name == *subject);
        let mut all = self.context.index.declarations_of(&object).chain(live);
        all.any(|other| other.role == Role::Separate && refreshed::declares(other, path))
    }

    /// The value that `live` has for each property with an open finding, which it may close.
    fn values_of_drifted(
        &self,
        subject: &ResourceId,
        live: &Declaration,
    ) -> Vec<(PropertyPath, Op)> {
        let drifted = self
            .entry
            .properties
            .values()
            .filter(|history| history.actual.is_some() && history.property.subject == *subject);
        let value = |path: &PropertyPath| match path {
            PropertyPath::Value(attribute) => {
                let setting =
                    live.settings.iter().find(|setting| setting.attribute == attribute)?;
                Some(Op::Set { attribute: attribute.clone(), value: setting.value.clone()? })
            }
            PropertyPath::Member(name, item) => {
                let set = live.sets.iter().find(|set| set.name == name)?;
                match set.members.iter().find(|declared| declared.member.item == *item) {
                    Some(declared) => {
                        Some(Op::Add { set: name.clone(), member: declared.member.clone() })
                    }
                    None => (live.role != Role::Separate
                        && (name == TAGS || crate::catalog::is_read_whole(live, set)))
                    .then(|| Selector::of(item.clone()).removal(name)),
                }
            }
            _ => None,
        };
        drifted
            .filter_map(|history| {
                Some((history.property.path.clone(), value(&history.property.path)?))
            })
            .collect()
    }
}
