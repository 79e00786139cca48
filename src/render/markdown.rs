//! A finding in Markdown. All that a user wrote is set as code, where no markup or mention works.

use super::{Alert, code, excuse, notes, remedies};
use crate::model::Finding;

pub fn markdown(finding: &Finding) -> String {
    let Alert { label, subject, place, change, author, outlook } = Alert::of(finding);
    let [subject, place, author] = [subject, place, author].map(|text| code(&text));
    let change = change.iter().map(|line| code(line)).collect::<Vec<_>>().join("\n");
    let mut text =
        format!("### {label} `{subject}`\n\n```diff\n{change}\n{author}\n```\n\n- In `{place}`\n");
    // A resolution names whoever ended the finding.
    text += &match finding.resolution {
        Some(_) => format!("- `{}`\n", code(&outlook)),
        None => format!("- {outlook}\n"),
    };
    if let Some(excuse) = excuse(finding) {
        text += &format!("- `{}`\n", code(&excuse));
    }
    for note in notes(finding) {
        text += &format!("- {note}\n");
    }
    for (name, remedy) in remedies(finding) {
        text += &format!("- To {name}: `{}`\n", code(remedy));
    }
    text
}
