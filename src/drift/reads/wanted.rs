//! Decides which of an object's resources the provider should read, and for which calls.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{self, matching, provider_calls, schema};
use crate::drift::index::Index;
use crate::ledger::{LedgerEntry, ReadStatus};
use crate::model::{Call, Declaration, DeclaredAs, Observation, Op, Owner, ResourceId, Role};
use crate::terraform::address::Address;

/// One call is about few resources. Past this many, it is cheaper to run a plan.
const MAX_TARGETS: usize = 64;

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
    /// The calls may have changed more resources than are read.
    pub is_partial: bool,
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
        status => matches!(status, None | Some(ReadStatus::Failed(_))),
    };
    let mut observations = entry.log.in_order();
    // What was done to an object before it was deleted no longer matters.
    let deletion = observations.iter().rposition(|observation| {
        observation.change.op == Op::Delete && observation.change.subject == entry.object.name
    });
    if let Some(position) = deletion.filter(|_| entry.is_deleted()) {
        let time = observations[position].call.time;
        let later = observations.split_off(position + 1);
        // A call that created it in that same second may have come after.
        observations.retain(|Observation { call, change }| {
            call.time == time && matches!(change.op, Op::Create | Op::Ensure)
        });
        observations.extend(later);
    }
    observations.retain(|observation| is_unread(&observation.call));

    let mut targets = Vec::new();
    observations.retain(|observation| {
        let own = written_by(observation, of(&observation.change.subject).collect());
        targets.extend(own.iter().copied());
        !own.is_empty()
    });
    // The function tries a failed read again only with a new call, and then names both callers.
    let has_failed =
        |observation: &&Observation| entry.reads.calls.contains_key(&observation.call.id);
    if occasion == Occasion::Event && observations.iter().all(has_failed) {
        observations.clear();
        targets.clear();
    }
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
    let limit = if occasion == Occasion::Scan { usize::MAX } else { MAX_TARGETS };
    let mut writes = observations.iter().filter_map(|observation| observation.change.op.write());
    let is_partial = targets.len() > limit || writes.any(|details| details.has_more_related);
    targets.truncate(limit);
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
        is_partial,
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
