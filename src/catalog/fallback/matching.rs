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

use super::operational;
use crate::catalog::names::{self, parts_of_id, squash};
use crate::catalog::provider_calls::{self, Parameter, ProviderType, Purpose};
use crate::model::{
    Change, Child, Declaration, Identifier, Lifecycle, Op, ResourceId, Role, UnmatchedCall,
    WriteDetails,
};
use crate::terraform::address::Address;

/// How many other resources are read for one call. An API may have hundreds of methods.
const MAX_RELATED: usize = 16;

/// The types that are the contents of their parent and not a part of its configuration. Making one
/// by hand gives an `unmanaged` finding, and leaves the parent alone.
#[rustfmt::skip]
const CONTENTS: [&str; 11] = [
    "aws_athena_named_query", "aws_athena_prepared_statement", "aws_glue_catalog_table",
    "aws_glue_partition_index", "aws_glue_schema", "aws_glue_user_defined_function",
    "aws_keyspaces_table", "aws_s3tables_table", "aws_s3vectors_index", "aws_scheduler_schedule",
    "aws_timestreamwrite_table",
];

/// A type that the provider writes with the call, and what for.
type Use = (&'static ProviderType, Purpose);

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
        let values = || declaration.identity.attributes.values().map(String::as_str);
        let mut own = values().chain(declaration.names().map(|name| name.id.as_str()));
        let is_in_parent = values().any(|value| value == parent.id)
            || declaration.names().any(|name| name.id == parent.id);
        type_of(declaration).is_some_and(|kind| kind.name == child.kind)
            && (child.id.is_empty() || own.any(|value| value == child.id))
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

/// The provider's type of the resource that is, or declares a part of, the object.
pub fn type_of(declaration: &Declaration) -> Option<&'static ProviderType> {
    let address: Address = declaration.owner.address.parse().ok()?;
    provider_calls::find(address.kind()?).filter(|_| declaration.role != Role::Embedded)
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
            let ops = match (found.purpose(&self.uses), call.lifecycle) {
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

/// A resource that has one of the call's values.
struct Match<'a> {
    call: &'a UnmatchedCall,
    declaration: &'a Declaration,
    kind: Option<&'static ProviderType>,
}

impl<'a> Match<'a> {
    fn new(call: &'a UnmatchedCall, declaration: &'a Declaration) -> Self {
        Self { call, declaration, kind: type_of(declaration) }
    }

    fn is_of_service(&self) -> bool {
        let service = self.call.service.as_str();
        self.declaration.name.service() == service
            || self.kind.is_some_and(|kind| kind.service() == service)
    }

    /// What the provider would make this call for, on a resource of this type.
    fn purpose(&self, uses: &[Use]) -> Option<Purpose> {
        let own = uses.iter().find(|(kind, _)| self.kind.is_some_and(|own| own.name == kind.name));
        own.map(|(_, purpose)| *purpose)
    }

    fn parameters(&self) -> impl Iterator<Item = Parameter> + use<> {
        self.kind.into_iter().flat_map(ProviderType::parameters)
    }

    /// The call's values that are the resource's own id, name or ARN. What a call copies from, or
    /// switches to, is not what it changes.
    fn own(&self) -> impl Iterator<Item = &'a Identifier> {
        let declaration = self.declaration;
        self.call.identifiers.iter().filter(move |found| {
            let name = &declaration.name;
            let mut names =
                [name].into_iter().chain(&declaration.aliases).filter(|name| !name.is_container());
            // The ARN of a job is not that of a crawler with the same name.
            let is_other_kind = found.kind.as_ref().is_some_and(|kind| {
                *kind != name.kind
                    && (declaration.identifies_its_object() && name.id == found.value
                        || kind == "elsewhere")
            });
            !is_other_kind
                && !["source", "new"]
                    .iter()
                    .any(|word| found.noun.starts_with(word) && found.noun != *word)
                && names.any(|name| name.id == found.value)
        })
    }

    /// Those of [`Self::own`] whose key or form says that they are of this kind of resource.
    fn naming(&self) -> impl Iterator<Item = &'a Identifier> {
        let name = &self.declaration.name;
        self.own().filter(move |found| {
            let is_own_parameter = |parameter: Parameter| {
                let is_only = self.parameters().count() == 1 && self.declaration.identifies_its_object();
                let noun = parameter.noun();
                (is_only || noun.is_empty()) && self.is_under(parameter, found)
            };
            found.kind.as_ref() == Some(&name.kind)
                || self.kind.is_some_and(|kind| kind.is_named_after(&found.noun))
                || !found.noun.is_empty() && name.resource_type().trim_end_matches('s') == found.noun
                || self.parameters().any(is_own_parameter)
                // EKS logs a cluster as `name` in the calls on what is inside it.
                || found.noun.is_empty() && name.resource_type() == "cluster"
        })
    }

    fn is_named(&self) -> bool {
        self.declaration.role != Role::Separate && self.naming().next().is_some()
    }

    /// Whether the identifier is the call's value for this parameter.
    fn is_under(&self, parameter: Parameter, found: &Identifier) -> bool {
        parameter.nouns().any(|noun| {
            noun == found.noun
                || noun.is_empty()
                    && parameter.noun().is_empty()
                    && self.kind.is_some_and(|kind| kind.is_named_after(&found.noun))
        })
    }

    /// The call's values for a parameter. Those at the top of the request count before any others.
    fn given(&self, parameter: Parameter) -> impl Iterator<Item = &'a Identifier> {
        self.call.identifiers.iter().filter(move |found| self.is_under(parameter, found))
    }

    /// Whether the value is the resource's, or that of something that it is in.
    fn has(&self, value: &str) -> bool {
        let Declaration { identity, account, .. } = self.declaration;
        let mut ids = self.declaration.names().map(|name| name.id.as_str());
        ids.any(|id| id == value || parts_of_id(id).any(|part| part == value))
            || identity.attributes.values().chain(account).any(|own| {
                own.eq_ignore_ascii_case(value) && (own == value || self.call.service == "iam")
            })
    }

    /// The state's value for a parameter, if it has an attribute for it.
    fn in_state(&self, parameter: Parameter) -> Option<&String> {
        self.declaration.identity.attributes.get(parameter.attribute?)
    }

    /// Whether the call agrees with the resource on the parameter. `None` if either has no value.
    fn agrees_on(&self, parameter: Parameter) -> Option<bool> {
        let mut given = self.given(parameter).peekable();
        given.peek()?;
        let agrees = given.any(|found| self.has(&found.value));
        // An optional parameter with no attribute may be an id that the state does not keep.
        let can_differ = self.in_state(parameter).is_some()
            || parameter.attribute.is_none() && parameter.is_required && self.has_the_rest_in_id();
        (agrees || can_differ).then_some(agrees)
    }

    /// Whether the id has a part for each required parameter that has no attribute. If not, the state
    /// keeps one under another name, as it does a backup selection's `BackupPlanId` in `plan_id`.
    fn has_the_rest_in_id(&self) -> bool {
        let Declaration { identity, name, .. } = self.declaration;
        let is_attribute = |part: &&str| identity.attributes.values().any(|value| value == part);
        let rest = self
            .parameters()
            .filter(|parameter| parameter.is_required && parameter.attribute.is_none());
        parts_of_id(&name.id).filter(|part| !is_attribute(part)).count() >= rest.count()
    }

    /// Whether the type has required parameters, and the call agrees with the resource on them all.
    fn has_required(&self) -> bool {
        let mut required = self.parameters().filter(|parameter| parameter.is_required).peekable();
        required.peek().is_some()
            && required.all(|parameter| self.agrees_on(parameter) == Some(true))
    }

    /// Whether the call is not about another resource of the type, such as one in another parent.
    fn is_consistent(&self) -> bool {
        self.parameters().all(|parameter| self.agrees_on(parameter) != Some(false))
    }

    /// How many of the parameters that identify the resource the call agrees on.
    fn named_parameters(&self) -> usize {
        let required = self.parameters().filter(|parameter| parameter.is_required);
        required.filter(|parameter| self.agrees_on(*parameter) == Some(true)).count().max(1)
    }

    /// Whether the call says that it is about this very resource.
    fn is_identified(&self) -> bool {
        let has_all = match self.parameters().find(|parameter| parameter.is_required) {
            Some(_) => self.has_required(),
            None => {
                self.parameters().any(|parameter| self.agrees_on(parameter) == Some(true))
                    && (self.own().next().is_some()
                        || self.parameters().all(|parameter| {
                            self.in_state(parameter).is_none()
                                || self.agrees_on(parameter).is_some()
                        }))
            }
        };
        let is_account_wide = self.kind.is_some_and(ProviderType::is_account_wide);
        // If the call has none of the type's usual parameters, a value under any key will do.
        let uses_other_keys = !self.call.is_routine
            && self.parameters().all(|parameter| self.given(parameter).next().is_none());
        self.is_consistent()
            && (has_all
                || is_account_wide
                || self.naming().next().is_some()
                || uses_other_keys && self.own().next().is_some())
    }

    /// Whether the request names nothing but the resource. With a version or a statement's id, a
    /// call deletes only a part of it.
    fn explains_every_parameter(&self) -> bool {
        let is_part = |key: &str| {
            let key = squash(key);
            let is_version = key.contains("version")
                && !key.starts_with("current")
                && !key.starts_with("expected");
            is_version || ["qualifier", "statementid"].contains(&key.as_str())
        };
        let is_identifying = |key: &str| {
            self.parameters()
                .any(|parameter| parameter.is_required && parameter.noun() == names::noun(key))
        };
        let parameters = &self.call.parameters;
        let mut keys = parameters.shown.iter().map(|(key, _)| key).chain(&parameters.named);
        let is_explained = |key: &String| {
            self.call.identifiers.iter().any(|found| {
                found.noun == names::noun(key) && key.ends_with("Id") && self.has(&found.value)
            })
        };
        !keys.any(|key| is_part(key) && !is_identifying(key) && !is_explained(key))
    }

    /// Whether the resource is in `parent`, as a stage is in its API.
    fn is_in(&self, parent: &Match) -> bool {
        let mut containers = self.declaration.aliases.iter().filter(|alias| alias.is_container());
        containers.any(|container| parent.own().any(|found| found.value == container.id))
    }

    /// The call's values that tell one child of type `kind` in this resource from another.
    fn child_id(&self, kind: &'static ProviderType) -> String {
        let child = Match { kind: Some(kind), ..*self };
        let value = |parameter| {
            let given: Vec<_> = child.given(parameter).collect();
            let is_the_parents = given.iter().any(|found| self.has(&found.value))
                && !kind.is_named_after(&parameter.noun())
                && !parameter.noun().is_empty();
            // The id that AWS assigned is in the response, and the request may have a name too.
            let best = given.into_iter().rfind(|found| {
                found.kind.as_deref().is_none_or(|kind| kind == "ec2")
                    && (found.is_parameter || !is_lowered(self.call, found))
            });
            let best = best.or(child.given(parameter).next());
            best.filter(|found| !is_the_parents && !self.own().any(|own| own == *found))
                .map(|found| found.value.as_str())
        };
        kind.parameters().filter_map(value).collect::<Vec<_>>().join("/")
    }

    fn write(&self, child: Option<Child>, related: &[&Match]) -> Op {
        let mut parameters = self.call.parameters.clone();
        parameters.shown.retain(|(_, value)| {
            !self.has(&names::bare_id(value))
                && child.as_ref().is_none_or(|child| child.id != *value)
        });
        parameters.named.retain(|key| {
            !self.own().any(|found| found.is_parameter && found.noun == names::noun(key))
        });
        if child.as_ref().is_some_and(|child| child.is_removed) {
            parameters.risk = None;
        }
        let related = related.iter().map(|found| found.declaration.name.clone());
        let mut others = related.filter(|name| *name != self.declaration.name);
        let related = others.by_ref().take(MAX_RELATED).collect();
        let has_more_related =
            provider_calls::is_write(&self.call.event) && others.next().is_some();
        let details =
            WriteDetails { child, parameters, related, has_more_related, cleared: Vec::new() };
        Op::Write(details.into())
    }
}

/// Whether the identifier is only the lower-case spelling of another.
fn is_lowered(call: &UnmatchedCall, found: &Identifier) -> bool {
    let mut others = call.identifiers.iter();
    others.any(|other| other.value != found.value && other.value.to_lowercase() == found.value)
}
