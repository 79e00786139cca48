//! Formats a message as a Discord embed. Discord allows 4,096 characters in the description, 1,024
//! in a field, and 6,000 in all.

use serde_json::{Value, json};

use super::{ChatMessage, clip};
use crate::model::{Finding, Severity};
use crate::render::code;

const BODY_BYTES: usize = 1500;
const LINE_BYTES: usize = 250;
const REMEDY_BYTES: usize = 600;

pub fn discord(findings: &[Finding]) -> Value {
    let message = ChatMessage::of(findings);
    let [subject, footer] =
        [&message.subject, &message.footer].map(|text| clip(&[text], LINE_BYTES, code));
    let mut description = vec![
        format!("`{subject}`"),
        format!("```diff\n{}\n```", clip(&message.lines, BODY_BYTES, code)),
    ];
    description.extend((!message.outlook.is_empty()).then(|| format!("**{}**", message.outlook)));
    description.extend(message.notes.iter().cloned());
    description.extend(message.links.iter().map(|(label, url)| format!("[{label}]({url})")));
    description.push(format!("`{footer}`"));
    let field = |(name, remedy)| json!({"name": format!("To {name}"), "value": format!("```\n{remedy}\n```")});
    let colour = match message.severity {
        None => 0x2E_B6_7D,
        Some(Severity::Critical | Severity::High) => 0xE0_1E_5A,
        Some(Severity::Medium) => 0xEC_B2_2E,
        Some(Severity::Low) => 0x9A_9A_9A,
    };
    json!({
        "allowed_mentions": {"parse": []},
        "embeds": [{
            "title": message.label,
            "color": colour,
            "description": description.join("\n"),
            "fields": message.remedies_within(REMEDY_BYTES, code).map(field).collect::<Vec<_>>(),
        }],
    })
}
