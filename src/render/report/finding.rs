//! One finding in the HTML report: a row that expands to show the details, the undo and the
//! adoption.

use super::html::{escaped, link, time};
use crate::ledger::FindingDetails;
use crate::model::{Finding, Status, Verdict};
use crate::remedy;
use crate::render::{Alert, dismissal, name, notes};
use crate::terraform::address::Address;

const TIME_FORMAT: &str = "%a %-d %b %Y %H:%M:%S UTC";

/// Formats a finding as a list item. Unless it is `eager`, its content goes inside `<noscript>`.
///
/// A browser that runs scripts keeps that content as one string and builds no elements from it, so
/// a large report opens at once. A browser that does not run scripts shows every finding.
pub fn item(details: &FindingDetails<'_>, eager: bool) -> String {
    let finding = details.finding;
    let alert = Alert::of(finding);
    let disclosure = format!(
        r#"<details><summary>{}</summary><div class="body">{}{}</div></details>"#,
        summary(finding, &alert),
        description(finding, &alert),
        [undo(details), adopt(details)].map(Option::unwrap_or_default).concat()
    );
    let content = if eager { disclosure } else { format!("<noscript>{disclosure}</noscript>") };
    format!(
        "<li class=\"{}\"{}>{content}</li>\n",
        name(finding.severity),
        data_attributes(finding, &alert)
    )
}

/// The `data-` attributes by which the script filters and counts findings.
fn data_attributes(finding: &Finding, alert: &Alert) -> String {
    let Finding { id, account, region, resource_id, event, .. } = finding;
    let words = [id, &alert.subject, &alert.place, account, region, resource_id, event];
    let words = words.into_iter().chain(&alert.change).cloned();
    let words: Vec<_> = words.chain([finding.actor.to_string()]).collect();
    [
        ("severity", name(finding.severity)),
        ("status", name(finding.status)),
        ("plan", name(finding.plan)),
        ("account", if account.is_empty() { "(unknown)".into() } else { account.clone() }),
        ("state", finding.state.clone().unwrap_or_else(|| "(unmanaged)".into())),
        ("person", finding.actor.person.clone()),
        ("topic", topic(finding)),
        ("began", finding.first_seen.as_second().to_string()),
        ("words", words.join(" ")),
    ]
    .map(|(key, value)| format!(r#" data-{key}="{}""#, escaped(&value)))
    .concat()
}

/// The resource type and top-level attribute, such as `aws_security_group ingress`. The report
/// groups similar findings by it.
fn topic(finding: &Finding) -> String {
    let Some(address) = &finding.address else { return "resources in no state".into() };
    let parsed = address.parse::<Address>().ok();
    let kind = parsed.as_ref().and_then(Address::kind).unwrap_or(address);
    let block = finding.attribute.as_ref().and_then(|path| path.split('.').next());
    block.map_or_else(|| kind.into(), |block| format!("{kind} {block}"))
}

/// The row that is visible while the finding is collapsed.
fn summary(finding: &Finding, alert: &Alert) -> String {
    let (class, outlook) = match (finding.status, finding.plan) {
        (Status::Open, Verdict::Blind) => ("blind", "Not in the plan".into()),
        (Status::Open, Verdict::Reverts) => ("reverts", "Plan undoes it".into()),
        (Status::Open, Verdict::Ignored) => ("ignored", "Plan ignores it".into()),
        (Status::Open, Verdict::Unknown) => ("unknown", "Plan may miss it".into()),
        (status, _) => ("settled", name(status)),
    };
    let change: String = alert.change.iter().map(|line| change_line(line)).collect();
    format!(
        r#"<span class="severity">{}</span> <span class="what"><b>{}</b> <small>{}</small> <code class="change">{change}</code></span> <span class="outlook {class}">{outlook}</span> <span class="who"><span>{}</span> {}</span>"#,
        name(finding.severity),
        escaped(&alert.subject),
        escaped(&alert.place),
        escaped(&finding.actor.person),
        time(finding.last_seen, "%-d %b %Y, %H:%M UTC"),
    )
}

fn change_line(line: &str) -> String {
    let element = match line.chars().next() {
        Some('+') => "ins",
        Some('-') => "del",
        _ => "span",
    };
    format!("<{element}>{}</{element}>", escaped(line))
}

/// The top of an expanded finding: what the plan will do, any notes, and who changed what.
fn description(finding: &Finding, alert: &Alert) -> String {
    let dismissal = dismissal(finding);
    let remarks = [&alert.outlook].into_iter().chain(&dismissal).chain(notes(finding));
    let remarks: String = remarks.map(|remark| paragraph(remark)).collect();
    let call = link(&finding.event, finding.event_url.as_deref());
    let resource = link(&finding.resource_id, finding.resource_url.as_deref());
    let scope = escaped(format!("{} {}", finding.account, finding.region).trim());
    let fields = [
        ("Changed by", escaped(&finding.actor.to_string())),
        ("Last call", format!("{call} <small>{}</small>", time(finding.last_seen, TIME_FORMAT))),
        ("Resource", format!("{resource} <small>{scope}</small>")),
        (
            "Finding",
            format!(
                "<code>{}</code> <small>since {}</small>",
                escaped(finding.short_id()),
                time(finding.first_seen, TIME_FORMAT)
            ),
        ),
    ];
    let fields = fields.map(|(term, html)| format!("<div><dt>{term}</dt><dd>{html}</dd></div>"));
    format!("{remarks}<dl>{}</dl>", fields.concat())
}

fn undo(details: &FindingDetails<'_>) -> Option<String> {
    let command = command_line(details.finding.undo.as_ref()?);
    let warning = |text| format!(r#"<p class="warning">Warning: {}.</p>"#, escaped(text));
    let warnings: String = remedy::undo_warnings(details).into_iter().map(warning).collect();
    Some(remedy("Undo", &(warnings + &command)))
}

fn adopt(details: &FindingDetails<'_>) -> Option<String> {
    let mut html = paragraph(details.finding.adopt.as_ref()?);
    let adoption_code = remedy::adoption_code(details, &|_| None);
    // An adoption without any HCL would only repeat the sentence above.
    if let Some(adoption_code) = adoption_code
        && adoption_code.steps.iter().any(|step| !step.hcl.is_empty())
    {
        let lines: Vec<_> = adoption_code.to_string().lines().map(escaped).collect();
        html += &format!("<pre>{}</pre>", lines.join("\n"));
    }
    Some(remedy("Adopt", &html))
}

fn paragraph(text: &str) -> String {
    format!("<p>{}</p>", escaped(text))
}

/// Puts each word in a `<span>` of its own, so that a line cannot break at a hyphen in an option.
fn command_line(command: &str) -> String {
    format!("<pre><span>{}</span></pre>", escaped(command).replace(' ', "</span> <span>"))
}

/// A titled box with a button that copies the last element of `html`.
fn remedy(title: &str, html: &str) -> String {
    format!(
        r#"<div class="remedy"><h3>{title}</h3><button type="button" class="copy scripted" aria-label="Copy: {title}">Copy</button>{html}</div>"#
    )
}
