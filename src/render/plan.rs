//! A plan's review, for a terminal and as a pull request's comment.

use anstyle::{AnsiColor, Style};

use super::{Alert, code, name};
use crate::model::Status;
use crate::review::{Counts, Doing, Drift, Fate, Recorded, Resource, Review};
use crate::terraform::plan::Scope;
use crate::util::text::escape_controls;

/// GitHub takes 65,536 characters, and a workflow adds a few of its own.
const COMMENT_BYTES: usize = 64_000;
const LINE_BYTES: usize = 400;
const MAX_DETAILS: usize = 8;

struct Section {
    title: &'static str,
    colour: AnsiColor,
    /// A comment shows only its title until it is opened.
    is_folded: bool,
    entries: Vec<Entry>,
}

/// The subject and the details hold what users wrote. The rest is in our own words.
struct Entry {
    label: String,
    subject: String,
    details: Vec<String>,
    remark: String,
}

pub fn json(review: &Review) -> String {
    escape_controls(&serde_json::to_string(review).unwrap_or_default())
}

pub fn terminal(review: &Review) -> String {
    let bold = Style::new().bold();
    let mut text = format!("{bold}{}{bold:#}", headline(&review.counts));
    text.extend(caveat(review).map(|caveat| format!("\n{caveat}")));
    for Section { title, colour, entries, .. } in sections(review) {
        let style = colour.on_default().bold();
        text += &format!("\n\n{style}{title} ({}){style:#}", entries.len());
        for Entry { label, subject, details, remark } in entries {
            text += &format!("\n  {label:<8} {bold}{}{bold:#}", escape_controls(&subject));
            let lines = details.iter().chain([&remark]).filter(|it| !it.is_empty());
            text.extend(lines.map(|line| format!("\n{:11}{}", "", escape_controls(line))));
        }
    }
    text
}

pub fn markdown(review: &Review) -> String {
    let mut text = format!("## {}\n", headline(&review.counts));
    text.extend(caveat(review).map(|caveat| format!("\n> **{caveat}**\n")));
    let sections = sections(review);
    let items = |section: &Section| section.entries.iter().map(item).collect::<Vec<_>>();
    let mut lists: Vec<_> = sections.iter().map(items).collect();

    // The short lists are served first, and the long ones share what those leave.
    let mut by_size: Vec<_> = lists.iter_mut().collect();
    by_size.sort_by_key(|list| list.iter().map(String::len).sum::<usize>());
    let mut room = COMMENT_BYTES - text.len() - 200 * sections.len();
    for (served, list) in by_size.into_iter().enumerate() {
        let (share, mut used) = (room / (sections.len() - served), 0);
        let fits =
            |item: &&String| (used + item.len() <= share).then(|| used += item.len()).is_some();
        list.truncate(list.iter().take_while(fits).count());
        room -= used;
    }
    for (Section { title, is_folded, entries, .. }, mut list) in sections.iter().zip(lists) {
        let (count, left_out) = (entries.len(), entries.len() - list.len());
        list.extend(
            (left_out > 0).then(|| format!("- and {left_out} more, which do not fit here\n")),
        );
        let list = list.concat();
        text += &match is_folded {
            true => {
                format!("\n<details><summary>{title} ({count})</summary>\n\n{list}\n</details>\n")
            }
            false => format!("\n### {title} ({count})\n\n{list}"),
        };
    }
    text
}

fn item(Entry { label, subject, details, remark }: &Entry) -> String {
    let span = |text: &str| {
        let text = code(text);
        let shown = &text[..text.floor_char_boundary(LINE_BYTES)];
        format!("`{shown}{}`", if shown.len() < text.len() { "…" } else { "" })
    };
    let mut text = format!("- **{label}** {}\n", span(subject));
    // The last detail tells who did it.
    let (head, last) = details.split_at(details.len().saturating_sub(1));
    let shown = head.iter().take(MAX_DETAILS).map(|line| span(line));
    let gap = (head.len() > MAX_DETAILS).then(|| format!("and {} more", head.len() - MAX_DETAILS));
    let lines = shown.chain(gap).chain(last.iter().map(|line| span(line))).chain([remark.clone()]);
    text.extend(lines.filter(|it| !it.is_empty()).map(|line| format!("  - {line}\n")));
    text
}

