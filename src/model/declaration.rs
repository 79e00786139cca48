//! What one Terraform resource declares about one object in AWS.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    IgnoredPart, Member, PlanOutcome, Reason, ResourceId, ResourceKey, SecretHashes, Value,
};

/// The name of a setting or a set. It comes from the catalogue, directly or through the stored
/// index.
type AttributeName = &'static str;

/// Deserializes a name, and leaks one copy of it so that it is `'static`. The leak is bounded,
/// because there are only as many names as the catalogue has.
fn intern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<AttributeName, D::Error> {
    static NAMES: Mutex<BTreeSet<AttributeName>> = Mutex::new(BTreeSet::new());
    let text = String::deserialize(deserializer)?;
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    names.insert(name);
    Ok(name)
}

/// The Terraform resource that a declaration comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// A digest of the state's lineage, which its copies and the halves of a split share.
    pub lineage: String,
    /// The state's path or URL, such as `s3://acme-state/prod/terraform.tfstate`.
    pub state: String,
    /// The resource's address, such as `module.web.aws_instance.this[0]`.
    pub address: String,
}

impl Owner {
    /// Whether both are the same resource of the same state, wherever that state is stored.
    pub fn is(&self, other: &Self) -> bool {
        (&self.lineage, &self.address) == (&other.lineage, &other.address)
    }

    /// Whether both are resources of the same state.
    pub fn shares_state_with(&self, other: &Self) -> bool {
        (&self.lineage, &self.state) == (&other.lineage, &other.state)
    }
}

/// How a Terraform resource relates to the object that it declares something about.
///
/// If several resources declare the same object, the one with the earliest variant represents it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// The resource is the object itself, as `aws_security_group` is the group.
    #[serde(rename = "Whole")]
    Primary,
    /// The object was created as part of the resource, such as an `aws_instance`'s root volume or
    /// primary network interface.
    #[serde(rename = "Part")]
    Embedded,
    /// The resource manages only some of the object's members or settings, as
    /// `aws_security_group_rule`, `aws_ec2_tag` and `aws_s3_bucket_versioning` do.
    #[serde(rename = "Piece")]
    Separate,
}

/// What one Terraform resource declares about one object.
///
/// A resource can have several: an `aws_instance` has one for the instance, one for each volume and
/// one for its network interface. An object can also have several: a security group has one from
/// `aws_security_group` and one from each rule resource.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Declaration {
    /// The object that the declaration is about.
    pub name: ResourceId,
    /// The object's account. If it is not known, the declaration matches the id in any account.
    pub account: Option<String>,
    /// The object's region. If it is not known or the object is global, the declaration matches the
    /// id in any region.
    pub region: Option<String>,
    /// The resource that makes the declaration.
    pub owner: Owner,
    /// How that resource relates to the object.
    pub role: Role,
    /// The object that this one is a part of and is deleted with, such as a volume's instance or a
    /// rule's group. Changes to a part are kept in its parent's ledger entry.
    pub parent: Option<ResourceId>,
    /// Other ids that calls may use for the object, such as a security group's name or an Elastic
    /// IP's address.
    pub aliases: Vec<ResourceId>,
    /// Attributes that a call can set on this object but that belong to another, each with that
    /// object. For example, an instance's security groups belong to its primary network interface.
    pub delegates: Vec<(String, ResourceId)>,
    /// The resource's type controls access, as a security group or a policy does. A write with an
    /// unknown value is then of high severity instead of low.
    pub guards_access: bool,
    /// What a plan does about a write to the object, when it is not known what was written.
    pub plan: PlanOutcome,
    /// What a plan does if the object, or the setting that a separate resource manages, is deleted.
    pub deleted: PlanOutcome,
    /// The single values that driftwire compares, such as `instance_type`.
    pub settings: Vec<Setting>,
    /// The collections that driftwire compares, such as `ingress` and `tags`.
    pub sets: Vec<Set>,
    /// The digests of the resource's sensitive values, if it has any, so that the same values can
    /// be hashed when they appear in events.
    #[serde(rename = "seal")]
    pub secret_hashes: Option<SecretHashes>,
    /// What it takes to match the resource with a call that has no row in the catalogue.
    #[serde(default, skip_serializing_if = "Identity::is_empty")]
    pub identity: Identity,
}

/// What tells a resource from the others of its type, and what a request must not show of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// The attributes that the API identifies it by, such as a table's `database_name` and `name`.
    /// There are one or two, and a map for so few would take 500 bytes for each resource.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<(String, String)>,
    /// Its id with its parent's, if the id alone may be another resource's too. Two log groups can
    /// each have a metric filter named `errors`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_id: Option<String>,
    /// The names of the lists and blocks that have something in them, and that are not compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filled: Vec<String>,
    /// The names of the attributes that the state marks as sensitive.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<String>,
}

