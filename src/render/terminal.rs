//! Formats a finding for a terminal. The text always has colours, which the caller strips if they
//! are not wanted.

use anstyle::{AnsiColor, Style};

use super::{Alert, dismissal, notes, remedies};
use crate::model::{Finding, Severity, Status};
use crate::util::text::escape_controls;

pub fn terminal(finding: &Finding) -> String {
    let Alert { label, subject, place, change, author, outlook } = Alert::of(finding);
    let bold = Style::new().bold();
    let dim = Style::new().dimmed();
    let colour = colour(finding);
    let [subject, place, id] = [&subject, &place, finding.short_id()].map(escape_controls);
    let mut text = format!(
        "{colour}{label}{colour:#}  {bold}{subject}{bold:#}  {dim}({place})  {id}{dim:#}\n"
    );
    for line in change {
        text += &format!("  {bold}{}{bold:#}\n", escape_controls(&line));
    }
    for line in [&author, &outlook].into_iter().chain(&dismissal(finding)).chain(notes(finding)) {
        text += &format!("  {}\n", escape_controls(line));
    }
    for (name, remedy) in remedies(finding) {
        text += &format!("  {dim}{:<7}{dim:#} {}\n", format!("{name}:"), escape_controls(remedy));
    }
    for line in finding.import.iter().flat_map(|hcl| hcl.lines()) {
        text += format!("    {}", escape_controls(line)).trim_end();
        text += "\n";
    }
    text
}

/// The style of a finding's label: by severity while it is open, and otherwise by status.
pub fn colour(finding: &Finding) -> Style {
    match (finding.status, finding.severity) {
        (Status::Open, Severity::Critical | Severity::High) => AnsiColor::Red.on_default().bold(),
        (Status::Open, Severity::Medium) => AnsiColor::Yellow.on_default().bold(),
        (Status::Open, Severity::Low) => AnsiColor::Cyan.on_default().bold(),
        (Status::Resolved, _) => AnsiColor::Green.on_default().bold(),
        _ => Style::new().dimmed(),
    }
}
