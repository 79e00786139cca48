//! Formats a message as an Adaptive Card for a Teams workflow, which is limited to about 28 KB.
//!
//! Teams reads Markdown in a `TextBlock` but not in a `TextRun`, so all text goes in runs.

use serde_json::{Value, json};

use super::{ChatMessage, clip};
use crate::model::{Finding, Severity};
use crate::util::text::escape_controls;

const BODY_BYTES: usize = 4000;
const LINE_BYTES: usize = 500;

pub fn teams(findings: &[Finding]) -> Value {
    let message = ChatMessage::of(findings);
    let block = |text: &str, mut run: Value| {
        run["type"] = "TextRun".into();
        run["text"] = text.into();
        json!({"type": "RichTextBlock", "spacing": "small", "inlines": [run]})
    };
    let code = |text: &str| block(text, json!({"fontType": "monospace"}));
    let colour = match message.severity {
        None => "good",
        Some(Severity::Critical | Severity::High) => "attention",
        Some(Severity::Medium) => "warning",
        Some(Severity::Low) => "default",
    };
    let title =
        format!("{}  {}", message.label, clip(&[&message.subject], LINE_BYTES, escape_controls));
    let mut body =
        vec![block(&title, json!({"weight": "bolder", "size": "medium", "color": colour}))];
    body.extend(clip(&message.lines, BODY_BYTES, escape_controls).lines().take(30).map(code));
    body.extend(
        (!message.outlook.is_empty()).then(|| block(&message.outlook, json!({"weight": "bolder"}))),
    );
    body.extend(message.notes.iter().map(|note| block(note, json!({}))));
    body.extend(
        message
            .remedies_within(BODY_BYTES / 3, escape_controls)
            .map(|(name, remedy)| code(&format!("To {name}: {remedy}"))),
    );
    body.push(block(
        &clip(&[&message.footer], LINE_BYTES, escape_controls),
        json!({"isSubtle": true, "size": "small"}),
    ));

    let action = |(title, url): &(&str, String)| json!({"type": "Action.OpenUrl", "title": title, "url": url});
    let content = json!({
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": body,
        "actions": message.links.iter().map(action).collect::<Vec<_>>(),
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]})
}
