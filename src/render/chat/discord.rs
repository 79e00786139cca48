//! A Discord embed. Its description holds 4,096 characters, a field 1,024, and the whole 6,000.

use serde_json::{Value, json};

use super::{ChatMessage, clip};
use crate::model::{Finding, Severity};
use crate::render::code;

const LINES: usize = 1500;
const LINE: usize = 250;
const REMEDY: usize = 600;

pub fn discord(findings: &[Finding]) -> Value {
    let card = ChatMessage::of(findings);
    let [subject, footer] = [&card.subject, &card.footer].map(|text| clip(&[text], LINE, code));
    let mut description =
        vec![format!("`{subject}`"), format!("```diff\n{}\n```", clip(&card.lines, LINES, code))];
    description.extend((!card.outlook.is_empty()).then(|| format!("**{}**", card.outlook)));
    description.extend(card.notes.iter().cloned());
    description.extend(card.links.iter().map(|(label, url)| format!("[{label}]({url})")));
    description.push(format!("`{footer}`"));
    let field = |(name, remedy)| json!({"name": format!("To {name}"), "value": format!("```\n{remedy}\n```")});
    let colour = match card.severity {
        None => 0x2E_B6_7D,
        Some(Severity::Critical | Severity::High) => 0xE0_1E_5A,
        Some(Severity::Medium) => 0xEC_B2_2E,
        Some(Severity::Low) => 0x9A_9A_9A,
    };
    json!({
        "allowed_mentions": {"parse": []},
        "embeds": [{
            "title": card.label,
            "color": colour,
            "description": description.join("\n"),
            "fields": card.whole_remedies(REMEDY, code).map(field).collect::<Vec<_>>(),
        }],
    })
}