impl Identity {
    pub fn attribute(&self, name: &str) -> Option<&String> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.attributes.iter().map(|(_, value)| value)
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A single value that a resource declares, such as an instance's type or a bucket's policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setting {
    /// The catalogue's name for the setting, which [`super::Op::Set`] also uses.
    #[serde(deserialize_with = "intern")]
    pub attribute: AttributeName,
    /// Terraform's name for it in this resource type, such as `root_block_device.throughput` for
    /// the attribute `throughput`.
    #[serde(deserialize_with = "intern")]
    pub argument: AttributeName,
    /// How the resource declares the setting.
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    /// The value in the state. It is `None` for what is always treated as secret, such as user
    /// data.
    pub value: Option<Value>,
    /// Another way that a call may write the same value, such as an ARN for a name.
    pub synonym: Option<Value>,
    /// What a plan does if the value is changed.
    pub plan: PlanOutcome,
    /// What `ignore_changes` covers inside the value, if it covers only a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored_part: Option<IgnoredPart>,
    /// The value in the code, if driftwire can evaluate it.
    pub code: Option<FromCode<Value>>,
}

/// A value worked out from the Terraform code. Unlike the state's value, it cannot have been copied
/// from AWS by a refresh.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FromCode<T> {
    /// What the code evaluates to.
    pub value: T,
    /// The value took a root variable's default for granted, so it proves nothing. Only an index
    /// that an earlier release wrote has such values.
    pub assumed: bool,
    /// Only part of the value could be evaluated, so a set may have more members than these.
    pub partial: bool,
}

impl<T> FromCode<T> {
    /// Converts the value, and keeps the flags.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> FromCode<U> {
        FromCode { value: convert(self.value), assumed: self.assumed, partial: self.partial }
    }
}

/// The members of one set that one resource declares. Other resources may declare more of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Set {
    /// The catalogue's name for the set, such as `ingress`, which [`super::Op::Add`] also uses.
    #[serde(deserialize_with = "intern")]
    pub name: AttributeName,
    /// Terraform's name for it in this resource type, such as `volume_tags` for a volume's `tags`.
    #[serde(deserialize_with = "intern")]
    pub argument: AttributeName,
    /// How the resource declares the set.
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    /// The members in the state.
    pub members: Vec<DeclaredMember>,
    /// What a plan does if a member that is not among these is added.
    pub plan: PlanOutcome,
    /// Keys for which a plan does something else, such as tags covered by `ignore_tags`. The first
    /// match applies.
    pub exceptions: Vec<(KeyPattern, PlanOutcome)>,
    /// The members in the code, if driftwire can evaluate them.
    pub code: Option<FromCode<Vec<Member>>>,
}

/// Matches the keys of tags.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum KeyPattern {
    /// One key, as in the `keys` of `ignore_tags`.
    Exact(String),
    /// Every key that starts with this, as in the `key_prefixes` of `ignore_tags`.
    Prefix(String),
}

/// A member in a state, with what a plan does if it drifts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeclaredMember {
    /// The member as the state has it.
    pub member: Member,
    /// What a plan does if the member is edited.
    pub changed: PlanOutcome,
    /// What a plan does if the member is removed. This can differ from `changed`: `ignore_changes`
    /// hides an edit to a rule resource, but Terraform still recreates a deleted one.
    pub removed: PlanOutcome,
}

/// How a resource declares a setting or a set. This decides whether the value in the state is what
/// the code wants, or only what the last refresh found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeclaredAs {
    /// An ordinary attribute of the object's resource, such as `instance_type` or `tags`. The
    /// state's value is what is expected, even if other resources add members to the set.
    Attribute,
    /// A set that could be separate resources but is written in the object's resource, which then
    /// manages all of it. An example is `ingress` blocks in `aws_security_group`.
    Inline,
    /// An attribute that the code omits, such as `ingress` in a group with no `ingress` blocks. A
    /// refresh copies whatever AWS has into it, including members added by hand, so it declares
    /// nothing.
    Mirror,
    /// Either `Inline` or `Mirror`. There are no source facts, or they do not show which.
    InlineOrMirror,
    /// A separate resource that finds its members by their content, such as
    /// `aws_security_group_rule`. If a member is edited, Terraform sees it as removed.
    Separate,
    /// A separate resource for one setting or one member, such as `aws_s3_bucket_versioning` or
    /// `aws_route`. If the value is edited, a refresh copies the new one into the state.
    #[serde(rename = "own")]
    Dedicated,
    /// A separate resource that finds its one member by id, such as
    /// `aws_vpc_security_group_ingress_rule`. It follows the rule through any edit, but loses it if
    /// it is recreated.
    #[serde(rename = "bound")]
    TrackedById {
        /// The resource's arguments that are in `ignore_changes`, such as `description`.
        ignored: Vec<String>,
    },
    /// A resource that removes every member it does not list, such as
    /// `aws_iam_role_policy_attachments_exclusive`.
    Exclusive {
        /// The ids or names that it lists, if other resources declare the members themselves.
        ids: Vec<String>,
    },
}

