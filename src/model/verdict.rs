//! Whether the next `terraform plan` will notice, and why.

use serde::{Deserialize, Serialize};

/// Ordered from the most that a plan will do about a change to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Reverts,
    Unknown,
    Ignored,
    Blind,
}

/// What a verdict rests on: the code, or inference from the state alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    Source,
    State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanOutcome {
    pub reason: Reason,
    pub basis: Basis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Argument,
    Default,
    Inline,
    Tags,
    ProposedOnly,
    Exclusive,
    Recreates,
    Separate,
    Omitted,
    NeverCompared,
    Unmanaged,
    IgnoreChanges,
    IgnoreTags,
    MaybeSet,
    MaybeIgnored,
    NoSource,
    Merged,
    Requested,
    EitherDirection,
    HiddenValue,
    UnreadableState,
    Unowned,
    PartlyIgnored,
}

impl PlanOutcome {
    pub fn because(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    pub fn verdict(self) -> Verdict {
        self.reason.row().0
    }

    /// A security group's rules have words of their own.
    pub fn explanation(self, of_rules: bool) -> &'static str {
        match self.reason {
            Reason::Inline if of_rules => "the group's rules are inline",
            Reason::Separate if of_rules => "the group's rules are separate resources",
            reason => reason.row().1,
        }
    }
}

impl Reason {
    fn row(self) -> (Verdict, &'static str) {
        use Verdict::{Blind, Ignored, Reverts, Unknown};
        match self {
            Self::Argument => (Reverts, "the code sets this argument"),
            Self::Default => (Reverts, "Terraform owns this argument even where the code omits it"),
            Self::Inline => (Reverts, "the code lists the whole set"),
            Self::Tags => (Reverts, "the resource owns all of its tags"),
            Self::ProposedOnly => {
                (Reverts, "it shows in tags, but an apply leaves it, because tags_all is ignored")
            }
            Self::Exclusive => (Reverts, "an exclusive resource owns the whole set"),
            Self::Recreates => (Reverts, "Terraform will create the resource again"),
            Self::Separate => (Blind, "no resource owns the whole set"),
            Self::Unowned => (Blind, "no resource declares this setting"),
            Self::Omitted => (Blind, "the code omits this argument, so any value is accepted"),
            Self::NeverCompared => (Blind, "the provider never compares it"),
            Self::Unmanaged => (Blind, "no watched state holds the resource"),
            Self::IgnoreChanges => (Ignored, "ignore_changes covers it"),
            Self::IgnoreTags => (Ignored, "the provider's ignore_tags covers it"),
            Self::MaybeSet => (Unknown, "the code may or may not set this argument"),
            Self::MaybeIgnored => (Unknown, "the provider's ignore_tags may cover it"),
            Self::PartlyIgnored => (Unknown, "ignore_changes covers a part of it"),
            Self::NoSource => {
                (Unknown, "the state does not tell whether the code sets this argument")
            }
            Self::Merged => (Unknown, "the provider merges the tags of all the instance's volumes"),
            Self::Requested => (Unknown, "Terraform manages the request for this instance"),
            Self::EitherDirection => (Unknown, "the call does not tell which rule was edited"),
            Self::HiddenValue => (Unknown, "the new value is not known"),
            Self::UnreadableState => (Unknown, "a state that could not be read may own the set"),
        }
    }
}
