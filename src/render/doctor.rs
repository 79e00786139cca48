//! Formats a problem that `driftwire doctor` found. Its sentences contain names that users chose,
//! so the Markdown puts them in code spans.

use anstyle::{AnsiColor, Style};

use super::{code, name};
use crate::doctor::Problem;
use crate::model::Severity;
use crate::util::text::escape_controls;

pub fn json(problem: &Problem) -> String {
    escape_controls(&serde_json::to_string(problem).unwrap_or_default())
}

pub fn terminal(problem: &Problem) -> String {
    let Problem { check, severity, address, message, fix, .. } = problem;
    let bold = Style::new().bold();
    let dim = Style::new().dimmed();
    let colour = match severity {
        Severity::Critical | Severity::High => AnsiColor::Red,
        Severity::Medium => AnsiColor::Yellow,
        Severity::Low => AnsiColor::Cyan,
    };
    let colour = colour.on_default().bold();
    let label = name(severity).to_uppercase();
    let place = place(problem)
        .map(|state| format!("  {dim}({}){dim:#}", escape_controls(state)))
        .unwrap_or_default();
    let [address, message, fix] = [address, message, fix].map(|text| escape_controls(text));
    format!(
        "{colour}{label}{colour:#}  {check}  {bold}{address}{bold:#}{place}\n  {message}\n  {dim}fix:{dim:#} {fix}\n"
    )
}

pub fn markdown(problem: &Problem) -> String {
    let Problem { check, severity, address, message, fix, .. } = problem;
    let label = name(severity).to_uppercase();
    let place = place(problem).map(|state| format!("- In `{}`\n", code(state))).unwrap_or_default();
    format!(
        "### {label} {check} `{}`\n\n{place}- `{}`\n- Fix: `{}`\n",
        code(address),
        code(message),
        code(fix)
    )
}

/// The state that the problem is in, unless the problem is about the state itself.
fn place(problem: &Problem) -> Option<&String> {
    problem.state.as_ref().filter(|state| **state != problem.address)
}
