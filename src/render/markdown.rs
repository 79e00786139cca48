//! Formats a finding as Markdown. Text from users goes in code spans, where markup and mentions
//! have no effect.

use super::{Alert, code, dismissal, notes, remedies};
use crate::model::Finding;

pub fn markdown(finding: &Finding) -> String {
    let Alert { label, subject, place, change, author, outlook } = Alert::of(finding);
    let [subject, place, author] = [subject, place, author].map(|text| code(&text));
    let change = change.iter().map(|line| code(line)).collect::<Vec<_>>().join("\n");
    let mut text =
        format!("### {label} `{subject}`\n\n```diff\n{change}\n{author}\n```\n\n- In `{place}`\n");
    // A resolution contains the name of whoever resolved the finding, so it needs a code span too.
    text += &match finding.resolution {
        Some(_) => format!("- `{}`\n", code(&outlook)),
        None => format!("- {outlook}\n"),
    };
    if let Some(dismissal) = dismissal(finding) {
        text += &format!("- `{}`\n", code(&dismissal));
    }
    for note in notes(finding) {
        text += &format!("- {note}\n");
    }
    for (name, remedy) in remedies(finding) {
        text += &format!("- To {name}: `{}`\n", code(remedy));
    }
    text
}
