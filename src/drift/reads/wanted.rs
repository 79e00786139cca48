//! Decides which of an object's resources the provider should read, and for which calls.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::catalog::{self, matching, provider_calls, schema};
use crate::drift::index::Index;
use crate::drift::judge::Context;
use crate::ledger::{LedgerEntry, ReadStatus, Reads};
use crate::model::{
    Call, Declaration, DeclaredAs, Finding, Kind, Observation, Op, Owner, ResourceId, Role,
    Severity, Verdict,
};
use crate::terraform::address::Address;

/// One call is about few resources. Past this many, it is cheaper to run a plan.
const MAX_TARGETS: usize = 64;

/// How long the alert of a `touched` finding waits for the values.
pub const HOLD: SignedDuration = SignedDuration::from_secs(60);

/// A read that was asked for this long ago and has not been done is asked for again.
const REQUEST_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(15);

/// Why an object is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A call has just been made. Each is read for once.
    Event,
    /// The CLI is judging old calls. It also tries a failed read again, and checks each open
    /// finding.
    Replay,
    /// Every resource is read, whether or not there was a call.
    Scan,
    /// A call on another object may have changed this one.
    Related,
}

/// A Terraform resource to read, and the object that it is or is a part of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub subject: ResourceId,
    pub owner: Owner,
    pub role: Role,
}

impl Target {
    /// Why the resource is never read, if it is not.
    pub fn exclusion(&self) -> Option<&'static str> {
        provider_calls::exclusion(self.owner.address.parse::<Address>().ok()?.kind()?)
    }
}

/// What to read for one ledger entry.
pub struct WantedRead {
    pub occasion: Occasion,
    /// What has been done to the object since its last read, oldest first.
    pub observations: Vec<Observation>,
    pub targets: Vec<Target>,
}

impl WantedRead {
    /// The calls of [`Self::observations`], each once.
    pub fn calls(&self) -> Vec<&Arc<Call>> {
        let mut seen = BTreeSet::new();
        self.observations
            .iter()
            .map(|observation| &observation.call)
            .filter(|call| seen.insert(&call.id))
            .collect()
    }

    /// The other objects that the calls may have changed, each with the observation that names it.
    pub fn related(&self) -> impl Iterator<Item = (&ResourceId, &Observation)> {
        let manual =
            self.observations.iter().filter(|observation| !observation.call.actor.is_terraform());
        manual.flat_map(|observation| {
            let related =
                observation.change.op.write().into_iter().flat_map(|details| &details.related);
            related.map(move |name| (name, observation))
        })
    }
}

/// What to read for a judged entry, or `None` if nothing would come of a read.
pub fn wanted(entry: &LedgerEntry, index: &Index, occasion: Occasion) -> Option<WantedRead> {
    let declarations = index.declarations_in(&entry.object);
    let of = |subject: &ResourceId| {
        let subject = subject.clone();
        declarations.iter().copied().filter(move |declaration| declaration.name == subject)
    };
    let is_open = |property: &crate::model::Property| {
        entry
            .properties
            .get(&property.id(&entry.object))
            .is_some_and(|history| history.is_unresolved())
    };
    let open: Vec<_> =
        entry.reads.arguments.iter().filter(|read| is_open(&read.property)).collect();

    let is_unread = |call: &Call| match entry.reads.calls.get(&call.id) {
        // Terraform's own call matters only if it may have put an argument back.
        _ if call.is_live_read() || call.actor.is_terraform() && open.is_empty() => false,
        Some(ReadStatus::Failed(_)) => occasion != Occasion::Event,
        status => status.is_none(),
    };
    let mut observations = entry.log.in_order();
    // What was done to an object before it was deleted no longer matters.
    let deletion = observations.iter().rposition(|observation| {
        observation.change.op == Op::Delete && observation.change.subject == entry.object.name
    });
    if let Some(position) = deletion.filter(|_| entry.is_deleted()) {
        observations.drain(..=position);
    }
    observations.retain(|observation| is_unread(&observation.call));

    let mut targets = Vec::new();
    observations.retain(|observation| {
        let own = written_by(observation, of(&observation.change.subject).collect());
        targets.extend(own.iter().copied());
        !own.is_empty()
    });
    for read in open {
        let has_newer_state =
            index.state_of(&read.owner).is_some_and(|state| state.serial > read.serial);
        let own =
            of(&read.property.subject).filter(|declaration| declaration.owner.is(&read.owner));
        targets.extend(own.filter(|_| {
            has_newer_state || occasion != Occasion::Event || !observations.is_empty()
        }));
    }
    match occasion {
        Occasion::Scan => targets.clone_from(&declarations),
        Occasion::Related => targets
            .extend(of(&entry.object.name).filter(|declaration| declaration.role == Role::Primary)),
        Occasion::Event | Occasion::Replay => {}
    }

    // A resource may have several declarations here, as an instance and its volumes do.
    targets.sort_by_key(|declaration| {
        (
            declaration.role == Role::Embedded,
            declaration.name != entry.object.name,
            declaration.role,
        )
    });
    let mut seen = BTreeSet::new();
    targets
        .retain(|declaration| seen.insert((&declaration.owner.state, &declaration.owner.address)));
    targets.truncate(if occasion == Occasion::Scan { usize::MAX } else { MAX_TARGETS });
    let target = |declaration: &Declaration| Target {
        subject: declaration.name.clone(),
        owner: declaration.owner.clone(),
        role: declaration.role,
    };
    let targets: Vec<_> = targets.into_iter().map(target).collect();
    (!targets.is_empty()).then(|| WantedRead {
        occasion,
        observations: observations.into_iter().cloned().collect(),
        targets,
    })
}

