//! A change to a policy, as the statements that came and went.

use serde_json::Value as Json;

use crate::model::{Finding, Policy, scalar};

/// Nothing, unless both sides of the finding are policies or absent.
pub fn changes(finding: &Finding) -> Option<Vec<String>> {
    // An inline policy has its name in front.
    let name = finding.item.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let statements = |side: &Option<String>| match side {
        Some(text) => {
            let policy = Policy::parse(&text.strip_prefix(&name)?.into())?;
            Some(policy.statements).filter(|it| !it.is_empty())
        }
        None => Some(Vec::new()),
    };
    let (old, new) = (statements(&finding.expected)?, statements(&finding.actual)?);
    let only_in = |ours: &[Json], theirs: &[Json], sign| {
        let statements = ours.iter().filter(|it| !theirs.contains(it));
        statements.map(|it| format!("{sign}   {}", words(it))).collect::<Vec<_>>()
    };
    let sign = if old.is_empty() {
        '+'
    } else if new.is_empty() {
        '-'
    } else {
        '~'
    };
    let head = format!(
        "{sign} {} {}",
        finding.attribute.as_ref()?,
        finding.item.as_deref().unwrap_or_default()
    );
    let lines =
        [vec![head.trim_end().into()], only_in(&new, &old, '+'), only_in(&old, &new, '-')].concat();
    (lines.len() > 1).then_some(lines)
}

fn words(statement: &Json) -> String {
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
    let clause = |(key, lead): (&str, &str)| {
        let value = statement.get(key)?;
        let text = match key {
            "Principal" if value == "*" => "anyone".into(),
            "Condition" => value.to_string(),
            _ => list(value),
        };
        Some(format!("{lead}{text}"))
    };
    CLAUSES.into_iter().filter_map(clause).collect::<Vec<_>>().join(" ")
}

fn list(json: &Json) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match json {
        Json::Array(elements) => join(elements.iter().map(list).collect()),
        Json::Object(entries) => join(entries.values().map(list).collect()),
        one => scalar(one).unwrap_or_default(),
    }
}
