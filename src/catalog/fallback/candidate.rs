//! Compares a call's values with one resource's. [`super::matching`] chooses among these candidates.

use crate::catalog::names::{self, parts_of_id, squash};
use crate::catalog::provider_calls::{self, Parameter, ProviderType, Purpose};
use crate::model::{Child, Declaration, Identifier, Op, Role, UnmatchedCall, WriteDetails};
use crate::terraform::address::Address;

/// How many other resources are read for one call. An API may have hundreds of methods.
const MAX_RELATED: usize = 16;

/// A type that the provider writes with the call, and what for.
pub type Use = (&'static ProviderType, Purpose);

/// The provider's type of the resource that is, or declares a part of, the object.
pub fn type_of(declaration: &Declaration) -> Option<&'static ProviderType> {
    let address: Address = declaration.owner.address.parse().ok()?;
    provider_calls::find(address.kind()?).filter(|_| declaration.role != Role::Embedded)
}

/// A resource that has one of the call's values.
pub struct Match<'a> {
    call: &'a UnmatchedCall,
    pub declaration: &'a Declaration,
    pub kind: Option<&'static ProviderType>,
}

impl<'a> Match<'a> {
    pub fn new(call: &'a UnmatchedCall, declaration: &'a Declaration) -> Self {
        Self { call, declaration, kind: type_of(declaration) }
    }

    pub fn is_of_service(&self) -> bool {
        let service = self.call.service.as_str();
        self.declaration.name.service() == service
            || self.kind.is_some_and(|kind| kind.service() == service)
    }

    /// What the provider would make this call for, on a resource of this type.
    pub fn purpose(&self, uses: &[Use]) -> Option<Purpose> {
        let own = uses.iter().find(|(kind, _)| self.kind.is_some_and(|own| own.name == kind.name));
        own.map(|(_, purpose)| *purpose)
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter> + use<> {
        self.kind.into_iter().flat_map(ProviderType::parameters)
    }

    /// The call's values that are the resource's own id, name or ARN. What a call copies from, or
    /// switches to, is not what it changes.
    pub fn own(&self) -> impl Iterator<Item = &'a Identifier> {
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
    pub fn naming(&self) -> impl Iterator<Item = &'a Identifier> {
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

    pub fn is_named(&self) -> bool {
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
            || identity.values().chain(account).any(|own| {
                own.eq_ignore_ascii_case(value) && (own == value || self.call.service == "iam")
            })
    }

    /// The state's value for a parameter, if it has an attribute for it.
    fn in_state(&self, parameter: Parameter) -> Option<&String> {
        self.declaration.identity.attribute(parameter.attribute?)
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
        let is_attribute = |part: &&str| identity.values().any(|value| value == part);
        let rest = self
            .parameters()
            .filter(|parameter| parameter.is_required && parameter.attribute.is_none());
        parts_of_id(&name.id).filter(|part| !is_attribute(part)).count() >= rest.count()
    }

    /// Whether the type has required parameters, and the call agrees with the resource on them all.
    pub fn has_required(&self) -> bool {
        let mut required = self.parameters().filter(|parameter| parameter.is_required).peekable();
        required.peek().is_some()
            && required.all(|parameter| self.agrees_on(parameter) == Some(true))
    }

    /// Whether the call is not about another resource of the type, such as one in another parent.
    pub fn is_consistent(&self) -> bool {
        self.parameters().all(|parameter| self.agrees_on(parameter) != Some(false))
    }

    /// How many of the parameters that identify the resource the call agrees on.
    pub fn named_parameters(&self) -> usize {
        let required = self.parameters().filter(|parameter| parameter.is_required);
        required.filter(|parameter| self.agrees_on(*parameter) == Some(true)).count().max(1)
    }

    /// Whether the call says that it is about this very resource.
    pub fn is_identified(&self) -> bool {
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
    pub fn explains_every_parameter(&self) -> bool {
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

    /// The other resource of its type that the call makes or removes. A target's attachment is known
    /// only by its group, so `RegisterTargets` matches it even if the target is another.
    pub fn sibling(&self, purpose: Purpose) -> Option<Child> {
        let adds = ["Add", "Associate", "Attach", "Create", "Register"];
        let is_added =
            purpose == Purpose::Create && adds.iter().any(|verb| self.call.event.starts_with(verb));
        let is_known_by_parent = self.own().next().is_none()
            && self.parameters().filter(|parameter| parameter.is_required).count() == 1;
        let values = self.call.identifiers.iter().map(|found| found.value.as_str());
        let (own, others): (Vec<_>, Vec<_>) = values.partition(|value| self.has(value));
        let is_another = is_known_by_parent && own.len() == 1 && !others.is_empty();
        let kind = self.kind?.name.into();
        (is_another && (is_added || purpose == Purpose::Delete)).then(|| Child {
            is_removed: !is_added,
            kind,
            id: others.join("/"),
        })
    }

    /// Whether the resource is in `parent`, as a stage is in its API.
    pub fn is_in(&self, parent: &Match) -> bool {
        let mut containers = self.declaration.aliases.iter().filter(|alias| alias.is_container());
        containers.any(|container| parent.own().any(|found| found.value == container.id))
    }

    /// The call's values that tell one child of type `kind` in this resource from another.
    pub fn child_id(&self, kind: &'static ProviderType) -> String {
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

    pub fn write(&self, child: Option<Child>, related: &[&Match]) -> Op {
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
