//! How to undo a change, and how to adopt it in the code.

mod adopt;
mod ec2;
mod hcl;
mod members;
mod settings;
mod warnings;

pub use self::adopt::adopt;
pub use self::hcl::adoption;
pub use self::warnings::undo_warnings;
use crate::model::{
    Expectation, ObservedValue, PlanOutcome, Policy, Property, PropertyValue, ResourceKey, Verdict,
};

/// The undo for what only Terraform can put back.
pub const APPLY: &str = "terraform apply";

/// A drifted fact, with all that its remedies are worked out from.
pub struct Difference<'a> {
    pub object: &'a ResourceKey,
    pub property: &'a Property,
    /// The set, where the fact is a member of one.
    pub set: &'a str,
    pub expectation: Option<&'a Expectation>,
    pub cause: &'a ObservedValue<'a>,
    pub plan: PlanOutcome,
    /// The declared value of another of the subject's attributes.
    pub declared: &'a dyn Fn(&str) -> Option<String>,
}

pub fn undo(difference: &Difference) -> Option<String> {
    let expected =
        difference.expectation.map_or(&PropertyValue::Absent, |expectation| &expectation.expected);
    let command = [members::undo, settings::undo, ec2::undo]
        .iter()
        .find_map(|undo| undo(difference, expected));
    let command = command.or_else(|| settings::restore(difference));
    command.or_else(|| (difference.plan.verdict() == Verdict::Reverts).then(|| APPLY.into()))
}

/// A command of the AWS CLI. Every argument is quoted for a POSIX shell, and free text travels inside
/// JSON, so that neither the shell nor the CLI's shorthand syntax reads anything into it.
fn command(difference: &Difference, verb: &str, arguments: &[&str]) -> String {
    let region = difference.object.region.as_str();
    let region = ["--region", region].into_iter().filter(|_| !region.is_empty());
    let words: Vec<_> = region.chain(arguments.iter().copied()).map(shell_word).collect();
    format!("aws {verb} {}", words.join(" "))
}

/// Whether the CLI and a terminal take a text as it is: it is JSON, or else no option, file, address,
/// shorthand or sealed value.
fn is_inert(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./:@+=,$# ".contains(it);
    match text.as_bytes() {
        [b'{', ..] => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
        [b'-', ..] => false,
        _ => text.chars().all(is_plain) && !text.contains("://"),
    }
}

/// A declared value as a call takes it.
fn spelled(value: &str) -> String {
    let policy = Policy::parse(&value.into()).filter(|it| !it.statements.is_empty());
    policy.map_or_else(|| value.into(), |it| it.for_aws())
}

/// Single quotes throughout, which keeps JSON readable.
fn shell_word(word: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    if !word.is_empty() && word.bytes().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
