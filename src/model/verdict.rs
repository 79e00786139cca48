//! Plan verdicts: what the next `terraform plan` will do about a change, and why.

use serde::{Deserialize, Serialize};

/// A prediction of what the next `terraform plan` will do about a change.
///
/// The variants are ordered from the most that a plan will do to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The plan proposes to undo the change.
    Reverts,
    /// The plan may or may not show the change.
    Unknown,
    /// The plan does not show the change, because of `ignore_changes` or `ignore_tags`.
    Ignored,
    /// The plan does not show the change, because nothing in the code manages that value.
    Blind,
}

/// What a verdict is based on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// driftwire had the Terraform code, or its source facts.
    Source,
    /// driftwire inferred the verdict from the state alone.
    State,
}

/// A verdict, in the form of the reason for it and its basis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanOutcome {
    /// Why a plan will or will not show the change. This determines the [`Verdict`].
    pub reason: Reason,
    /// Whether the reason comes from the code or was inferred from the state.
    pub basis: Basis,
}

/// Why a plan will or will not show a change. Each reason implies one [`Verdict`], which is the
/// first word of its comment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Reverts: the code sets the argument, as in `instance_type = "t3.micro"`.
    Argument,
    /// Reverts: the provider enforces a default even if the code omits the argument. An IAM role's
    /// `max_session_duration` goes back to 3600.
    Default,
    /// Reverts: the code lists the whole set, as `ingress` blocks in `aws_security_group` do.
    Inline,
    /// Reverts: a resource manages all of its tags, so a plan removes one that was added by hand.
    Tags,
    /// Reverts, but only in the plan: `ignore_changes` covers `tags_all` and not `tags`. The plan
    /// shows the tag, but the provider sends only what differs in `tags_all`, so an apply leaves
    /// it.
    ProposedOnly,
    /// Reverts: a resource such as `aws_iam_role_policy_attachments_exclusive` manages the whole
    /// set.
    Exclusive,
    /// Reverts: what was deleted is a Terraform resource, so the plan creates it again.
    Recreates,
    /// Blind: the set's members are separate resources, so nothing notices an extra one.
    Separate,
    /// Blind: the code omits an optional, computed argument, so Terraform accepts any value.
    Omitted,
    /// Blind: the provider never looks for a difference here, as with the tags of an
    /// `ebs_block_device`.
    NeverCompared,
    /// Blind: the object is in no watched state.
    Unmanaged,
    /// Ignored: the resource's `ignore_changes` covers the argument.
    IgnoreChanges,
    /// Ignored: the provider's `ignore_tags` covers the tag.
    IgnoreTags,
    /// Unknown: the code may or may not set the argument, depending on an expression that driftwire
    /// cannot evaluate.
    MaybeSet,
    /// Unknown: driftwire can evaluate only part of the provider's `ignore_tags`.
    MaybeIgnored,
    /// Unknown: there are no source facts, and the state does not show whether the code sets this
    /// computed argument.
    NoSource,
    /// Unknown: the provider merges the tags of all an instance's volumes into `volume_tags`, so
    /// one volume can hide a change to another.
    Merged,
    /// Unknown: Terraform manages the spot request and not the instance. The plan depends on
    /// whether AWS keeps the request open.
    Requested,
    /// Unknown: a rule was edited by its id alone, so it may be ingress or egress, and the two sets
    /// have different verdicts.
    EitherDirection,
    /// Unknown: the new value is not known, and may be the same as the old one.
    HiddenValue,
    /// Unknown: the set looks inline, but a state that could not be read may declare its members as
    /// separate resources.
    UnreadableState,
    /// Blind: the resource has no argument for the setting, and no separate resource declares it.
    Unowned,
    /// Unknown: `ignore_changes` covers only a part of a block or member, which may be what
    /// changed.
    PartlyIgnored,
    /// Unknown: no version of the state from before the call is at hand. A later one has the new
    /// value, either because the code wants it or because a refresh copied it.
    OnlyLaterState,
    /// Unknown: the state has the new value, but it has been rolled back or deleted.
    OutdatedState,
    /// Unknown: the code reads the value from AWS, as `data.aws_ecs_task_definition.live.arn` does,
    /// so the plan may take the new value for the one that it wants.
    FollowsCloud,
    /// Blind: the call made something in the object that no resource declares, such as an access
    /// key or a grant.
    UndeclaredChild,
    /// Reverts: the provider's own plan undoes the change.
    Planned,
    /// Unknown: the provider read the resource, but could not plan it.
    NotPlanned,
}

impl PlanOutcome {
    /// The same basis with another reason.
    pub fn with_reason(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// A verdict that only the state supports.
    pub fn inferred(reason: Reason) -> Self {
        Self { reason, basis: Basis::State }
    }

    pub fn verdict(self) -> Verdict {
        let (verdict, _) = self.reason.verdict_and_explanation();
        verdict
    }

    /// The reason in words, for [`super::Finding::plan_reason`]. A security group's rules get more
    /// specific wording.
    pub fn explanation(self, is_group_rule: bool) -> &'static str {
        let (_, general) = self.reason.verdict_and_explanation();
        match self.reason {
            Reason::Inline if is_group_rule => "the group's rules are inline",
            Reason::Separate if is_group_rule => "the group's rules are separate resources",
            _ => general,
        }
    }
}

impl Reason {
    fn verdict_and_explanation(self) -> (Verdict, &'static str) {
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
            Self::Planned => (Reverts, "the provider plans to put it back"),
            Self::NotPlanned => (Unknown, "the provider could not plan the resource"),
            Self::UndeclaredChild => (Blind, "no resource declares what the call made"),
            Self::Separate => (Blind, "no resource owns the whole set"),
            Self::Unowned => (Blind, "no resource declares this setting"),
            Self::Omitted => (Blind, "the code omits this argument, so any value is accepted"),
            Self::NeverCompared => (Blind, "the provider never compares it"),
            Self::Unmanaged => (Blind, "no watched state holds the resource"),
            Self::IgnoreChanges => (Ignored, "ignore_changes covers it"),
            Self::IgnoreTags => (Ignored, "the provider's ignore_tags covers it"),
            Self::MaybeSet => (Unknown, "the code may or may not set this argument"),
            Self::MaybeIgnored => (Unknown, "the provider's ignore_tags may cover it"),
            Self::OutdatedState => {
                (Unknown, "only a state that was rolled back or deleted has this value")
            }
            Self::FollowsCloud => {
                (Unknown, "the code reads this value from AWS, and may follow it")
            }
            Self::PartlyIgnored => (Unknown, "ignore_changes covers a part of it"),
            Self::NoSource => {
                (Unknown, "the state does not tell whether the code sets this argument")
            }
            Self::Merged => (Unknown, "the provider merges the tags of all the instance's volumes"),
            Self::Requested => (Unknown, "Terraform manages the request for this instance"),
            Self::EitherDirection => (Unknown, "the call does not tell which rule was edited"),
            Self::HiddenValue => (Unknown, "the new value is not known"),
            Self::OnlyLaterState => {
                (Unknown, "only a later state has this value, and a refresh may have copied it")
            }
            Self::UnreadableState => (Unknown, "a state that could not be read may own the set"),
        }
    }
}
