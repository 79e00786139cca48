//! What one Terraform resource says about one cloud object.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Member, PlanOutcome, ResourceId, ResourceKey, SecretHashes, Value};

/// The name of an attribute. It comes from the catalogue, or from an index that the catalogue made.
type Word = &'static str;

/// There are only as many words as the catalogue has, so each is kept for good.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Word, D::Error> {
    static WORDS: Mutex<BTreeSet<Word>> = Mutex::new(BTreeSet::new());
    let text = String::deserialize(deserializer)?;
    let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let word = words.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    words.insert(word);
    Ok(word)
}

/// A Terraform resource.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// A digest of the state's lineage, by which it is known wherever it is kept.
    pub lineage: String,
    pub state: String,
    pub address: String,
}

impl Owner {
    pub fn is(&self, other: &Self) -> bool {
        (&self.lineage, &self.address) == (&other.lineage, &other.address)
    }
}

/// Ordered by who answers for an object first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// The resource is the object.
    #[serde(rename = "Whole")]
    Primary,
    /// The object came with the resource: an instance's volume or network interface.
    #[serde(rename = "Part")]
    Embedded,
    /// The resource holds members of the object's sets: a rule, a tag.
    #[serde(rename = "Piece")]
    Separate,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Declaration {
    pub name: ResourceId,
    /// Where these are not known, the holding answers for its id in any account or region.
    pub account: Option<String>,
    pub region: Option<String>,
    pub owner: Owner,
    pub role: Role,
    /// The object that this one lives and dies with.
    pub parent: Option<ResourceId>,
    /// Other names that calls may give it.
    pub aliases: Vec<ResourceId>,
    /// Attributes that calls may set on this object but that belong to another.
    pub delegates: Vec<(String, ResourceId)>,
    pub guards_access: bool,
    /// The verdict on a write that names no attribute.
    pub plan: PlanOutcome,
    pub deleted: PlanOutcome,
    pub settings: Vec<Setting>,
    pub sets: Vec<Set>,
    #[serde(rename = "seal")]
    pub secret_hashes: Option<SecretHashes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setting {
    /// The name that changes use.
    #[serde(deserialize_with = "word")]
    pub attribute: Word,
    /// Terraform's name, which differs from type to type.
    #[serde(deserialize_with = "word")]
    pub argument: Word,
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    /// Absent for what is secret by nature, such as user data.
    pub value: Option<Value>,
    /// Another spelling of that value, such as an ARN for a name.
    pub synonym: Option<Value>,
    pub plan: PlanOutcome,
    pub code: Option<FromCode<Value>>,
}

/// What the code says, where it can be evaluated.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FromCode<T> {
    pub value: T,
    /// A command line could override it.
    pub assumed: bool,
    /// There may be more members.
    pub partial: bool,
}

impl<T> FromCode<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> FromCode<U> {
        FromCode { value: convert(self.value), assumed: self.assumed, partial: self.partial }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Set {
    /// The name that changes use.
    #[serde(deserialize_with = "word")]
    pub name: Word,
    /// Terraform's name, which differs from type to type.
    #[serde(deserialize_with = "word")]
    pub argument: Word,
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    pub members: Vec<DeclaredMember>,
    /// The verdict on a member that is not among them.
    pub plan: PlanOutcome,
    /// Keys, or prefixes of keys, with a verdict of their own.
    pub exceptions: Vec<(KeyPattern, PlanOutcome)>,
    pub code: Option<FromCode<Vec<Member>>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum KeyPattern {
    Exact(String),
    Prefix(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeclaredMember {
    pub member: Member,
    pub changed: PlanOutcome,
    pub removed: PlanOutcome,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeclaredAs {
    /// An attribute whose members are what is expected, whoever else adds to it.
    Attribute,
    /// An attribute that the code sets, and that so owns the whole set.
    Inline,
    /// An attribute that the code omits. Refreshes copy strays into it, and it declares nothing.
    Mirror,
    /// One of the last two, and the code does not tell which.
    InlineOrMirror,
    /// A resource that finds its members by their content.
    Separate,
    /// A resource for one setting or one member, whose value a refresh updates.
    Own,
    /// A resource that finds its one member by id, and has these fields under `ignore_changes`.
    Bound { ignored: Vec<String> },
    /// A resource that owns the whole set, and lists the ids that other resources declare.
    Exclusive { ids: Vec<String> },
}

impl DeclaredAs {
    pub fn is_separate(&self) -> bool {
        matches!(self, Self::Separate | Self::Own | Self::Bound { .. })
    }
}

impl Declaration {
    pub fn is_in_scope_of(&self, object: &ResourceKey) -> bool {
        let fits = |ours: &Option<String>, theirs: &str| {
            theirs.is_empty() || ours.as_ref().is_none_or(|ours| ours == theirs)
        };
        fits(&self.account, &object.account) && fits(&self.region, &object.region)
    }

    pub fn object(&self) -> ResourceKey {
        let [account, region] =
            [&self.account, &self.region].map(|it| it.clone().unwrap_or_default());
        ResourceKey { account, region, name: self.name.clone() }
    }

    /// The names by which a call can reach it.
    pub fn names(&self) -> impl Iterator<Item = &ResourceId> {
        [&self.name].into_iter().chain(&self.aliases).chain(&self.parent)
    }

    pub fn declares(&self, attribute: &str) -> bool {
        self.settings.iter().any(|it| it.attribute == attribute)
            || self.sets.iter().any(|it| it.name == attribute)
    }

    /// Replaces each of the seal's secrets by its digest.
    pub fn hash_secrets(&mut self, secret_hashes: &SecretHashes) {
        for setting in &mut self.settings {
            let told = setting.code.iter_mut().map(|told| &mut told.value);
            setting
                .value
                .iter_mut()
                .chain(&mut setting.synonym)
                .chain(told)
                .for_each(|value| secret_hashes.value(value));
        }
        for set in &mut self.sets {
            let told = set.code.iter_mut().flat_map(|told| &mut told.value);
            for member in set.members.iter_mut().map(|held| &mut held.member).chain(told) {
                secret_hashes.item(&mut member.item);
                secret_hashes.value(&mut member.value);
            }
        }
    }
}

impl Set {
    /// A set with one verdict on every change to it.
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

    /// Gives the verdict on a change to any of its members.
    pub fn set_plan(&mut self, plan: PlanOutcome) {
        self.members.iter_mut().for_each(|held| (held.changed, held.removed) = (plan, plan));
    }

    pub fn plans_mut(&mut self) -> impl Iterator<Item = &mut PlanOutcome> {
        let members =
            self.members.iter_mut().flat_map(|held| [&mut held.changed, &mut held.removed]);
        members.chain([&mut self.plan])
    }

    /// The verdict on adding the member with this key.
    pub fn plan_for(&self, key: &str) -> PlanOutcome {
        let covers = |(pattern, _): &&(KeyPattern, PlanOutcome)| match pattern {
            KeyPattern::Exact(exact) => key == exact,
            KeyPattern::Prefix(prefix) => key.starts_with(prefix),
        };
        self.exceptions.iter().find(covers).map_or(self.plan, |(_, plan)| *plan)
    }
}
