//! Formats a message as a Google Chat card, which is limited to 32,000 bytes.
//!
//! Mentions work only in a message's `text` field, so that field is left out. A card's paragraphs
//! are HTML.

use serde_json::{Value, json};

use super::{ChatMessage, clip, escape_entities};
use crate::model::Finding;
use crate::util::text::escape_controls;

const BODY_BYTES: usize = 4000;
const LINE_BYTES: usize = 500;

pub fn google(findings: &[Finding]) -> Value {
    let message = ChatMessage::of(findings);
    let ChatMessage { label, outlook, notes, .. } = &message;
    let [subject, footer] =
        [&message.subject, &message.footer].map(|text| clip(&[text], LINE_BYTES, escape));
    let mut paragraphs =
        vec![format!("<b>{label}</b> {subject}"), clip(&message.lines, BODY_BYTES, escape)];
    paragraphs
        .extend((!outlook.is_empty()).then(|| format!("<b>{}</b>", escape_entities(outlook))));
    paragraphs.extend(notes.iter().map(|note| escape_entities(note)));
    paragraphs.extend(
        message
            .remedies_within(BODY_BYTES / 3, escape)
            .map(|(name, remedy)| format!("<b>To {name}:</b> {remedy}")),
    );
    paragraphs.push(format!("<i>{footer}</i>"));

    let paragraph = |text: String| json!({"textParagraph": {"text": text.replace('\n', "<br>")}});
    let mut widgets: Vec<_> = paragraphs.into_iter().map(paragraph).collect();
    let button =
        |(text, url): &(&str, String)| json!({"text": text, "onClick": {"openLink": {"url": url}}});
    let buttons: Vec<_> = message.links.iter().map(button).collect();
    widgets.extend((!buttons.is_empty()).then(|| json!({"buttonList": {"buttons": buttons}})));
    json!({"cardsV2": [{"cardId": "driftwire", "card": {"sections": [{"widgets": widgets}]}}]})
}

fn escape(text: &str) -> String {
    escape_entities(&escape_controls(text))
}
