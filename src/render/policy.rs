//! Describes a change to an IAM policy as the statements that were added and removed.

use serde_json::Value as Json;

use crate::model::{Finding, Policy, scalar};

/// Returns a heading, and a line for each statement that differs. Returns `None` if none does, or
/// if the expected or the actual value is something other than a policy.
pub fn changes(finding: &Finding) -> Option<Vec<String>> {
    // The value of an inline policy starts with its name, as in `logs: {...}`.
    let name = finding.item.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let statements = |side: &Option<String>| match side {
        Some(text) => {
            let policy = Policy::parse(&text.strip_prefix(&name)?.into())?;
            Some(policy.statements).filter(|statements| !statements.is_empty())
        }
        None => Some(Vec::new()),
    };
    let old = statements(&finding.expected)?;
    let new = statements(&finding.actual)?;
    let only_in = |ours: &[Json], theirs: &[Json], sign| {
        let statements = ours.iter().filter(|statement| !theirs.contains(statement));
        statements.map(|statement| format!("{sign}   {}", describe(statement))).collect::<Vec<_>>()
    };
    let sign = if old.is_empty() {
        '+'
    } else if new.is_empty() {
        '-'
    } else {
        '~'
    };
    let heading = format!(
        "{sign} {} {}",
        finding.attribute.as_ref()?,
        finding.item.as_deref().unwrap_or_default()
    );
    let lines =
        [vec![heading.trim_end().into()], only_in(&new, &old, '+'), only_in(&old, &new, '-')]
            .concat();
    (lines.len() > 1).then_some(lines)
}

/// Puts a statement on one line, such as `Deny s3:Delete*, s3:Put* on *`.
fn describe(statement: &Json) -> String {
    const CLAUSES: [(&str, &str); 9] = [
        ("Effect", ""),
        ("Action", ""),
        ("NotAction", "all but "),
        ("Resource", "on "),
        ("NotResource", "on all but "),
        ("Principal", "to "),
        ("NotPrincipal", "to all but "),
        ("Condition", "if "),
        ("Sid", "# "),
    ];
    let clause = |(key, prefix): (&str, &str)| {
        let value = statement.get(key)?;
        let text = match key {
            "Principal" if value == "*" => "anyone".into(),
            "Condition" => value.to_string(),
            _ => flatten(value),
        };
        Some(format!("{prefix}{text}"))
    };
    CLAUSES.into_iter().filter_map(clause).collect::<Vec<_>>().join(" ")
}

/// Joins all the scalars in some JSON with commas, and drops the keys.
fn flatten(json: &Json) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match json {
        Json::Array(elements) => join(elements.iter().map(flatten).collect()),
        Json::Object(entries) => join(entries.values().map(flatten).collect()),
        other => scalar(other).unwrap_or_default(),
    }
}
