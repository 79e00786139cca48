//! Looks up a drifted property in a plan's declarations, from before or after the apply.

use crate::model::{
    Declaration, DeclaredAs, Item, Member, Peer, PlanOutcome, Property, PropertyPath,
    PropertyValue, Set, Value,
};
use crate::terraform::plan::{Secrets, UNKNOWN};

/// A drifted attribute or member of a set, with the value that it has in AWS.
pub struct DriftedValue<'a> {
    /// The name of the attribute or set. A call that edits a rule by its id does not give one.
    attribute: Option<&'a str>,
    /// Which member of the set has drifted. `None` for an attribute.
    pub item: Option<&'a Item>,
    /// The id that AWS gave the member.
    id: Option<&'a str>,
    /// `None` if the member or attribute is absent.
    pub value: Option<&'a Value>,
    secrets: &'a Secrets,
}

/// What one resource in the plan declares for the drifted property.
pub struct DeclaredValue<'a> {
    pub declaration: &'a Declaration,
    /// Terraform's name for the attribute or set.
    pub argument: &'static str,
    pub declared_as: &'a DeclaredAs,
    /// `None` if the resource does not have the member, or the value is secret by nature.
    pub value: Option<Value>,
    /// The verdict on a change to the property.
    pub plan: PlanOutcome,
    /// The value in the code, if that is known. `Some(None)` means that the code lacks the member.
    pub code: Option<Option<Value>>,
}

impl<'a> DriftedValue<'a> {
    /// Returns `None` if there is no value to look for.
    pub fn new(
        property: &'a Property,
        actual: &'a PropertyValue,
        secrets: &'a Secrets,
    ) -> Option<Self> {
        use PropertyValue::{Absent, Became, Described, Gone, Hidden, Present};
        let (item, value) = match actual {
            Became(member) => (Some(&member.item), Some(&member.value)),
            Present { value, .. } | Described(value) => (property.item(), Some(value)),
            Absent => (property.item(), None),
            Hidden | Gone => return None,
        };
        let attribute = match &property.path {
            PropertyPath::Value(name) | PropertyPath::Member(name, _) => Some(name.as_str()),
            PropertyPath::Unidentified(_) if item.is_some() => None,
            _ => return None,
        };
        Some(Self { attribute, item, id: actual.id(), value, secrets })
    }

    /// Whether the ledger has only a hash of the value or item. It cannot be compared with the
    /// plan, because the salt is the state's lineage, which a plan does not include.
    pub fn is_hashed(&self) -> bool {
        self.value.is_some_and(|value| value.text().is_none()) || self.item.is_some_and(is_hashed)
    }

    pub fn equals(&self, value: &Option<Value>) -> bool {
        value.as_ref() == self.value
    }

    /// What each of these declarations has for the property. A separate resource is left out unless
    /// it declares this very member.
    pub fn declared_values<'d>(&self, declarations: &[&'d Declaration]) -> Vec<DeclaredValue<'d>> {
        let look_up = |declaration: &&'d Declaration| match self.item {
            None => self.in_settings(declaration),
            Some(item) => declaration
                .sets
                .iter()
                .filter(|set| self.may_be_in(set))
                .filter_map(|set| self.in_set(declaration, set, item, declarations))
                .min_by_key(|declared| declared.value.is_none()),
        };
        declarations.iter().filter_map(look_up).collect()
    }

    pub fn may_be_in(&self, set: &Set) -> bool {
        self.attribute.is_none_or(|name| name == set.name)
    }

    fn in_settings<'d>(&self, declaration: &'d Declaration) -> Option<DeclaredValue<'d>> {
        let setting = declaration
            .settings
            .iter()
            .find(|setting| Some(setting.attribute) == self.attribute)?;
        Some(DeclaredValue {
            declaration,
            argument: setting.argument,
            declared_as: &setting.declared_as,
            value: setting.value.clone(),
            plan: setting.plan,
            code: setting.code.as_ref().map(|code| Some(code.value.clone())),
        })
    }

    fn in_set<'d>(
        &self,
        declaration: &'d Declaration,
        set: &'d Set,
        item: &Item,
        declarations: &[&Declaration],
    ) -> Option<DeclaredValue<'d>> {
        let mut value =
            self.member_value(item, set.members.iter().map(|declared| &declared.member));
        match &set.declared_as {
            declared_as if declared_as.has_own_resource() && value.is_none() => return None,
            // An exclusive resource lists only ids, which cannot show that a given rule is gone.
            DeclaredAs::Exclusive { .. } if item.rule().is_some() && self.value.is_none() => {
                return None;
            }
            DeclaredAs::Exclusive { ids } if self.is_listed(item, ids, declarations) => {
                value = Some(self.value.cloned().unwrap_or_default());
            }
            _ => {}
        }
        let code = set.code.as_ref().and_then(|code| {
            let value = self.member_value(item, code.value.iter());
            (value.is_some() || !code.partial).then_some(value)
        });
        let plan = match set.members.iter().find(|declared| declared.member.item == *item) {
            Some(declared) => declared.changed,
            None => set.plan_for(&item.describe(set.name)),
        };
        Some(DeclaredValue {
            declaration,
            argument: set.argument,
            declared_as: &set.declared_as,
            value,
            plan,
            code,
        })
    }

    /// The value of `item` among `members`. A hashed item could be any member that has a secret in
    /// it, so its value is a summary of all of those, which changes if any of them does.
    fn member_value<'m>(
        &self,
        item: &Item,
        mut members: impl Iterator<Item = &'m Member>,
    ) -> Option<Value> {
        if !is_hashed(item) {
            return members.find(|member| member.item == *item).map(|member| member.value.clone());
        }
        let could_match = |member: &&Member| match (item, &member.item) {
            (Item::Rule(ours), Item::Rule(theirs)) => {
                (&ours.protocol, ours.ports) == (&theirs.protocol, theirs.ports)
                    && self.secrets.appears_in(&theirs.peer.to_string())
            }
            (_, other) => self.secrets.appears_in(&other.describe("")),
        };
        let mut candidates: Vec<_> =
            members.filter(could_match).map(|member| (&member.item, &member.value)).collect();
        candidates.sort();
        (!candidates.is_empty()).then(|| format!("{candidates:?}").into())
    }

    /// Whether an exclusive resource's `ids` include the member. If a rule's id is not known, any
    /// listed id that no separate resource declares is assumed to be that rule's.
    fn is_listed(&self, item: &Item, ids: &[String], declarations: &[&Declaration]) -> bool {
        let separate_members = declarations
            .iter()
            .flat_map(|declaration| &declaration.sets)
            .filter(|set| set.declared_as.has_own_resource())
            .flat_map(|set| &set.members)
            .map(|declared| &declared.member);
        ids.iter().any(|id| match (item, self.id) {
            (Item::Key(key), _) => key == id,
            (_, Some(known)) => known == id,
            (_, None) => {
                match separate_members.clone().find(|member| member.id.as_ref() == Some(id)) {
                    Some(member) => member.item == *item,
                    None => id != UNKNOWN,
                }
            }
        })
    }
}

fn is_hashed(item: &Item) -> bool {
    match item {
        Item::Rule(rule) => matches!(rule.peer, Peer::Hashed(_)),
        Item::Key(key) => key.starts_with("(sensitive "),
    }
}
