//! What Terraform expects a property to be, and what a plan will do if it is something else.

use serde::{Deserialize, Serialize};

use super::{
    DeclaredAs, FromCode, IgnoredPart, Owner, PlanOutcome, Property, PropertyValue, Reason, Verdict,
};

/// What one Terraform resource expects of one property. For example, `aws_instance.web` expects
/// `instance_type` to be `t3.micro`, and a plan reverts any other value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expectation {
    /// The resource that declares the property. For an undeclared member, it is usually the
    /// resource for the object that has the set.
    pub owner: Owner,
    /// Terraform's name for the setting or set. There is none if the property is about the whole
    /// object.
    pub argument: Option<String>,
    /// How the owner declares the property.
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    /// The value that the property should have. It is `Absent` for a member that nothing declares.
    pub expected: PropertyValue,
    /// The owner's type controls access. See [`super::Declaration::guards_access`].
    pub guards_access: bool,
    /// What a plan does if the property gets another value, or an undeclared member is added.
    pub changed: PlanOutcome,
    /// What a plan does if the member, setting or object is removed.
    pub removed: PlanOutcome,
    /// See [`super::Setting::ignored_part`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored_part: Option<IgnoredPart>,
}

impl Expectation {
    /// What a plan will do now that the property has the value `actual`.
    pub fn plan(&self, property: &Property, actual: &PropertyValue) -> PlanOutcome {
        use PropertyValue::{Absent, Became, Hidden, Present};
        let plan = match (actual, &self.declared_as) {
            _ if self.is_uncertain() => self.changed,
            (Absent, _) => self.removed,
            // Terraform looks for the old id, so to it a recreated member has been removed.
            (Present { .. }, _) if actual.has_another_id_than(&self.expected) => self.removed,
            (Became(_) | Present { .. }, DeclaredAs::TrackedById { ignored }) => {
                let is_ignored = |field: &&str| ignored.iter().any(|name| name == field);
                let all_ignored = self.edited_fields(property, actual).iter().all(is_ignored);
                let reason = if all_ignored { Reason::IgnoreChanges } else { self.changed.reason };
                self.changed.with_reason(reason)
            }
            _ => self.changed,
        };
        let excuse = self
            .ignored_part
            .as_ref()
            .filter(|_| plan.verdict() == Verdict::Reverts && matches!(actual, Present { .. }));
        if let Some(reason) = excuse.and_then(|part| part.excuse(&self.expected, actual)) {
            return plan.with_reason(reason);
        }
        // A hidden value may be the declared one, in which case there is nothing to revert.
        let is_uncertain = *actual == Hidden && plan.verdict() == Verdict::Reverts;
        if is_uncertain { plan.with_reason(Reason::HiddenValue) } else { plan }
    }

    /// Whether the value before the drift is not known, so that there may have been no drift.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.changed.reason, Reason::OnlyLaterState | Reason::OutdatedState)
    }

    /// The arguments of an `aws_vpc_security_group_*_rule` that differ from what is expected, such
    /// as `from_port`. If either side is not a rule, it gives `id`, which is never ignored.
    fn edited_fields<'a>(
        &'a self,
        property: &'a Property,
        actual: &'a PropertyValue,
    ) -> Vec<&'static str> {
        let rule_and_description = |property_value: &'a PropertyValue| match property_value {
            PropertyValue::Became(member) => Some((member.item.rule()?, &member.value)),
            PropertyValue::Present { value, .. } => Some((property.item()?.rule()?, value)),
            _ => None,
        };
        let both = rule_and_description(&self.expected).zip(rule_and_description(actual));
        let Some(((old_rule, old_description), (new_rule, new_description))) = both else {
            return vec!["id"];
        };
        let description = (old_description != new_description).then_some("description");
        old_rule.differences(new_rule).chain(description).collect()
    }
}

/// How the code writes a set, so that a new member can be adopted in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// As blocks or a list in the object's own resource, such as `ingress` blocks.
    Inline,
    /// As a resource for each member.
    Separate {
        /// The resource type that most members use, such as `aws_security_group_rule`, if there are
        /// any members.
        kind: Option<String>,
        /// The address of an exclusive resource and its argument that lists the members. An adopted
        /// member has to be added to that list too.
        exclusive: Option<(String, String)>,
    },
}

/// What the states and the code say about a property now. It can differ from the baseline in the
/// ledger, which is what was expected when the property drifted.
pub struct CurrentExpectation {
    /// What the state says. A refresh may have copied drift into it.
    pub expectation: Expectation,
    /// The value that the code asks for, if driftwire can evaluate it.
    pub code: Option<FromCode<PropertyValue>>,
}
