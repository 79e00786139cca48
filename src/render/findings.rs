//! A ledger's findings: a line for each, and the story of one.

use anstyle::Style;
use jiff::Timestamp;
use serde::Serialize;

use super::terminal::colour;
use super::{Alert, code, name};
use crate::ledger::{FindingDetails, JournalAction};
use crate::model::{Acknowledgement, Finding};
use crate::util::text::escape_controls;

const HEADINGS: [&str; 7] = ["ID", "SEVERITY", "STATUS", "PLAN", "LAST SEEN", "RESOURCE", "CHANGE"];
const LONGEST_CHANGE: usize = 72;

fn cells(finding: &Finding) -> [String; 7] {
    let Alert { subject, change, .. } = Alert::of(finding);
    let mut change = change.join(" ");
    if let Some((end, _)) = change.char_indices().nth(LONGEST_CHANGE) {
        change.replace_range(end.., "...");
    }
    let Finding { severity, status, plan, last_seen, .. } = finding;
    let time = last_seen.strftime("%Y-%m-%d %H:%M").to_string();
    [finding.short_id().into(), name(severity), name(status), name(plan), time, subject, change]
}

pub fn table(findings: &[&Finding]) -> String {
    let rows = findings.iter().map(|it| (colour(it), cells(it).map(|cell| escape_controls(&cell))));
    let rows: Vec<_> = [(Style::new(), HEADINGS.map(Into::into))].into_iter().chain(rows).collect();
    let widths: [usize; 7] =
        std::array::from_fn(|at| rows.iter().map(|it| it.1[at].chars().count()).max().unwrap_or(0));
    let line = |(colour, cells): &(Style, [String; 7])| {
        let cell = |(at, (cell, width)): (usize, (&String, usize))| match at {
            1 => format!("{colour}{cell:width$}{colour:#}"),
            _ => format!("{cell:width$}"),
        };
        cells
            .iter()
            .zip(widths)
            .enumerate()
            .map(cell)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn markdown_table(findings: &[&Finding]) -> String {
    let row = |finding: &&Finding| {
        let cells = cells(finding).map(|cell| format!("`{}`", code(&cell).replace('|', "\\|")));
        format!("\n| {} |", cells.join(" | "))
    };
    format!(
        "| {} |\n{}|{}",
        HEADINGS.join(" | "),
        "|---".repeat(7),
        findings.iter().map(row).collect::<String>()
    )
}

#[derive(Serialize)]
pub struct Moment {
    pub time: Timestamp,
    pub what: String,
    pub event_id: Option<String>,
}

/// The calls on the fact and what was done about it, oldest first.
pub fn timeline(details: &FindingDetails) -> Vec<Moment> {
    let calls = details.observations().into_iter().map(|it| &it.call).map(|call| {
        match call.is_live_read() {
            true => {
                Moment { time: call.time, what: format!("seen by {}", call.event), event_id: None }
            }
            false => Moment {
                time: call.time,
                what: format!("{} by {}", call.event, call.actor),
                event_id: Some(call.id.clone()),
            },
        }
    });
    let deeds = details.journal.iter().map(|act| {
        let what = match &act.action {
            JournalAction::Acknowledged(it) => format!("acknowledged {}", terms(it)),
            JournalAction::Withdrawn(by) => format!("acknowledgement withdrawn by {by}"),
            JournalAction::StillReverted => "a reviewed plan still reverts it".into(),
            JournalAction::Cleared(words)
            | JournalAction::Undone(words)
            | JournalAction::AutoUndo { words, .. } => words.clone(),
        };
        Moment { time: act.time, what, event_id: None }
    });
    let mut moments: Vec<_> = calls.chain(deeds).collect();
    moments.sort_by_key(|moment| moment.time);
    moments
}

/// What an alert leaves out: where the object is, and the timeline.
pub fn full_text(details: &FindingDetails) -> Vec<String> {
    let Finding { id, account, region, resource_id, resource_url, event_url, .. } = details.finding;
    let facts = [
        ("finding", Some(id.clone())),
        ("object", Some(format!("{account} {region} {resource_id}"))),
        ("console", resource_url.clone()),
        ("event", event_url.clone()),
    ];
    let facts = facts.into_iter().filter_map(|(name, it)| Some(format!("{name:<8} {}", it?)));
    let moments = timeline(details)
        .into_iter()
        .map(|it| format!("{}  {}", it.time.strftime("%Y-%m-%d %H:%M:%S UTC"), it.what));
    facts.chain([String::new()]).chain(moments).map(|line| code(&line)).collect()
}

pub fn terms(Acknowledgement { by, reason, until }: &Acknowledgement) -> String {
    let until = until.map(|it| it.strftime(" until %Y-%m-%d %H:%M UTC").to_string());
    format!("by {by}{}: {reason}", until.unwrap_or_default())
}
