//! Looking for a drift among the holdings of one moment.

use crate::model::{
    Declaration, DeclaredAs, Item, Member, Peer, PlanOutcome, Property, PropertyPath,
    PropertyValue, Set, Value,
};
use crate::terraform::plan::{Secrets, UNKNOWN};

/// A drifted fact whose value is known.
pub struct Sought<'a> {
    /// An edit by id does not tell its set.
    attribute: Option<&'a str>,
    pub item: Option<&'a Item>,
    id: Option<&'a str>,
    /// Nothing, for a member that is absent.
    pub value: Option<&'a Value>,
    secrets: &'a Secrets,
}

/// How one resource has the fact.
pub struct Opinion<'a> {
    pub declaration: &'a Declaration,
    pub argument: &'static str,
    pub declared_as: &'a DeclaredAs,
    pub value: Option<Value>,
    pub plan: PlanOutcome,
    /// How the code has it, where that is known.
    pub code: Option<Option<Value>>,
}

impl<'a> Sought<'a> {
    pub fn new(
        property: &'a Property,
        actual: &'a PropertyValue,
        secrets: &'a Secrets,
    ) -> Option<Self> {
        let (item, value) = match actual {
            PropertyValue::Became(member) => (Some(&member.item), Some(&member.value)),
            PropertyValue::Present { value, .. } | PropertyValue::Described(value) => {
                (property.item(), Some(value))
            }
            PropertyValue::Absent => (property.item(), None),
            PropertyValue::Hidden | PropertyValue::Gone => return None,
        };
        let attribute = match &property.path {
            PropertyPath::Value(name) | PropertyPath::Member(name, _) => Some(name.as_str()),
            PropertyPath::Unidentified(_) if item.is_some() => None,
            _ => return None,
        };
        Some(Self { attribute, item, id: actual.id(), value, secrets })
    }

    /// The ledger's digests are salted with a lineage, which no plan has.
    pub fn is_hashed(&self) -> bool {
        self.value.is_some_and(|it| it.text().is_none()) || self.item.is_some_and(is_hashed)
    }

    pub fn is(&self, value: &Option<Value>) -> bool {
        value.as_ref() == self.value
    }

    /// A separate resource has none on members other than its own.
    pub fn opinions<'h>(&self, declarations: &[&'h Declaration]) -> Vec<Opinion<'h>> {
        let of = |declaration: &&'h Declaration| match self.item {
            None => self.of_setting(declaration),
            Some(item) => {
                let sets = declaration.sets.iter().filter(|it| self.is_about(it));
                let opinions =
                    sets.filter_map(|set| self.of_set(declaration, set, item, declarations));
                opinions.min_by_key(|it| it.value.is_none())
            }
        };
        declarations.iter().filter_map(of).collect()
    }

    pub fn is_about(&self, set: &Set) -> bool {
        self.attribute.is_none_or(|name| name == set.name)
    }

    fn of_setting<'h>(&self, declaration: &'h Declaration) -> Option<Opinion<'h>> {
        let setting =
            declaration.settings.iter().find(|it| Some(it.attribute) == self.attribute)?;
        Some(Opinion {
            declaration,
            argument: setting.argument,
            declared_as: &setting.declared_as,
            value: setting.value.clone(),
            plan: setting.plan,
            code: setting.code.as_ref().map(|told| Some(told.value.clone())),
        })
    }

    fn of_set<'h>(
        &self,
        declaration: &'h Declaration,
        set: &'h Set,
        item: &Item,
        all: &[&Declaration],
    ) -> Option<Opinion<'h>> {
        let mut value = self.among(item, set.members.iter().map(|held| &held.member));
        match &set.declared_as {
            declared_as if declared_as.is_separate() && value.is_none() => return None,
            // A list of ids says nothing of a rule that is gone.
            DeclaredAs::Exclusive { .. } if item.rule().is_some() && self.value.is_none() => {
                return None;
            }
            DeclaredAs::Exclusive { ids } if self.is_listed(item, ids, all) => {
                value = Some(self.value.cloned().unwrap_or_default());
            }
            _ => {}
        }
        let held = set.members.iter().find(|held| held.member.item == *item);
        let code = set.code.as_ref().and_then(|told| {
            let value = self.among(item, told.value.iter());
            (value.is_some() || !told.partial).then_some(value)
        });
        let plan = held.map_or_else(|| set.plan_for(&item.describe(set.name)), |held| held.changed);
        Some(Opinion {
            declaration,
            argument: set.argument,
            declared_as: &set.declared_as,
            value,
            plan,
            code,
        })
    }

    /// A sealed item stands for all the secret ones that it could be.
    fn among<'m>(
        &self,
        item: &Item,
        mut members: impl Iterator<Item = &'m Member>,
    ) -> Option<Value> {
        if !is_hashed(item) {
            return members.find(|it| it.item == *item).map(|it| it.value.clone());
        }
        let could_be = |other: &&Member| match (item, &other.item) {
            (Item::Rule(ours), Item::Rule(theirs)) => {
                (&ours.protocol, ours.ports) == (&theirs.protocol, theirs.ports)
                    && self.secrets.shows_in(&theirs.peer.to_string())
            }
            (_, other) => self.secrets.shows_in(&other.describe("")),
        };
        let mut all: Vec<_> = members.filter(could_be).map(|it| (&it.item, &it.value)).collect();
        all.sort();
        (!all.is_empty()).then(|| format!("{all:?}").into())
    }

    /// A rule whose id is not known is taken to be among the ids that no resource has.
    fn is_listed(&self, item: &Item, ids: &[String], all: &[&Declaration]) -> bool {
        let separate =
            all.iter().flat_map(|it| &it.sets).filter(|set| set.declared_as.is_separate());
        let declared = separate.flat_map(|set| &set.members).map(|held| &held.member);
        ids.iter().any(|id| match (item, self.id) {
            (Item::Key(key), _) => key == id,
            (_, Some(known)) => known == id,
            (_, None) => match declared.clone().find(|it| it.id.as_ref() == Some(id)) {
                Some(member) => member.item == *item,
                None => id != UNKNOWN,
            },
        })
    }
}

fn is_hashed(item: &Item) -> bool {
    match item {
        Item::Rule(rule) => matches!(rule.peer, Peer::Hashed(_)),
        Item::Key(key) => key.starts_with("(sensitive "),
    }
}
