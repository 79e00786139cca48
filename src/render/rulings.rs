//! What each policy says of each workspace: as a table, or as JSON Lines.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::json;

use super::{code, name};
use crate::policy::{Level, PolicySet, Ruling};
use crate::util::text::{counted, escape_controls};

/// Beyond this width a terminal's columns are headed by numbers.
const WIDTH: usize = 120;

/// One state or plan, with a ruling for each policy of the set.
pub struct Row {
    pub target: String,
    pub workspace: String,
    pub rulings: Vec<Ruling>,
}

pub struct Table<'a> {
    pub set: &'a PolicySet,
    pub rows: &'a [Row],
    /// The reason for which soft-mandatory failures are let through.
    pub excuse: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Passed,
    Warned,
    Overridden,
    Failed,
    Error,
}

struct Cell<'a> {
    policy: &'a str,
    level: Level,
    row: &'a Row,
    ruling: &'a Ruling,
    outcome: Outcome,
}

impl Table<'_> {
    pub fn has_failed(&self) -> bool {
        self.all().any(|it| it.outcome == Outcome::Failed)
    }

    pub fn json(&self) -> String {
        let line = |Cell { policy, level, row, ruling, outcome }| {
            let line = json!({
                "policy": policy, "level": level, "target": row.target, "workspace": row.workspace,
                "passed": outcome == Outcome::Passed, "outcome": outcome,
                "messages": ruling.messages, "error": ruling.error,
                "override": self.excuse.filter(|_| outcome == Outcome::Overridden),
            });
            escape_controls(&line.to_string())
        };
        self.all().map(line).collect::<Vec<_>>().join("\n")
    }

    pub fn terminal(&self) -> String {
        let width = |text: &String| text.chars().count();
        let labels: Vec<_> = self.rows.iter().map(|it| escape_controls(self.label(it))).collect();
        let first = labels.iter().map(width).fold("workspace".len(), usize::max);
        let mut heads: Vec<_> =
            self.set.policies.iter().map(|it| escape_controls(&it.name)).collect();
        let mut text = String::new();
        if first + heads.iter().map(|it| width(it) + 2).sum::<usize>() > WIDTH {
            for (number, head) in (1..).zip(&mut heads) {
                let _ = writeln!(text, "{number:>3}  {head}");
                *head = number.to_string();
            }
            text.push('\n');
        }
        let least = self.all().map(|it| it.outcome.word().len()).max().unwrap_or_default();
        let widths: Vec<_> = heads.iter().map(|it| width(it).max(least)).collect();
        let mut line = |label: &str, cells: Vec<(String, Style)>| {
            let mut line = format!("{label:first$}");
            for ((word, style), column) in cells.iter().zip(&widths) {
                let _ =
                    write!(line, "  {style}{word}{style:#}{}", " ".repeat(column - width(word)));
            }
            let _ = writeln!(text, "{}", line.trim_end());
        };
        line("workspace", heads.into_iter().map(|it| (it, Style::new().bold())).collect());
        for (row, label) in self.rows.iter().zip(&labels) {
            line(
                label,
                self.cells(row).map(|it| (it.outcome.word(), it.outcome.style())).collect(),
            );
        }
        for cell in self.all().filter(|it| it.outcome != Outcome::Passed) {
            let (word, style) = (cell.outcome.word(), cell.outcome.style());
            let [policy, target] = [cell.policy, &cell.row.target].map(escape_controls);
            let _ = writeln!(
                text,
                "\n{style}{word}{style:#}  {policy} ({})  {target}",
                name(cell.level)
            );
            text.extend(self.remarks(&cell).map(|it| format!("  {}\n", escape_controls(&it))));
        }
        text
    }

    /// All that a user wrote is set as code, where no markup or mention works.
    pub fn markdown(&self) -> String {
        let span = |text: &str| format!("`{}`", code(text));
        let line = |first: &str, rest: Vec<String>| {
            let cells =
                [first.into()].into_iter().chain(rest).map(|it: String| it.replace('|', "\\u007c"));
            format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
        };
        let mut text =
            line("Workspace", self.set.policies.iter().map(|it| span(&it.name)).collect());
        text += &line("---", vec!["---".into(); self.set.policies.len()]);
        for row in self.rows {
            text += &line(
                &span(self.label(row)),
                self.cells(row).map(|it| it.outcome.word()).collect(),
            );
        }
        for cell in self.all().filter(|it| it.outcome != Outcome::Passed) {
            let [policy, target] = [cell.policy, &cell.row.target].map(span);
            let (word, level) = (cell.outcome.word(), name(cell.level));
            let _ = writeln!(text, "\n**{word}** {policy} ({level}) in {target}\n");
            text.extend(self.remarks(&cell).map(|it| format!("- {}\n", span(&it))));
        }
        text
    }

    pub fn summary(&self) -> String {
        let outcomes = [
            (Outcome::Failed, "failed"),
            (Outcome::Error, "could not be evaluated"),
            (Outcome::Overridden, "overridden"),
            (Outcome::Warned, "warned"),
            (Outcome::Passed, "passed"),
        ];
        let counts = outcomes.into_iter().filter_map(|(outcome, words)| {
            let count = self.all().filter(|it| it.outcome == outcome).count();
            (count > 0).then(|| format!("{count} {words}"))
        });
        let policies = counted(self.set.policies.len(), "policy").replace("ys", "ies");
        let workspaces = counted(self.rows.len(), "workspace");
        format!("{policies} over {workspaces}: {}.", counts.collect::<Vec<_>>().join(", "))
    }

    /// A workspace's name, unless another has it too.
    fn label<'r>(&self, row: &'r Row) -> &'r str {
        let is_shared =
            self.rows.iter().filter(|it| it.workspace == row.workspace).nth(1).is_some();
        if is_shared { &row.target } else { &row.workspace }
    }

    fn remarks(&self, cell: &Cell) -> impl Iterator<Item = String> + use<> {
        let excuse = self.excuse.filter(|_| cell.outcome == Outcome::Overridden);
        let said = cell.ruling.messages.clone().into_iter().chain(cell.ruling.error.clone());
        said.chain(excuse.map(|it| format!("Overridden: {it}")))
    }

    fn all(&self) -> impl Iterator<Item = Cell<'_>> {
        self.rows.iter().flat_map(|row| self.cells(row))
    }

    fn cells<'r>(&'r self, row: &'r Row) -> impl Iterator<Item = Cell<'r>> {
        self.set.policies.iter().zip(&row.rulings).map(move |(policy, ruling)| {
            let outcome = match policy.level {
                _ if ruling.error.is_some() => Outcome::Error,
                _ if ruling.messages.is_empty() => Outcome::Passed,
                Level::Advisory => Outcome::Warned,
                Level::Mandatory | Level::SoftMandatory if self.excuse.is_some() => {
                    Outcome::Overridden
                }
                _ => Outcome::Failed,
            };
            Cell { policy: &policy.name, level: policy.level, row, ruling, outcome }
        })
    }
}

impl Outcome {
    fn word(self) -> String {
        if self == Self::Passed { name(self) } else { name(self).to_uppercase() }
    }

    fn style(self) -> Style {
        match self {
            Self::Passed => AnsiColor::Green.on_default(),
            Self::Warned | Self::Overridden => AnsiColor::Yellow.on_default(),
            Self::Failed | Self::Error => AnsiColor::Red.on_default().bold(),
        }
    }
}
