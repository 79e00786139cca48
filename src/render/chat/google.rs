//! A Google Chat card, within 32,000 bytes. Mentions work only in a message's `text`, which is left
//! out, and a paragraph is HTML.

use serde_json::{Value, json};

use super::{ChatMessage, clip, entities};
use crate::model::Finding;
use crate::util::text::escape_controls;

const LINES: usize = 4000;
const LINE: usize = 500;

pub fn google(findings: &[Finding]) -> Value {
    let card = ChatMessage::of(findings);
    let ChatMessage { label, outlook, notes, .. } = &card;
    let [subject, footer] = [&card.subject, &card.footer].map(|text| clip(&[text], LINE, escape));
    let mut paragraphs =
        vec![format!("<b>{label}</b> {subject}"), clip(&card.lines, LINES, escape)];
    paragraphs.extend((!outlook.is_empty()).then(|| format!("<b>{}</b>", entities(outlook))));
    paragraphs.extend(notes.iter().map(|note| entities(note)));
    paragraphs.extend(
        card.whole_remedies(LINES / 3, escape).map(|(name, it)| format!("<b>To {name}:</b> {it}")),
    );
    paragraphs.push(format!("<i>{footer}</i>"));

    let paragraph = |text: String| json!({"textParagraph": {"text": text.replace('\n', "<br>")}});
    let mut widgets: Vec<_> = paragraphs.into_iter().map(paragraph).collect();
    let button =
        |(text, url): &(&str, String)| json!({"text": text, "onClick": {"openLink": {"url": url}}});
    let buttons: Vec<_> = card.links.iter().map(button).collect();
    widgets.extend((!buttons.is_empty()).then(|| json!({"buttonList": {"buttons": buttons}})));
    json!({"cardsV2": [{"cardId": "driftwire", "card": {"sections": [{"widgets": widgets}]}}]})
}

fn escape(text: &str) -> String {
    entities(&escape_controls(text))
}
