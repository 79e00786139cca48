//! An Adaptive Card for a Teams workflow, within about 28 KB. A `TextBlock` reads Markdown and a
//! `TextRun` does not, so all text is set in runs.

use serde_json::{Value, json};

use super::{ChatMessage, clip};
use crate::model::{Finding, Severity};
use crate::util::text::escape_controls;

const LINES: usize = 4000;
const LINE: usize = 500;

pub fn teams(findings: &[Finding]) -> Value {
    let card = ChatMessage::of(findings);
    let block = |text: &str, mut run: Value| {
        (run["type"], run["text"]) = ("TextRun".into(), text.into());
        json!({"type": "RichTextBlock", "spacing": "small", "inlines": [run]})
    };
    let code = |text: &str| block(text, json!({"fontType": "monospace"}));
    let colour = match card.severity {
        None => "good",
        Some(Severity::Critical | Severity::High) => "attention",
        Some(Severity::Medium) => "warning",
        Some(Severity::Low) => "default",
    };
    let title = format!("{}  {}", card.label, clip(&[&card.subject], LINE, escape_controls));
    let mut body =
        vec![block(&title, json!({"weight": "bolder", "size": "medium", "color": colour}))];
    body.extend(clip(&card.lines, LINES, escape_controls).lines().take(30).map(code));
    body.extend(
        (!card.outlook.is_empty()).then(|| block(&card.outlook, json!({"weight": "bolder"}))),
    );
    body.extend(card.notes.iter().map(|note| block(note, json!({}))));
    body.extend(
        card.whole_remedies(LINES / 3, escape_controls)
            .map(|(name, it)| code(&format!("To {name}: {it}"))),
    );
    body.push(block(
        &clip(&[&card.footer], LINE, escape_controls),
        json!({"isSubtle": true, "size": "small"}),
    ));

    let action = |(title, url): &(&str, String)| json!({"type": "Action.OpenUrl", "title": title, "url": url});
    let content = json!({
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": body,
        "actions": card.links.iter().map(action).collect::<Vec<_>>(),
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]})
}
