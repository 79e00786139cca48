//! Decides which resources a call with no row is about, by matching its values with theirs.
//!
//! Suppose that the states have a Glue job and a crawler named `nightly`, in a database `sales`.
//!
//! 1. `UpdateCrawler` names `nightly` and `sales`. The provider writes only crawlers with that
//!    call, so the crawler is its *subject*. An account-wide setting needs no name to be one.
//! 2. `CreateAccessKey` is a call for a type of which no resource matches. The user that it names
//!    is the *parent* of something undeclared.
//! 3. `UpdateCrawlerSchedule` is a call that the provider never makes. It is taken to be about the
//!    resource that its keys name most exactly, and the others that match are only read.

pub use super::candidate::type_of;
use super::candidate::{Match, Use};
use super::operational;
use crate::catalog::names::parts_of_id;
use crate::catalog::provider_calls::{self, Purpose};
use crate::model::{
    Change, Child, Declaration, Identifier, Lifecycle, Op, ResourceId, Role, UnmatchedCall,
};

/// The types that are the contents of their parent and not a part of its configuration. Making one
/// by hand gives an `unmanaged` finding, and leaves the parent alone.
#[rustfmt::skip]
const CONTENTS: [&str; 11] = [
    "aws_athena_named_query", "aws_athena_prepared_statement", "aws_glue_catalog_table",
    "aws_glue_partition_index", "aws_glue_schema", "aws_glue_user_defined_function",
    "aws_keyspaces_table", "aws_s3tables_table", "aws_s3vectors_index", "aws_scheduler_schedule",
    "aws_timestreamwrite_table",
];

/// What the call did to the resources among `found`, which are all that have one of its values.
/// `subject` is the name under which it has been waiting.
pub fn changes<'a>(
    subject: &ResourceId,
    call: &UnmatchedCall,
    found: impl Iterator<Item = &'a Declaration>,
) -> Vec<Change> {
    let uses = provider_calls::written_by(&call.service, &call.event);
    let mut matches: Vec<_> = found.map(|declaration| Match::new(call, declaration)).collect();
    matches.retain(|found| found.is_of_service() || found.purpose(&uses).is_some());
    let matcher = Matcher { subject, call, uses, matches };
    let mut changes = matcher.of_subjects();
    if changes.is_empty() && !call.is_routine {
        changes =
            if matcher.uses.is_empty() { matcher.of_best_named() } else { matcher.of_parents() };
    }
    changes.sort();
    changes.dedup();
    changes
}

/// The resource that declares a child which was undeclared when it was made, if there is one now.
pub fn declared_child<'a>(
    parent: &ResourceId,
    child: &Child,
    mut found: impl Iterator<Item = &'a Declaration>,
) -> Option<&'a Declaration> {
    found.find(|declaration| {
        let values = || declaration.identity.values().map(String::as_str);
        let mut own = values().chain(declaration.names().map(|name| name.id.as_str()));
        let is_in_parent = values().any(|value| value == parent.id)
            || declaration.names().any(|name| name.id == parent.id);
        type_of(declaration).is_some_and(|kind| kind.name == child.kind)
            && (child.id.is_empty()
                || own.any(|value| {
                    value == child.id || parts_of_id(value).any(|part| part == child.id)
                }))
            && (is_in_parent || !child.id.is_empty() && declaration.name.id == child.id)
    })
}

/// A catalogued call that deletes `child`, in the form in which it takes back the child's creation.
pub fn deletion(child: &ResourceId, event: &str) -> Op {
    let id = Identifier {
        noun: String::new(),
        value: child.id.clone(),
        kind: Some(child.kind.clone()),
        is_parameter: true,
    };
    let call = UnmatchedCall {
        lifecycle: Some(Lifecycle::Deletes),
        service: child.service().into(),
        event: event.into(),
        identifiers: vec![id],
        settings: Vec::new(),
        is_routine: false,
        parameters: Default::default(),
    };
    Op::Unmatched(call.into())
}

struct Matcher<'a> {
    subject: &'a ResourceId,
    call: &'a UnmatchedCall,
    uses: Vec<Use>,
    matches: Vec<Match<'a>>,
}