/// Those of the subject's resources of which a read would show more than the event does.
fn written_by<'a>(
    observation: &Observation,
    declarations: Vec<&'a Declaration>,
) -> Vec<&'a Declaration> {
    let op = &observation.change.op;
    let has_it = |declaration: &&Declaration| match (op.attribute(), op.item()) {
        (Some(set), Some(item)) => declaration
            .sets
            .iter()
            .any(|own| own.name == set && catalog::refreshed::has_member(own, item)),
        (Some(attribute), None) => declaration.declares(attribute),
        (None, _) => {
            let event = catalog::api_name(
                declaration.name.service(),
                crate::model::unversioned(&observation.call.event),
            );
            matching::type_of(declaration).is_some_and(|kind| kind.is_written_by(event))
        }
    };
    let (mut separate, mut main): (Vec<_>, Vec<_>) =
        declarations.into_iter().partition(|declaration| declaration.role == Role::Separate);
    separate.retain(has_it);
    main.truncate(1);
    // The catalogue compares only a summary of a block, or of a resource that is one member.
    let is_summarized = |declaration: &&Declaration| {
        let kind = matching::type_of(declaration).map_or("", |kind| kind.name);
        let mut settings =
            declaration.settings.iter().filter(|setting| op.attribute() == Some(setting.attribute));
        settings.any(|setting| {
            setting.declared_as != DeclaredAs::Mirror
                && schema::shape(kind, setting.argument) == Some("block")
        }) || declaration
            .sets
            .iter()
            .any(|set| op.attribute() == Some(set.name) && set.declared_as == DeclaredAs::Dedicated)
    };
    match op {
        Op::Touch { attribute: Some(_) } if !separate.is_empty() => separate,
        Op::Touch { .. } | Op::Write(_) => [main, separate].concat(),
        Op::Set { .. } | Op::Add { .. } => {
            main.into_iter().chain(separate).filter(is_summarized).collect()
        }
        // Terraform's `Create` calls need no read, and a person's do only after a deletion.
        Op::Create | Op::Ensure if !observation.call.actor.is_terraform() => main,
        _ => Vec::new(),
    }
}

/// Notes in the entry that the reader function should read it, and returns whether it must be told.
/// It need not be if it has been told already, so a burst of calls is read once.
pub fn request(entry: &mut LedgerEntry, context: &Context, now: Timestamp) -> bool {
    let Some(wanted) = wanted(entry, context.index, Occasion::Event) else {
        entry.reads.requested = None;
        return false;
    };
    let after = |time: Timestamp, wait| time.saturating_add(wait).unwrap_or(time);
    let is_due_by = |time: Timestamp, due: &mut Option<Timestamp>| {
        *due = due.iter().copied().chain([time]).min()
    };
    if is_being_applied(entry, &wanted, context, now) {
        entry.reads.requested = None;
        is_due_by(now, &mut entry.due);
        return false;
    }
    let is_new = entry.reads.requested.is_none_or(|time| after(time, REQUEST_AGAIN_AFTER) <= now);
    let requested =
        *entry.reads.requested.insert(entry.reads.requested.filter(|_| !is_new).unwrap_or(now));
    let wait = if now < after(requested, HOLD) { HOLD } else { REQUEST_AGAIN_AFTER };
    is_due_by(after(requested, wait), &mut entry.due);
    is_new
}

/// Whether Terraform may have changed the object and not yet written its state. A read would then
/// blame a person for the apply.
pub fn is_being_applied(
    entry: &LedgerEntry,
    wanted: &WantedRead,
    context: &Context,
    now: Timestamp,
) -> bool {
    let Context { index, config, .. } = context;
    wanted.targets.iter().any(|Target { owner, .. }| {
        let written = index.state_of(owner).and_then(|state| state.written);
        let is_locked = index
            .applying
            .get(&owner.state)
            .is_some_and(|since| now.duration_since(*since) < config.settle_cap());
        is_locked
            || entry.log.observations().any(|Observation { call, .. }| {
                call.actor.is_terraform()
                    && Some(call.time) > written
                    && now.duration_since(call.time) < config.settle()
            })
    })
}

/// Whether the finding's alert should wait, because a read will soon replace it with the values.
pub fn is_held(reads: &Reads, finding: &Finding, now: Timestamp) -> bool {
    let is_waiting = reads.requested.is_some_and(|time| now.duration_since(time) < HOLD);
    // A read cannot close a finding on an undeclared child.
    is_waiting
        && finding.kind == Kind::Touched
        && finding.plan != Verdict::Blind
        && (finding.severity < Severity::Critical || finding.attribute.is_none())
        && finding.event_ids.iter().any(|id| !reads.calls.contains_key(id))
}