impl DeclaredAs {
    /// Whether the setting or member is declared by a resource of its own. An exclusive resource
    /// does not count.
    pub fn has_own_resource(&self) -> bool {
        matches!(self, Self::Separate | Self::Dedicated | Self::TrackedById { .. })
    }
}

impl Declaration {
    /// Whether the declaration can be in `object`'s account and region. One that is unknown on
    /// either side matches.
    pub fn is_in_scope_of(&self, object: &ResourceKey) -> bool {
        let matches = |ours: &Option<String>, theirs: &str| {
            theirs.is_empty() || ours.as_ref().is_none_or(|ours| ours == theirs)
        };
        matches(&self.account, &object.account) && matches(&self.region, &object.region)
    }

    /// The key of the declared object.
    pub fn object(&self) -> ResourceKey {
        let account = self.account.clone().unwrap_or_default();
        let region = self.region.clone().unwrap_or_default();
        ResourceKey { account, region, name: self.name.clone() }
    }

    /// The ids under which the index finds this declaration: its own, its aliases and its parent's.
    pub fn names(&self) -> impl Iterator<Item = &ResourceId> {
        [&self.name].into_iter().chain(&self.aliases).chain(&self.parent)
    }

    /// Whether the declaration is of a whole object that its id tells from any other. A type with
    /// no values and no tags is known only by an id that may not be unique.
    pub fn identifies_its_object(&self) -> bool {
        self.role == Role::Primary && !(self.settings.is_empty() && self.sets.is_empty())
    }

    /// Whether this and `other`, of one resource, are about the same object in the same way.
    pub fn is_version_of(&self, other: &Self) -> bool {
        (&self.name, self.role) == (&other.name, other.role)
    }

    /// Whether the declaration has a setting or a set with this name.
    pub fn declares(&self, attribute: &str) -> bool {
        self.settings.iter().any(|setting| setting.attribute == attribute)
            || self.sets.iter().any(|set| set.name == attribute)
    }

    /// Replaces each value that is a known secret with its digest.
    pub fn hash_secrets(&mut self, secret_hashes: &SecretHashes) {
        for setting in &mut self.settings {
            let from_code = setting.code.iter_mut().map(|code| &mut code.value);
            for value in setting.value.iter_mut().chain(&mut setting.synonym).chain(from_code) {
                secret_hashes.value(value);
            }
            if setting.value.as_ref().is_some_and(|value| value.text().is_none())
                && setting.ignored_part.take().is_some()
            {
                setting.plan = setting.plan.with_reason(Reason::PartlyIgnored);
            }
        }
        for set in &mut self.sets {
            let from_state = set.members.iter_mut().map(|declared| &mut declared.member);
            let from_code = set.code.iter_mut().flat_map(|code| &mut code.value);
            for member in from_state.chain(from_code) {
                secret_hashes.item(&mut member.item);
                secret_hashes.value(&mut member.value);
            }
        }
    }
}

impl Set {
    /// Makes a set for which adding, editing and removing a member all have the same outcome.
    pub fn new(
        name: &'static str,
        argument: &'static str,
        declared_as: DeclaredAs,
        members: impl IntoIterator<Item = Member>,
        plan: PlanOutcome,
    ) -> Self {
        let members = members.into_iter().map(|member| DeclaredMember {
            member,
            changed: plan,
            removed: plan,
        });
        Self {
            name,
            argument,
            declared_as,
            members: members.collect(),
            plan,
            exceptions: Vec::new(),
            code: None,
        }
    }

    /// Sets what a plan does if any declared member is edited or removed. The outcome for added
    /// members stays as it is.
    pub fn set_member_plans(&mut self, plan: PlanOutcome) {
        for declared in &mut self.members {
            declared.changed = plan;
            declared.removed = plan;
        }
    }

    /// The outcomes for editing and removing each member, and for adding one. It leaves out the
    /// exceptions.
    pub fn plans_mut(&mut self) -> impl Iterator<Item = &mut PlanOutcome> {
        let members = self
            .members
            .iter_mut()
            .flat_map(|declared| [&mut declared.changed, &mut declared.removed]);
        members.chain([&mut self.plan])
    }

    /// What a plan does if a member with this key is added.
    pub fn plan_for(&self, key: &str) -> PlanOutcome {
        let covers = |(pattern, _): &&(KeyPattern, PlanOutcome)| match pattern {
            KeyPattern::Exact(exact) => key == exact,
            KeyPattern::Prefix(prefix) => key.starts_with(prefix),
        };
        self.exceptions.iter().find(covers).map_or(self.plan, |(_, plan)| *plan)
    }
}
