//! `driftwire findings undo`.

use std::io::{Write, stderr, stdin};

use jiff::Timestamp;

use super::unresolved;
use crate::aws::{Access, Aws, QueryApi};
use crate::cli::console::{Console, Format};
use crate::ledger::{FindingDetails, JournalAction};
use crate::ports::{Error, Ledger, Result, amend};
use crate::remedy;
use crate::responder::undo::RunnableUndo;
use crate::util::text::escape_controls;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire findings undo 3f9c1a --ledger drift.db
  driftwire findings undo 3f9c1a --ledger dynamodb://driftwire --execute")]
pub struct Arguments {
    /// A finding's id, or the start of it
    pub id: String,
    /// Run it, for a security group rule, an EC2 tag or an IAM attachment that is still as found
    #[arg(long)]
    execute: bool,
    /// Do not ask first
    #[arg(long, short, requires = "execute")]
    yes: bool,
    /// The role to run it as, if your credentials are another account's
    #[arg(long, value_name = "ARN", requires = "execute")]
    role: Option<String>,
}

pub async fn run(
    details: &FindingDetails<'_>,
    arguments: Arguments,
    ledger: &dyn Ledger,
    format: Format,
    console: &mut Console,
) -> Result<()> {
    unresolved(details)?;
    let refuse = |cause: &str| Error::at(details.finding.short_id(), cause);
    let command = details.finding.undo.as_ref();
    let command = command.ok_or_else(|| {
        refuse("driftwire knows no command that undoes it; `findings show` has what was expected")
    })?;
    let warnings = remedy::undo_warnings(details);
    console.print(escape_controls(&match format {
        Format::Json => {
            serde_json::json!({"id": details.finding.id, "undo": command, "warnings": warnings})
                .to_string()
        }
        _ => command.clone(),
    }));
    warnings.iter().for_each(|warning| console.warn(warning));
    if !arguments.execute {
        return Ok(());
    }

    let undo = RunnableUndo::of(details).ok_or_else(|| refuse("--execute runs only the undo of a security group rule, an EC2 tag or an IAM attachment, and only where that is one AWS call"))?;
    let cloud =
        QueryApi::new(Aws::shared().await, Access::Roles(arguments.role.into_iter().collect()));
    let check = async || match undo.applies(&cloud).await? {
        true => Ok(()),
        false => Err(refuse("the live value has moved on since, so nothing was changed")),
    };
    check().await?;
    if !arguments.yes {
        let _ = write!(
            stderr(),
            "Run this in account {}? [y/N] ",
            escape_controls(&details.finding.account)
        );
        let answer = stdin().lines().next().and_then(|line| line.ok()).unwrap_or_default();
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            return Err(refuse("not confirmed, so nothing was changed"));
        }
        // The question may have waited for hours.
        check().await?;
    }
    let words = format!("undone by {} with driftwire", cloud.caller().await?.arn);
    undo.run(&cloud).await?;
    console.note(format!("{} is undone", details.finding.short_id()));
    let key = details.entry.object.to_string();
    amend(ledger, &key, |it| {
        it.record(&details.finding.id, JournalAction::Undone(words.clone()), Timestamp::now())
    })
    .await
    .map(drop)
}
