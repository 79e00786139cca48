//! The `blind-set` check: sets that no resource manages as a whole, so that no plan shows a member
//! that is added by hand.

use super::resource::{CheckedResource, kind};
use super::{Problem, listed};
use crate::model::{DeclaredAs, EGRESS, INGRESS, MANAGED_POLICIES, Reason, Set, Severity, Verdict};

/// The sets to check. Each row has a resource type without `aws_`, one of its sets, what a message
/// calls the members, and the exclusive resource that would manage the whole set.
#[rustfmt::skip]
const EXCLUSIVE: [(&str, &str, &str, &str); 10] = [
    ("security_group", INGRESS, "ingress rules", "aws_vpc_security_group_rules_exclusive"),
    ("security_group", EGRESS, "egress rules", "aws_vpc_security_group_rules_exclusive"),
    ("iam_role", MANAGED_POLICIES, "attached policies", "aws_iam_role_policy_attachments_exclusive"),
    ("iam_role", "inline_policy", "inline policies", "aws_iam_role_policies_exclusive"),
    ("iam_user", MANAGED_POLICIES, "attached policies", "aws_iam_user_policy_attachments_exclusive"),
    ("iam_user", "inline_policy", "inline policies", "aws_iam_user_policies_exclusive"),
    ("iam_group", MANAGED_POLICIES, "attached policies", "aws_iam_group_policy_attachments_exclusive"),
    ("iam_group", "inline_policy", "inline policies", "aws_iam_group_policies_exclusive"),
    ("iam_group", "users", "members", "aws_iam_group_membership"),
    ("route53_zone", "record", "records", "aws_route53_records_exclusive"),
];

/// Reports one problem for the resource, however many of its sets are blind.
pub fn sets(checked: &CheckedResource) -> Option<Problem> {
    let primary = &checked.primary;
    let kind = kind(&primary.owner);
    let mut blind = Vec::new();
    for (resource_type, name, members, exclusive) in EXCLUSIVE {
        if kind.strip_prefix("aws_") == Some(resource_type)
            && let Some(set) = primary.sets.iter().find(|set| set.name == name)
            && is_blind(checked, set)
        {
            blind.push((set, members, exclusive));
        }
    }
    // Egress that the code never mentions is not worth a warning on its own.
    let is_unused_egress =
        |set: &Set| set.name == EGRESS && checked.separate_sets(EGRESS).next().is_none();
    if blind.iter().all(|(set, ..)| is_unused_egress(set)) {
        return None;
    }
    let members = listed(blind.iter().map(|(_, members, _)| *members));
    let message =
        format!("Nothing owns all of its {members}, so no plan shows one that is added by hand.");
    let is_inline =
        |set: &Set| set.declared_as == DeclaredAs::Inline && [INGRESS, EGRESS].contains(&set.name);
    let exclusive = listed(blind.iter().map(|(.., exclusive)| *exclusive));
    let fix = if primary.sets.iter().any(is_inline) {
        format!(
            "Write its {members} inline too ('= []' for none), or make all its rules separate and \
             add {exclusive}."
        )
    } else {
        format!("Add {exclusive}, listing all that it should have. The apply removes any other.")
    };
    let inferred = blind.iter().any(|(set, ..)| set.declared_as == DeclaredAs::InlineOrMirror);
    Some(Problem::new("blind-set", Severity::Low, &primary.owner, message, fix).inferred(inferred))
}

/// Whether a plan would miss a member that is added by hand. Without source facts, this is inferred
/// if the set has separate resources.
fn is_blind(checked: &CheckedResource, set: &Set) -> bool {
    let has_own_resource = checked.separate_sets(set.name).next().is_some();
    !checked.has_exclusive(set.name)
        && (set.plan.verdict() == Verdict::Blind
            || set.plan.reason == Reason::NoSource && has_own_resource)
}
