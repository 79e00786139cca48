//! Findings as one chat message: a finding in full, or several in a digest.
//!
//! All four chats lay out the same [`ChatMessage`]. What a user wrote is kept apart from the rest, and
//! each chat sets it where no markup, link or mention works.

mod discord;
mod google;
mod slack;
mod teams;

use std::collections::{BTreeMap, BTreeSet};

pub use self::discord::discord;
pub use self::google::google;
pub use self::slack::slack;
pub use self::teams::teams;
use super::{Alert, name, notes, remedies};
use crate::model::{Finding, Severity, Status, Verdict};
use crate::util::text::counted;
use crate::util::text::escape_controls;

/// A digest tells of this many findings, and counts the rest.
const LISTED: usize = 12;
/// And gives the undo of each if they are no more than this.
const WITH_UNDO: usize = 3;

struct ChatMessage {
    /// The worst that is open. With none, all is resolved.
    severity: Option<Severity>,
    /// Our own words.
    label: String,
    outlook: String,
    notes: Vec<String>,
    links: Vec<(&'static str, String)>,
    /// These hold users' text.
    subject: String,
    lines: Vec<String>,
    remedies: Vec<(&'static str, String)>,
    footer: String,
}

impl ChatMessage {
    fn of(findings: &[Finding]) -> Self {
        // Of a finding that opened and closed while the message waited, the end is the news.
        let latest: BTreeMap<_, _> =
            findings.iter().map(|finding| (&finding.id, finding)).collect();
        let mut findings: Vec<_> = latest.into_values().collect();
        findings.sort_by(|a, b| a.urgency().cmp(&b.urgency()));
        match findings[..] {
            [finding] => Self::one(finding),
            _ => Self::digest(&findings),
        }
    }

    fn one(finding: &Finding) -> Self {
        let Alert { label, subject, place, mut change, author, outlook } = Alert::of(finding);
        // The author comes first where the change is long, so that no limit cuts it off.
        change.insert(if change.len() > 1 { 0 } else { 1 }, author);
        // A resolution names whoever ended the finding.
        let is_resolved = finding.resolution.is_some();
        change.extend(is_resolved.then(|| outlook.clone()));
        let Finding { account, region, resource_id, id, .. } = finding;
        Self {
            severity: Some(finding.severity).filter(|_| finding.status != Status::Resolved),
            label,
            outlook: if is_resolved { String::new() } else { outlook },
            notes: notes(finding).cloned().collect(),
            links: links(finding),
            subject,
            lines: change,
            remedies: remedies(finding).map(|(name, it)| (name, it.clone())).collect(),
            footer: format!("{place}  {account} {region} {resource_id}  finding {id}"),
        }
    }

    /// The findings come most urgent first.
    fn digest(findings: &[&Finding]) -> Self {
        let open: Vec<_> = findings.iter().filter(|it| it.status != Status::Resolved).collect();
        let label = |it: &Finding| {
            if it.status == Status::Resolved { name(it.status) } else { name(it.severity) }
        };
        let tally = findings.chunk_by(|a, b| label(a) == label(b));
        let tally: Vec<_> =
            tally.map(|same| format!("{} {}", same.len(), label(same[0]))).collect();
        let line = |finding: &&Finding| {
            let Alert { label, subject, change, .. } = Alert::of(finding);
            let blind = finding.status == Status::Open && finding.plan == Verdict::Blind;
            let change = shorten(&change[..change.len().min(2)].join(" "), 160);
            format!("{label} {subject}: {change}{}", if blind { "  [not in the plan]" } else { "" })
        };
        let blind = open.iter().filter(|it| it.plan == Verdict::Blind).count();
        let unlisted = findings.len().saturating_sub(LISTED);
        let undo = |it: &&&Finding| Some(("undo", it.undo.clone()?));
        let mut remedies: Vec<_> =
            open.iter().filter(|_| open.len() <= WITH_UNDO).filter_map(undo).collect();
        remedies.dedup();
        let mut undone = BTreeMap::<_, usize>::new();
        for words in findings.iter().filter_map(|it| it.auto_undo.as_ref()) {
            *undone.entry(words).or_default() += 1;
        }
        Self {
            severity: open.first().map(|finding| finding.severity),
            label: format!("{} ({})", counted(findings.len(), "change"), tally.join(", ")),
            outlook: if blind > 0 {
                format!("terraform plan will NOT show {blind} of them.")
            } else {
                String::new()
            },
            notes: (unlisted > 0)
                .then(|| format!("{unlisted} more are in the ledger and on the alert queue."))
                .into_iter()
                .chain(undone.iter().map(|(words, count)| format!("For {count} of them: {words}")))
                .collect(),
            links: findings.first().map(|finding| links(finding)).unwrap_or_default(),
            subject: format!("by {}", some(findings.iter().map(|it| it.actor.to_string()))),
            lines: findings.iter().take(LISTED).map(line).collect(),
            remedies,
            footer: some(
                findings
                    .iter()
                    .map(|it| it.state.clone().unwrap_or(format!("{} {}", it.account, it.region))),
            ),
        }
    }

    /// Half a command is worse than none, and the queue has it whole.
    fn whole_remedies(
        &self,
        limit: usize,
        escape: fn(&str) -> String,
    ) -> impl Iterator<Item = (&str, String)> {
        let remedies = self.remedies.iter().map(move |(name, remedy)| (*name, escape(remedy)));
        remedies.filter(move |(_, remedy)| remedy.len() <= limit)
    }
}

/// The message in plain text, for a log.
pub fn plain(findings: &[Finding]) -> String {
    let ChatMessage { label, subject, lines, outlook, .. } = ChatMessage::of(findings);
    let lines = [vec![format!("{label} {subject}")], lines, vec![outlook]].concat();
    clip(&lines, 4000, escape_controls).trim_end().into()
}

fn links(finding: &Finding) -> Vec<(&'static str, String)> {
    let links = [("Resource", &finding.resource_url), ("CloudTrail event", &finding.event_url)];
    // A chat refuses the whole message for an address that is too long.
    links
        .into_iter()
        .filter_map(|(label, url)| Some((label, url.clone().filter(|it| it.len() <= 500)?)))
        .collect()
}

/// The first few that differ, and a count of the others.
fn some(texts: impl Iterator<Item = String>) -> String {
    let all: Vec<_> = texts.collect::<BTreeSet<_>>().into_iter().collect();
    match all.split_at_checked(3) {
        Some((first, others)) if !others.is_empty() => {
            format!("{} and {} more", first.join(", "), others.len())
        }
        _ => all.join(", "),
    }
}

fn shorten(text: &str, bytes: usize) -> String {
    clip(&[text], bytes, str::to_owned)
}

/// Escapes the lines, and cuts them at so many bytes without splitting an escape.
fn clip(lines: &[impl AsRef<str>], bytes: usize, escape: fn(&str) -> String) -> String {
    let mut clipped = String::new();
    let pieces = lines.iter().flat_map(|line| {
        ["\n".into()].into_iter().chain(line.as_ref().split_inclusive(|_| true).map(escape))
    });
    for piece in pieces.skip(1) {
        if clipped.len() + piece.len() > bytes {
            return clipped + "…";
        }
        clipped += &piece;
    }
    clipped
}

/// For Slack's markup and for HTML.
fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
