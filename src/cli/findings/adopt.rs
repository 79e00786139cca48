//! `driftwire findings adopt`: prints the Terraform code that would keep a change.

use std::path::PathBuf;

use super::require_unresolved;
use crate::cli::console::{Console, Format};
use crate::cli::open;
use crate::cli::source::{OpenSource, Run};
use crate::ledger::FindingDetails;
use crate::local::files::Disk;
use crate::ports::{Error, Result};
use crate::remedy;
use crate::terraform::source::locate;
use crate::util::text::escape_controls;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  driftwire findings adopt 3f9c1a --ledger drift.db --source envs/prod")]
pub struct Arguments {
    /// A finding's id, or a prefix of it
    pub id: String,
    /// The root module's directory [default: the configured source, or the current directory]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The configuration file [default: driftwire.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(
    details: &FindingDetails,
    Arguments { source, config, .. }: Arguments,
    format: Format,
    console: &mut Console,
) -> Result<()> {
    require_unresolved(details)?;
    let config = open::settings(config.as_deref(), console)?.config;
    let configured = || config.source_for(details.finding.state.as_ref()?).map(PathBuf::from);
    let root = source.or_else(configured);
    if let Some(root) = &root {
        // The facts are not needed. This only reports code that is missing or broken.
        OpenSource::open(root, Run::default())?.report(console);
    }
    let find = |address: &_| {
        let found = locate(&Disk, root.as_deref().unwrap_or(".".as_ref()), address);
        if let (None, Some(root)) = (&found, &root) {
            console.warn(format!("{}: no .tf file has {address}", root.display()));
        }
        found
    };
    let adoption_code = remedy::adoption_code(details, &find).ok_or_else(|| {
        Error::at(
            details.finding.short_id(),
            "the new value is not known, so there is nothing to adopt",
        )
    })?;
    console.print(match format {
        Format::Text => adoption_code.to_string(),
        Format::Json => escape_controls(
            &serde_json::json!({"id": details.finding.id, "steps": adoption_code.steps})
                .to_string(),
        ),
        // Use an indented code block. Backticks in a value could close a fenced one.
        Format::Markdown => format!("    {}", adoption_code.to_string().replace('\n', "\n    ")),
    });
    Ok(())
}
