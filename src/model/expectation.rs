//! What a resource expects of one fact, and what its plan will do if that is not so.

use serde::{Deserialize, Serialize};

use super::{DeclaredAs, FromCode, Owner, PlanOutcome, Property, PropertyValue, Reason, Verdict};

/// What a resource expects of a fact.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expectation {
    pub owner: Owner,
    /// Terraform's name for the attribute or set.
    pub argument: Option<String>,
    #[serde(rename = "home")]
    pub declared_as: DeclaredAs,
    pub expected: PropertyValue,
    pub guards_access: bool,
    pub changed: PlanOutcome,
    pub removed: PlanOutcome,
}

impl Expectation {
    /// The verdict on the fact standing as `seen`.
    pub fn plan(&self, property: &Property, actual: &PropertyValue) -> PlanOutcome {
        let plan = match (actual, &self.declared_as) {
            (PropertyValue::Absent, _) => self.removed,
            (PropertyValue::Present { .. }, _) if actual.has_another_id_than(&self.expected) => {
                self.removed
            }
            (
                PropertyValue::Became(_) | PropertyValue::Present { .. },
                DeclaredAs::Bound { ignored },
            ) => {
                let covered = |field: &&str| ignored.iter().any(|it| it == field);
                let all_covered = self.edited_fields(property, actual).iter().all(covered);
                self.changed.because(if all_covered {
                    Reason::IgnoreChanges
                } else {
                    Reason::Argument
                })
            }
            _ => self.changed,
        };
        let hidden = *actual == PropertyValue::Hidden && plan.verdict() == Verdict::Reverts;
        if hidden { plan.because(Reason::HiddenValue) } else { plan }
    }

    fn edited_fields<'a>(
        &'a self,
        property: &'a Property,
        actual: &'a PropertyValue,
    ) -> Vec<&'static str> {
        let content = |actual: &'a PropertyValue| match actual {
            PropertyValue::Became(member) => Some((member.item.rule()?, &member.value)),
            PropertyValue::Present { value, .. } => Some((property.item()?.rule()?, value)),
            _ => None,
        };
        let Some((old, new)) = content(&self.expected).zip(content(actual)) else {
            return vec!["id"];
        };
        old.0.differences(new.0).chain((old.1 != new.1).then_some("description")).collect()
    }
}

/// How the code writes the set that a member is in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Inline,
    Separate {
        /// The type that most members have, if there are any.
        kind: Option<String>,
        /// The address and argument of a resource that lists them all.
        exclusive: Option<(String, String)>,
    },
}

/// A claim, with what the code says of the same fact.
pub struct CurrentExpectation {
    pub expectation: Expectation,
    pub code: Option<FromCode<PropertyValue>>,
}
