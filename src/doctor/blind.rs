//! Sets that nothing owns as a whole, so that no plan shows what is added to them.

use super::resource::{CheckedResource, kind};
use super::{Problem, listed};
use crate::model::{DeclaredAs, EGRESS, INGRESS, MANAGED_POLICIES, Reason, Set, Severity, Verdict};

/// A type, one of its sets, that set's members in words, and the resource that would own it.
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

/// One problem for each object, however many of its sets are open.
pub fn sets(checked: &CheckedResource) -> Option<Problem> {
    let whole = &checked.whole;
    let kind = kind(&whole.owner);
    let rows = EXCLUSIVE.iter().filter(|row| kind.strip_prefix("aws_") == Some(row.0));
    let sets = rows.filter_map(|row| Some((row, whole.sets.iter().find(|set| set.name == row.1)?)));
    let blind: Vec<_> = sets.filter(|(_, set)| is_blind(checked, set)).collect();
    // Egress that the code says nothing of is not worth a warning on its own.
    let is_idle = |set: &Set| set.name == EGRESS && checked.separate(EGRESS).next().is_none();
    if blind.iter().all(|(_, set)| is_idle(set)) {
        return None;
    }
    let members = listed(blind.iter().map(|(row, _)| row.2));
    let message =
        format!("Nothing owns all of its {members}, so no plan shows one that is added by hand.");
    let is_inline =
        |set: &Set| set.declared_as == DeclaredAs::Inline && [INGRESS, EGRESS].contains(&set.name);
    let exclusive = listed(blind.iter().map(|(row, _)| row.3));
    let fix = match whole.sets.iter().any(is_inline) {
        true => format!(
            "Write its {members} inline too ('= []' for none), or make all its rules separate and \
             add {exclusive}."
        ),
        false => format!(
            "Add {exclusive}, listing all that it should have. The apply removes any other."
        ),
    };
    let inferred = blind.iter().any(|(_, set)| set.declared_as == DeclaredAs::InlineOrMirror);
    Some(Problem::new("blind-set", Severity::Low, &whole.owner, message, fix).inferred(inferred))
}

fn is_blind(checked: &CheckedResource, set: &Set) -> bool {
    let is_separate = checked.separate(set.name).next().is_some();
    !checked.has_exclusive(set.name)
        && (set.plan.verdict() == Verdict::Blind
            || set.plan.reason == Reason::NoSource && is_separate)
}
