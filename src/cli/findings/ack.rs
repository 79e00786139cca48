//! `driftwire findings ack`.

use jiff::Timestamp;

use super::{unresolved, user};
use crate::cli::console::{Console, Format};
use crate::cli::times;
use crate::ledger::{FindingDetails, JournalAction};
use crate::model::{Acknowledgement, Status};
use crate::ports::{Error, Ledger, Result, amend};
use crate::render::name;
use crate::util::text::escape_controls;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire findings ack 3f9c1a --ledger drift.db --reason 'Open for the migration' --until 7d
  driftwire findings ack 3f9c1a --ledger drift.db --withdraw")]
pub struct Arguments {
    /// Each finding's id, or the start of it
    #[arg(required = true, value_name = "ID")]
    pub ids: Vec<String>,
    /// Why it may stay
    #[arg(long, required_unless_present = "withdraw")]
    reason: Option<String>,
    /// When it opens again: 7d, 12h, a time, or its last day
    #[arg(long, visible_alias = "expires", value_parser = times::until)]
    until: Option<Timestamp>,
    /// Who accepts it [default: your login]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Take an acknowledgement back
    #[arg(long, conflicts_with_all = ["reason", "until"])]
    withdraw: bool,
}

pub async fn run(
    arguments: Arguments,
    finding_details: &[FindingDetails<'_>],
    ledger: &dyn Ledger,
    format: Format,
    console: &mut Console,
) -> Result<()> {
    let Arguments { reason, until, by, withdraw, .. } = arguments;
    let by = by.unwrap_or_else(user);
    let action = match reason {
        Some(reason) if reason.trim().is_empty() => return Err(Error::new("the reason is empty")),
        Some(reason) => JournalAction::Acknowledged(Acknowledgement { by, reason, until }),
        None => JournalAction::Withdrawn(by),
    };
    for details in finding_details {
        unresolved(details)?;
        match details.finding.status {
            Status::Acknowledged => {}
            _ if withdraw => {
                return Err(Error::at(details.finding.short_id(), "it is not acknowledged"));
            }
            Status::Ignored => {
                return Err(Error::at(details.finding.short_id(), "it is ignored already"));
            }
            _ => {}
        }
    }
    for FindingDetails { entry, finding, .. } in finding_details {
        let record = |entry: &mut crate::ledger::LedgerEntry| {
            // What is accepted is the value that was shown.
            entry.findings().any(|it| it.id == finding.id && it.actual == finding.actual)
                && entry.record(&finding.id, action.clone(), Timestamp::now())
        };
        if amend(ledger, &entry.object.to_string(), record).await? {
            let status = name(if withdraw { Status::Open } else { Status::Acknowledged });
            console.print(escape_controls(&match format {
                Format::Json => serde_json::json!({"id": finding.id, "status": status}).to_string(),
                _ => format!("{} is now {status}", finding.short_id()),
            }));
        } else {
            console.error(Error::at(finding.short_id(), "it has just changed; look at it again"));
        }
    }
    Ok(())
}
