//! `driftwire findings`: loads the ledger, and lists, shows, acknowledges, undoes or adopts.

mod ack;
mod adopt;
mod list;
mod undo;

use jiff::Timestamp;

use super::console::{Console, Format};
use super::open;
use crate::ledger::{FindingDetails, finding_details};
use crate::ports::{Error, Result, load_all};
use crate::render;
use crate::render::findings::{detail_lines, timeline};
use crate::util::text::escape_controls;

const LEDGER_VARIABLE: &str = "DRIFTWIRE_LEDGER";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  export DRIFTWIRE_LEDGER=dynamodb://driftwire
  driftwire findings list --min-severity high --plan blind
  driftwire findings show 3f9c1a
  driftwire findings ack 3f9c1a --reason 'Open for the migration' --until 7d
  driftwire findings undo 3f9c1a --execute
  driftwire findings adopt 3f9c1a --source envs/prod")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A SQLite file or dynamodb://TABLE [default: $DRIFTWIRE_LEDGER]
    #[arg(long, global = true)]
    ledger: Option<String>,
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List findings, the most urgent first
    List(list::Filters),
    /// Show a finding, with its timeline
    #[command(after_help = "Example:\n  driftwire findings show 3f9c1a --ledger drift.db")]
    Show {
        /// A finding's id, or a prefix of it
        id: String,
    },
    /// Acknowledge findings, with a reason
    Ack(ack::Arguments),
    /// Print the commands that undo a change, or run them
    Undo(undo::Arguments),
    /// Print the Terraform code that adopts a change
    Adopt(adopt::Arguments),
}

/// Returns whether a listed finding is open.
pub async fn run(
    Arguments { command, ledger, format }: Arguments,
    console: &mut Console,
) -> Result<bool> {
    let location = ledger
        .or_else(|| std::env::var(LEDGER_VARIABLE).ok().filter(|location| !location.is_empty()));
    let location = location
        .ok_or_else(|| Error::new(format!("no ledger: give --ledger, or set {LEDGER_VARIABLE}")))?;
    let ledger = match &command {
        Command::Ack(_) | Command::Undo(undo::Arguments { execute: true, .. }) => {
            open::existing_ledger(&location).await?
        }
        _ => open::ledger_to_read(&location).await?,
    };
    let entries = load_all(ledger.as_ref(), Timestamp::now()).await?;
    let finding_details = finding_details(&entries);
    let find =
        |id: &String| find(&finding_details, id).map_err(|cause| Error::at(&location, cause));
    match command {
        Command::List(filters) => {
            return Ok(list::run(&filters, &finding_details, format, console));
        }
        Command::Show { id } => show(&find(&id)?, format, console),
        Command::Ack(arguments) => {
            let finding_details = arguments.ids.iter().map(find).collect::<Result<Vec<_>>>()?;
            ack::run(arguments, &finding_details, ledger.as_ref(), format, console).await?;
        }
        Command::Undo(arguments) => {
            undo::run(&find(&arguments.id)?, arguments, ledger.as_ref(), format, console).await?;
        }
        Command::Adopt(arguments) => adopt::run(&find(&arguments.id)?, arguments, format, console)?,
    }
    Ok(false)
}

/// Finds the one finding whose id starts with `id`. It is an error if none or several do.
fn find<'a>(
    finding_details: &[FindingDetails<'a>],
    id: &str,
) -> Result<FindingDetails<'a>, String> {
    let prefix = id.trim().to_ascii_lowercase();
    let found: Vec<_> = finding_details
        .iter()
        .filter(|details| !prefix.is_empty() && details.finding.id.starts_with(&prefix))
        .collect();
    match found[..] {
        [one] => Ok(*one),
        [] => Err(format!("no finding's id starts with {id:?}")),
        _ => {
            let ids: Vec<_> =
                found.iter().take(5).map(|details| details.finding.id.as_str()).collect();
            Err(format!("{} ids start with {id:?}, such as {}", found.len(), ids.join(", ")))
        }
    }
}

fn show(details: &FindingDetails, format: Format, console: &mut Console) {
    let lines = detail_lines(details);
    console.print(match format {
        Format::Json => {
            let mut json = serde_json::json!(details.finding);
            json["timeline"] = serde_json::json!(timeline(details));
            escape_controls(&json.to_string())
        }
        Format::Markdown => {
            format!("{}\n```\n{}\n```", render::markdown(details.finding), lines.join("\n"))
        }
        Format::Text => {
            let lines =
                lines.iter().map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned());
            render::terminal(details.finding) + &lines.collect::<String>()
        }
    });
}

/// Fails for a resolved finding, which cannot be undone, adopted or acknowledged.
fn require_unresolved(details: &FindingDetails) -> Result<()> {
    match &details.finding.resolution {
        Some(how) => Err(Error::at(details.finding.short_id(), format!("it is resolved: {how}"))),
        None => Ok(()),
    }
}

/// The user's login name. It comes from the environment, so it is not verified.
fn login_name() -> String {
    ["USER", "USERNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or("someone".into())
}
