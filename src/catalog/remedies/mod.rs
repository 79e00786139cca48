//! How to undo a change, and how to adopt it in the code.

mod adopt;
mod ec2;
mod hcl;
mod strays;

pub use self::adopt::adopt;
pub use self::hcl::adoption;
use crate::drift::case::Case;
use crate::drift::claim::Claim;
use crate::drift::fact::{Fact, Reading, Seen};
use crate::drift::object::Object;
use crate::drift::verdict::{Plan, Verdict};

/// The undo for what only Terraform can put back.
pub const APPLY: &str = "terraform apply";

/// A drifted fact, with all that its remedies are worked out from.
pub struct Difference<'a> {
    pub object: &'a Object,
    pub fact: &'a Fact,
    /// The set, where the fact is a member of one.
    pub set: &'a str,
    pub claim: Option<&'a Claim>,
    pub cause: &'a Reading<'a>,
    pub plan: Plan,
}

pub fn undo(difference: &Difference) -> Option<String> {
    let expected = difference.claim.map_or(&Seen::Absent, |claim| &claim.expected);
    let command = strays::undo(difference, expected).or_else(|| ec2::undo(difference, expected));
    command.or_else(|| (difference.plan.verdict() == Verdict::Reverts).then(|| APPLY.into()))
}

/// What to know before running a finding's undo.
pub fn undo_warnings(case: &Case) -> Vec<&'static str> {
    let undo = case.finding.undo.as_deref().unwrap_or_default();
    let begins = |verbs: &[&str]| verbs.iter().any(|verb| undo.starts_with(&format!("aws {verb}")));
    let warnings = [
        (
            begins(&["ec2 stop-instances"]),
            "this means downtime: the instance is stopped, and loses its instance store and any public address that is not an Elastic IP",
        ),
        (
            begins(&["ec2 revoke-", "ec2 delete-route", "ec2 delete-network-acl-entry"]),
            "traffic that relies on it may be cut off",
        ),
        (
            begins(&["iam detach-", "iam delete-", "iam remove-"]),
            "whatever relies on these permissions will be denied",
        ),
        (
            undo.ends_with(APPLY),
            "an apply also makes every other pending change, and may restart or replace the resource: read its plan first",
        ),
    ];
    warnings.into_iter().filter_map(|(holds, warning)| holds.then_some(warning)).collect()
}

/// A command of the AWS CLI. Every argument is quoted for a POSIX shell, and free text travels inside
/// JSON, so that neither the shell nor the CLI's shorthand syntax reads anything into it.
fn command(difference: &Difference, verb: &str, arguments: &[&str]) -> String {
    let region = difference.object.region.as_str();
    let region = ["--region", region].into_iter().filter(|_| !region.is_empty());
    let words: Vec<_> = region.chain(arguments.iter().copied()).map(shell_word).collect();
    format!("aws {verb} {}", words.join(" "))
}

/// Single quotes throughout, which keeps JSON readable.
fn shell_word(word: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    if !word.is_empty() && word.bytes().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