fn headline(Counts { add, change, destroy, import, forget, .. }: &Counts) -> String {
    let import = if *import > 0 { format!("{import} to import, ") } else { String::new() };
    let forget = if *forget > 0 { format!(", {forget} to forget") } else { String::new() };
    format!("Plan: {import}{add} to add, {change} to change, {destroy} to destroy{forget}.")
}

fn caveat(review: &Review) -> Option<&'static str> {
    match review.scope {
        _ if review.errored => {
            Some("Planning failed. This is only what was planned before the error.")
        }
        Scope::Partial => {
            Some("This plan is incomplete: it is targeted, or it defers some changes.")
        }
        Scope::RefreshOnly => {
            Some("This plan is refresh-only: its apply changes the state, and not the cloud.")
        }
        Scope::Full => None,
    }
}

fn sections(review: &Review) -> Vec<Section> {
    let drift = |fate| {
        let known = review.drift.iter().chain(&review.accepted).map(|it| (it, true));
        let mut all: Vec<_> = known.chain(review.unrecorded.iter().map(|it| (it, false))).collect();
        all.retain(|(it, _)| it.after_apply == fate);
        all.sort_by_key(|(it, _)| std::cmp::Reverse(it.finding.severity));
        all.into_iter().map(|(it, is_known)| drift(it, is_known)).collect()
    };
    let resources = |is_lost| {
        let ours = |it: &&Resource| matches!(it.action, Doing::Destroy | Doing::Replace) == is_lost;
        review.resources.iter().filter(ours).map(resource).collect()
    };
    let section = |title, colour, is_folded, entries| Section { title, colour, is_folded, entries };
    let mut all = vec![
        section(
            "Changes made by hand that this apply wipes out",
            AnsiColor::Red,
            false,
            drift(Fate::Reverted),
        ),
        section("Destroyed or replaced", AnsiColor::Red, false, resources(true)),
        section(
            "Drift that this apply leaves in place",
            AnsiColor::Yellow,
            false,
            drift(Fate::Remains),
        ),
        section("Drift that the code adopts", AnsiColor::Green, false, drift(Fate::Adopted)),
        section("Other changes", AnsiColor::Cyan, true, resources(false)),
    ];
    all.retain(|section| !section.entries.is_empty());
    all
}

fn drift(drift: &Drift, is_known: bool) -> Entry {
    let finding = &drift.finding;
    let Alert { subject, change: mut details, author, .. } = Alert::of(finding);
    let accepted = finding.acknowledgement.as_ref();
    details.extend(accepted.map(|it| format!("acknowledged by {}: {}", it.by, it.reason)));
    details.push(author);
    let id = finding.short_id();
    let standing = match drift.recorded {
        _ if !is_known => "Only this plan shows it".into(),
        Some(Recorded::New) => format!("Recorded as finding {id}"),
        Some(Recorded::Reopened) => format!("Finding {id} is open again"),
        Some(Recorded::Resolved) => format!("Finding {id} is now resolved"),
        None if finding.status == Status::Open => format!("Finding {id}"),
        None => format!("Finding {id}, {}", name(finding.status)),
    };
    let remark = format!("{standing}: {}.", drift.after_apply_reason);
    Entry { label: name(finding.severity).to_uppercase(), subject, details, remark }
}

fn resource(resource: &Resource) -> Entry {
    let Resource { address, action, deposed, moved_from, changes, .. } = resource;
    let forced = resource.forced_by.iter().map(|it| {
        let shown = |value: &Option<String>| value.clone().unwrap_or_else(|| "null".into());
        match (&it.before, &it.after) {
            (None, None) => format!("forced by {}", it.attribute),
            (old, new) => format!("forced by {}: {} -> {}", it.attribute, shown(old), shown(new)),
        }
    });
    let details = forced
        .chain((!changes.is_empty()).then(|| changes.join(", ")))
        .chain(moved_from.as_ref().map(|old| format!("moved from {old}")));
    let remarks = [
        resource.holds_data.then(|| "It HOLDS DATA.".into()),
        resource.reason.map(|reason| format!("Because {reason}.")),
        (resource.imported && *action != Doing::Import).then(|| "It is imported first.".into()),
        (*action == Doing::Forget).then(|| "It stays in the cloud, unmanaged.".into()),
    ];
    Entry {
        label: name(action),
        subject: deposed
            .as_ref()
            .map_or(address.clone(), |key| format!("{address} (deposed {key})")),
        details: details.collect(),
        remark: remarks.into_iter().flatten().collect::<Vec<String>>().join(" "),
    }
}