impl Matcher<'_> {
    /// The changes to the resources that the provider itself would make this call for.
    fn of_subjects(&self) -> Vec<Change> {
        let call = self.call;
        let is_subject = |found: &&Match| match found.kind {
            Some(kind) => {
                found.purpose(&self.uses).is_some()
                    && found.is_identified()
                    && (!call.is_routine || operational::may_configure(&call.event, kind))
            }
            // Nothing is known of this type, so the call must be named after it.
            None => {
                !call.is_routine
                    && found
                        .declaration
                        .names()
                        .any(|name| name == self.subject && !name.is_container())
            }
        };
        let (mut subjects, mut others): (Vec<_>, Vec<_>) = self
            .matches
            .iter()
            .filter(is_subject)
            .partition(|found| found.purpose(&self.uses) != Some(Purpose::Update));
        // `PutBucketCors` creates a CORS configuration, and updates a bucket. The first says more.
        if subjects.is_empty() {
            subjects = std::mem::take(&mut others);
            let most = subjects.iter().map(|found| found.named_parameters()).max();
            others =
                subjects.extract_if(.., |found| Some(found.named_parameters()) < most).collect();
        }
        let changes_of = |found: &&Match| {
            let mut related = [&others[..], &self.contents_of(found)].concat();
            related.retain(|other| !subjects.iter().any(|subject| std::ptr::eq(*subject, *other)));
            let write = || found.write(None, &related);
            let is_whole = found.declaration.role != Role::Separate;
            let sibling = found.purpose(&self.uses).and_then(|purpose| found.sibling(purpose));
            let ops = match (found.purpose(&self.uses), call.lifecycle) {
                _ if sibling.is_some() => {
                    // One finding is enough for something new.
                    let is_first = std::ptr::eq(*found, subjects[0]);
                    let sibling = sibling.filter(|sibling| sibling.is_removed || is_first);
                    Vec::from_iter(sibling.map(|sibling| found.write(Some(sibling), &[])))
                }
                (Some(Purpose::Delete), _) if is_whole && found.explains_every_parameter() => {
                    vec![Op::Delete]
                }
                (None, Some(Lifecycle::Deletes)) if is_whole => vec![Op::Delete],
                (Some(Purpose::Create), _)
                    if is_whole && !operational::only_creates(&call.event) =>
                {
                    vec![Op::Ensure, write()]
                }
                (Some(Purpose::Create), _) | (None, Some(Lifecycle::Creates)) if is_whole => {
                    vec![Op::Ensure]
                }
                _ => vec![write()],
            };
            ops.into_iter().map(|op| Change::new(&found.declaration.name, op)).collect::<Vec<_>>()
        };
        subjects.iter().flat_map(changes_of).collect()
    }

    /// The resources in `parent` that the call may have changed though it does not name them, as
    /// `DetachLoadBalancers` may a group's attachments, and `PutRestApi` all of an API's methods.
    fn contents_of(&self, parent: &Match) -> Vec<&Match<'_>> {
        let overwrites =
            ["PutRestApi", "Reimport"].iter().any(|start| self.call.event.starts_with(start));
        let is_written =
            |found: &Match| found.purpose(&self.uses).is_some() && found.is_consistent();
        let is_changed = |found: &&Match| found.is_in(parent) && (overwrites || is_written(found));
        self.matches.iter().filter(is_changed).collect()
    }

    /// The changes to the resources that the call's undeclared subject is in, or is attached to.
    fn of_parents(&self) -> Vec<Change> {
        // If several types share the call, it says most about the smallest that it creates.
        let best = self.uses.iter().min_by_key(|(kind, purpose)| {
            (*purpose == Purpose::Update, kind.is_taggable(), kind.name.len())
        });
        let Some(&(kind, purpose)) = best.filter(|(kind, _)| !CONTENTS.contains(&kind.name)) else {
            return Vec::new();
        };
        let is_in_identity = |found: &Identifier| {
            let mut parameters = self.uses.iter().flat_map(|(kind, _)| kind.parameters());
            // A bare `name` is the subject's own.
            found.kind.is_some() && found.noun.is_empty()
                || parameters.any(|parameter| {
                    !parameter.noun().is_empty() && parameter.nouns().any(|noun| noun == found.noun)
                })
        };
        // A listener's ARN begins as its load balancer's does.
        let is_around = |found: &Match| {
            let rest = self.subject.id.strip_prefix(&found.declaration.name.id);
            purpose == Purpose::Create && rest.is_some_and(|rest| rest.starts_with('/'))
        };
        let named: Vec<_> =
            self.matches.iter().filter(|found| found.is_named() && found.is_consistent()).collect();
        let mut parents: Vec<_> = named
            .iter()
            .copied()
            .filter(|found| found.naming().any(is_in_identity) || is_around(found))
            .collect();

        // A deployment is in an API. If the call names a stage of that API too, it changes the stage.
        let is_inside_a_parent = |found: &&Match| {
            !found.naming().any(is_in_identity) && parents.iter().any(|parent| found.is_in(parent))
        };
        let inside: Vec<_> = named.iter().copied().filter(is_inside_a_parent).collect();
        if !inside.is_empty() {
            return inside
                .iter()
                .map(|found| Change::new(&found.declaration.name, found.write(None, &[])))
                .collect();
        }
        // What cannot be tagged has no life of its own. It is a setting of, or a link between, the
        // things that it names.
        if parents.is_empty()
            && !kind.is_taggable()
            && kind.parameters().all(|parameter| !parameter.noun().is_empty())
        {
            parents = named;
        }
        let most = parents.iter().map(|found| found.named_parameters()).max();
        parents.retain(|found| Some(found.named_parameters()) == most);

        let mut changes = Vec::new();
        for parent in parents {
            let name = &parent.declaration.name;
            let id = parent.child_id(kind);
            // Two types can be one thing in AWS, as `aws_ami` and `aws_ami_copy` are.
            let is_the_parent = kind.is_taggable() && id.is_empty() && purpose != Purpose::Create;
            let child =
                Child { is_removed: purpose == Purpose::Delete, kind: kind.name.into(), id };
            // The call that removes the child may not name its parent.
            if purpose == Purpose::Create
                && child.id == self.subject.id
                && kind.parameters().count() == 1
            {
                changes.push(Change::new(self.subject, Op::Alias { of: name.clone() }));
            }
            let write = parent.write((!is_the_parent).then_some(child), &self.contents_of(parent));
            changes.push(Change::new(name, write));
        }
        changes
    }

    /// The changes for a call that the provider never makes.
    fn of_best_named(&self) -> Vec<Change> {
        let event = self.call.event.to_lowercase();
        // A gateway response has no id, but `UpdateGatewayResponse` has all that identifies one.
        let is_named_subject = |found: &Match| {
            found.has_required()
                && found.kind.is_some_and(|kind| kind.is_named_after(self.subject.resource_type()))
        };
        let rank = |found: &Match| {
            // `UpdateUserPoolClient` is about `clientId`, and less so about `userPoolId`.
            let end_in_event = found
                .naming()
                .filter_map(|named| {
                    Some(
                        event.rfind(&named.noun).filter(|_| !named.noun.is_empty())?
                            + named.noun.len(),
                    )
                })
                .max();
            let type_in_event = found.kind.is_some_and(|kind| {
                kind.name.rsplit('_').next().is_some_and(|word| event.contains(word))
            });
            (
                is_named_subject(found),
                found.is_named(),
                end_in_event,
                found.named_parameters(),
                type_in_event,
                found.declaration.identifies_its_object(),
            )
        };
        let candidates = self.matches.iter().filter(|found| {
            (found.own().next().is_some() || is_named_subject(found)) && found.is_consistent()
        });
        let best = candidates.clone().map(rank).max();
        let (subjects, _): (Vec<_>, Vec<_>) =
            candidates.partition(|found| Some(rank(found)) == best);
        let is_subject = |found: &&Match| {
            subjects.iter().any(|subject| subject.declaration.name == found.declaration.name)
        };
        let mut others: Vec<_> = self
            .matches
            .iter()
            .filter(|found| !is_subject(found) && found.is_consistent())
            .collect();
        others.sort_by_key(|found| std::cmp::Reverse(rank(found)));
        let change = |found: &&Match| {
            let Declaration { name, role, .. } = found.declaration;
            let is_deleted = self.call.lifecycle == Some(Lifecycle::Deletes)
                && name == self.subject
                && *role == Role::Primary;
            Change::new(name, if is_deleted { Op::Delete } else { found.write(None, &others) })
        };
        subjects.iter().map(change).collect()
    }
}
