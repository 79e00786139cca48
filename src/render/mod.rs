//! Findings in words, for a terminal, Markdown and chat. All of them lay out the same [`Alert`].

pub mod chat;
pub mod coverage;
pub mod doctor;
pub mod findings;
mod markdown;
pub mod plan;
mod policy;
pub mod report;
pub mod rulings;
mod terminal;

use serde::Serialize;

pub use self::chat::plain;
pub use self::markdown::markdown;
pub use self::terminal::terminal;
use crate::model::{Basis, Finding, Kind, Status, Verdict};
use crate::util::text::digest;
use crate::util::text::{escape, escape_controls};

/// The sentences of an alert, not yet escaped for any medium.
struct Alert {
    /// `CRITICAL`, or the status of a finding that is not open.
    label: String,
    subject: String,
    place: String,
    /// A line, and for a policy one more for each statement that differs.
    change: Vec<String>,
    author: String,
    /// What the plan will do, or how the finding ended.
    outlook: String,
}

impl Alert {
    fn of(finding: &Finding) -> Self {
        let label = if finding.status == Status::Open {
            name(finding.severity)
        } else {
            name(finding.status)
        };
        let scope = || format!("{} {}", finding.account, finding.region).trim().into();
        Self {
            label: label.to_uppercase(),
            subject: finding
                .address
                .clone()
                .unwrap_or_else(|| format!("unmanaged {}", finding.resource_id)),
            place: finding.state.clone().unwrap_or_else(scope),
            change: policy::changes(finding).unwrap_or_else(|| vec![change(finding)]),
            author: format!(
                "by {}, {}",
                finding.actor,
                finding.last_seen.strftime("%a %-d %b %Y %H:%M:%S UTC")
            ),
            outlook: finding
                .resolution
                .as_ref()
                .map_or_else(|| outlook(finding), |it| format!("Resolved: {it}.")),
        }
    }
}

fn change(finding: &Finding) -> String {
    let attribute = finding.attribute.as_deref();
    let (id, event) = (&finding.resource_id, &finding.event);
    let is_tag = attribute.is_some_and(|name| name.starts_with("tags."));
    let part = finding.part_id.as_ref().map(|part| format!(" (on {part})")).unwrap_or_default();
    let equals = if is_tag { " =" } else { "" };
    let shown = |value: &str| if value.is_empty() { "\"\"".into() } else { value.to_owned() };
    match (attribute, finding.expected.as_deref().map(shown), finding.actual.as_deref().map(shown))
    {
        (None, Some(what), None) if finding.address.as_ref() == Some(&what) => {
            format!("- {what} was deleted")
        }
        (None, Some(_), None) => format!("- {id} was deleted"),
        (None, None, Some(_)) => format!("+ {id} was created"),
        (None, ..) => format!(
            "? {event} changed {} in a way that is not compared",
            finding.part_id.as_ref().unwrap_or(id)
        ),
        (Some(name), ..) if finding.kind == Kind::Touched => {
            format!("? {event} changed {name} to a value that is not known")
        }
        (Some(name), None, None) => format!("? {event} changed {name}"),
        (Some(name), Some(old), None) if finding.kind == Kind::Changed => {
            format!("~ {name} {old} -> nothing{part}")
        }
        (Some(name), Some(old), Some(new)) => format!("~ {name} {old} -> {new}{part}"),
        (Some(name), None, Some(new)) if finding.kind == Kind::Changed => {
            format!("~ {name} is now {new}")
        }
        (Some(name), None, Some(new)) => format!("+ {name}{equals} {new}{part}"),
        (Some(name), Some(old), None) => format!("- {name}{equals} {old}{part}"),
    }
}

fn outlook(finding: &Finding) -> String {
    let will = match finding.plan {
        Verdict::Reverts => "will undo this",
        Verdict::Blind => "will NOT show this",
        Verdict::Ignored => "will ignore this",
        Verdict::Unknown => "may or may not show this",
    };
    let inferred = finding.plan_basis == Basis::State && finding.kind != Kind::Unmanaged;
    let basis = if inferred { " (inferred from the state, without the code)" } else { "" };
    format!("terraform plan {will}: {}{basis}.", finding.plan_reason)
}

/// Why a finding was accepted or ignored. The outlook already gives a plan's reason.
fn excuse(finding: &Finding) -> Option<String> {
    if let Some(acknowledgement) = &finding.acknowledgement {
        return Some(format!("Acknowledged {}", findings::terms(acknowledgement)));
    }
    let reason =
        finding.ignored_because.as_ref().filter(|reason| **reason != finding.plan_reason)?;
    Some(format!("Ignored: {reason}"))
}

/// One line of JSON.
pub fn json(finding: &Finding) -> String {
    escape_controls(&serde_json::to_string(finding).unwrap_or_default())
}

/// As [`json`], with the longest texts cut short if the whole would not fit otherwise.
pub fn json_within(finding: &Finding, bytes: usize) -> String {
    let whole = json(finding);
    if whole.len() <= bytes {
        return whole;
    }
    let mut finding = finding.clone();
    (finding.undo, finding.adopt) = (None, None);
    // An escape takes up to six bytes for one.
    for text in
        [&mut finding.item, &mut finding.expected, &mut finding.actual].into_iter().flatten()
    {
        text.truncate(text.floor_char_boundary(bytes / 24));
    }
    finding.notes.push("Its values are cut short here, and whole in the ledger.".into());
    json(&finding)
}

/// The same for an alert and its repeats, and for no other.
pub fn alert_id(finding: &Finding) -> String {
    digest([json(finding)])
}

/// One line of plain ASCII, as SNS wants it.
pub fn subject(finding: &Finding) -> String {
    let Alert { label, subject, .. } = Alert::of(finding);
    let plain = |it: char| if it.is_ascii_graphic() || it == ' ' { it } else { '?' };
    format!("driftwire: {label} {subject}").chars().map(plain).take(99).collect()
}

/// The name that a kind, status or severity has in JSON.
pub fn name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// As [`escape_controls`], and nothing in it can close a span or block of code.
fn code(text: &str) -> String {
    escape(&escape_controls(text), |character| character == '`')
}

/// Our own sentences, which hold no user's text.
fn notes(finding: &Finding) -> impl Iterator<Item = &String> {
    finding.auto_undo.iter().chain(&finding.notes)
}

fn remedies(finding: &Finding) -> impl Iterator<Item = (&'static str, &String)> {
    [("undo", &finding.undo), ("adopt", &finding.adopt)]
        .into_iter()
        .filter_map(|(name, it)| Some((name, it.as_ref()?)))
}

#[cfg(test)]
mod tests;
