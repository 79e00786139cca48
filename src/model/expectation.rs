//! What a resource expects of one fact, and what its plan will do if that is not so.

use serde::{Deserialize, Serialize};

use super::{Fact, Home, Owner, Plan, Reason, Seen, Told, Verdict};

/// What a resource expects of a fact.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub owner: Owner,
    /// Terraform's name for the attribute or set.
    pub argument: Option<String>,
    pub home: Home,
    pub expected: Seen,
    pub guards_access: bool,
    pub changed: Plan,
    pub removed: Plan,
}

impl Claim {
    /// The verdict on the fact standing as `seen`.
    pub fn plan(&self, fact: &Fact, seen: &Seen) -> Plan {
        let plan = match (seen, &self.home) {
            (Seen::Absent, _) => self.removed,
            (Seen::Present { .. }, _) if seen.has_another_id_than(&self.expected) => self.removed,
            (Seen::Became(_) | Seen::Present { .. }, Home::Bound { ignored }) => {
                let covered = |field: &&str| ignored.iter().any(|it| it == field);
                let all_covered = self.edited_fields(fact, seen).iter().all(covered);
                self.changed.because(if all_covered {
                    Reason::IgnoreChanges
                } else {
                    Reason::Argument
                })
            }
            _ => self.changed,
        };
        let hidden = *seen == Seen::Hidden && plan.verdict() == Verdict::Reverts;
        if hidden { plan.because(Reason::HiddenValue) } else { plan }
    }

    fn edited_fields<'a>(&'a self, fact: &'a Fact, seen: &'a Seen) -> Vec<&'static str> {
        let content = |seen: &'a Seen| match seen {
            Seen::Became(member) => Some((member.item.rule()?, &member.value)),
            Seen::Present { value, .. } => Some((fact.item()?.rule()?, value)),
            _ => None,
        };
        let Some((old, new)) = content(&self.expected).zip(content(seen)) else {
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
pub struct Standing {
    pub claim: Claim,
    pub code: Option<Told<Seen>>,
}
