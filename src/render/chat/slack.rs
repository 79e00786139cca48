//! Slack's Block Kit. A section holds 3,000 characters, and a message about 13,000.

use serde_json::{Value, json};

use super::{ChatMessage, clip, entities};
use crate::model::{Finding, Severity};
use crate::render::code;

const SECTION: usize = 2800;
const LINE: usize = 500;

pub fn slack(findings: &[Finding]) -> Value {
    let card = ChatMessage::of(findings);
    let ChatMessage { label, outlook, notes, links, .. } = &card;
    let [subject, footer] = [&card.subject, &card.footer].map(|text| clip(&[text], LINE, escape));
    let icon = match card.severity {
        None => "white_check_mark",
        Some(Severity::Critical) => "rotating_light",
        Some(Severity::High) => "red_circle",
        Some(Severity::Medium) => "large_orange_circle",
        Some(Severity::Low) => "white_circle",
    };
    let outlook = (!outlook.is_empty()).then(|| format!("*{outlook}*"));
    let mut sections = vec![
        format!(":{icon}: *{label}*  `{subject}`"),
        format!("```{}```", clip(&card.lines, SECTION, escape)),
        outlook.iter().chain(notes).cloned().collect::<Vec<_>>().join("\n"),
    ];
    sections.retain(|section| !section.is_empty());
    sections.extend(
        card.whole_remedies(SECTION / 2, escape)
            .map(|(name, it)| format!("To {name}:\n```{it}```")),
    );

    let text = |text: String| json!({"type": "mrkdwn", "text": text, "verbatim": true});
    let links = links.iter().map(|(label, url)| text(format!("<{}|{label}>", entities(url))));
    let context: Vec<_> = links.chain([text(format!("`{footer}`"))]).collect();
    let blocks =
        sections.into_iter().map(|section| json!({"type": "section", "text": text(section)}));
    let first = card.lines.iter().find(|line| !line.starts_with("by "));
    json!({
        // What notifications show.
        "text": format!("{label} {subject}: {}", clip(first.as_slice(), LINE, escape)),
        "mrkdwn": false,
        "unfurl_links": false,
        "blocks": blocks.chain([json!({"type": "context", "elements": context})]).collect::<Vec<_>>(),
    })
}

fn escape(text: &str) -> String {
    entities(&code(text))
}
