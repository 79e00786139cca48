//! Formats the list of supported events for `driftwire coverage`: as text for a terminal, and as a
//! page of the manual.

use std::collections::BTreeSet;

use super::name;
use crate::catalog::coverage::{Coverage, Depth, Evidence, Method, TypeCoverage};

const INTRODUCTION: &str = "\
# Events

<!-- `make coverage` writes this page. -->

| Column | Meaning |
|---|---|
| Depth | `value`: the new value is compared with the declared one. `existence`: only that the object was made, deleted or written to is known |
| Evidence | `recorded`: a public CloudTrail record of the call decodes rightly. `documented`: none was found, and the shape follows the API and CloudTrail's usual encoding |
| Plan | `checked`: the edit was made against the emulator, and a real plan gave the verdict. Otherwise, why that cannot be done |

[Coverage](coverage.md) tells what becomes of every other call.";

/// Sums up how many events are supported, and how well they are tested.
pub fn totals(events: &[Coverage]) -> String {
    let compared: Vec<_> = events.iter().filter(|event| event.depth == Depth::Value).collect();
    let types: BTreeSet<_> = compared.iter().flat_map(|event| &event.types).collect();
    let recorded = compared.iter().filter(|event| event.evidence == Evidence::Recorded).count();
    let checked = compared.iter().filter(|event| event.plan_checked).count();
    format!(
        "{} events compare values, on {} resource types: {checked} are checked against a plan, and \
         {recorded} against a real record. {} more tell only of existence.",
        compared.len(),
        types.len(),
        events.len() - compared.len(),
    )
}

/// Sums up how the provider's resource types are covered.
pub fn type_totals(types: &[TypeCoverage]) -> String {
    let count = |method| types.iter().filter(|kind| kind.by == method).count();
    format!(
        "Of the provider's {} resource types, {} have values from the event, {} from a read by the provider, and {} are excluded.",
        types.len(),
        count(Method::Event),
        count(Method::Provider),
        count(Method::Excluded),
    )
}

/// One line for each type, aligned or as a row of a Markdown table, and then the totals.
pub fn type_list(types: &[TypeCoverage], is_markdown: bool) -> String {
    let width = types.iter().map(|kind| kind.kind.len()).max().unwrap_or_default();
    let line = |TypeCoverage { kind, by, excluded_because }: &TypeCoverage| {
        let reason =
            excluded_because.map(|reason| format!("never read: {reason}")).unwrap_or_default();
        if is_markdown {
            format!("| `{kind}` | {} | {reason} |", name(by))
        } else {
            format!("{kind:width$}  {:8}  {reason}", name(by)).trim_end().into()
        }
    };
    let head = is_markdown.then(|| "| Type | Values by | Note |\n|---|---|---|".into());
    let totals = format!("{}{}", if is_markdown { "\n" } else { "" }, type_totals(types));
    head.into_iter().chain(types.iter().map(line)).chain([totals]).collect::<Vec<_>>().join("\n")
}

/// One aligned line for each event, and then the totals.
pub fn text(events: &[Coverage]) -> String {
    let call = |event: &Coverage| format!("{}:{}", service(event), event.event);
    let width = events.iter().map(|event| call(event).len()).max().unwrap_or_default();
    let line = |event: &Coverage| {
        let plan = if event.plan_checked { "plan-checked" } else { "" };
        let depth = name(event.depth);
        let evidence = name(event.evidence);
        format!(
            "{:width$}  {depth:9}  {evidence:10}  {plan:12}  {}",
            call(event),
            types(event, " ")
        )
    };
    events.iter().map(line).chain([totals(events)]).collect::<Vec<_>>().join("\n")
}

/// The Markdown page, with a table for each service. `events` must be grouped by service.
pub fn page(events: &[Coverage]) -> String {
    let mut lines = vec![format!("{INTRODUCTION}\n\n{}", totals(events))];
    for events in events.chunk_by(|a, b| a.source == b.source) {
        let head = "| Event | Depth | Evidence | Plan | Types |\n|---|---|---|---|---|";
        lines.push(format!("\n## {}\n\n{head}", service(&events[0])));
        lines.extend(events.iter().map(|event| {
            let plan = if event.plan_checked {
                "checked"
            } else {
                event.unchecked_because.unwrap_or("no case")
            };
            let depth = name(event.depth);
            let evidence = name(event.evidence);
            format!(
                "| {} | {depth} | {evidence} | {plan} | `{}` |",
                event.event,
                types(event, "`, `")
            )
        }));
    }
    lines.join("\n")
}

/// `ec2` for an event from `ec2.amazonaws.com`.
fn service(event: &Coverage) -> &str {
    event.source.split('.').next().unwrap_or_default()
}

fn types(event: &Coverage, separator: &str) -> String {
    event.types.iter().copied().collect::<Vec<_>>().join(separator)
}
