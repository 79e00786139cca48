//! `driftwire facts`.

use std::path::PathBuf;

use super::console::Console;
use super::open;
use crate::responder::ports::{Error, Result};
use crate::text::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire facts envs/prod --state s3://acme-state/prod/network.tfstate
  driftwire facts envs/prod --output prod.facts.json")]
pub struct Arguments {
    /// The folder of a root module, initialised if it calls remote modules
    dir: PathBuf,
    /// Write the facts beside this state, or beside each state that the code fits in this folder
    /// or s3:// prefix
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// Write the facts to this file. With neither flag they go to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(arguments: Arguments, console: &mut Console) -> Result<()> {
    let Arguments { dir, state, output } = arguments;
    let facts = open::source(&dir, console)?;
    let json = serde_json::to_string(&facts).map_err(|cause| Error::at(dir.display(), cause))?;
    let wrote =
        format!("wrote the facts of {} to", counted(facts.resources.len(), "resource block"));

    if let Some(path) = &output {
        std::fs::write(path, format!("{json}\n"))
            .map_err(|cause| Error::at(path.display(), cause))?;
        console.note(format!("{wrote} {}", path.display()));
    }
    if !state.is_empty() {
        let watcher = open::states(&state, Some(facts), console).await?;
        let written = watcher.publish_source(json.as_bytes()).await?;
        if written.is_empty() {
            return Err(Error::at(
                dir.display(),
                "this code fits none of the states, so nothing was written",
            ));
        }
        written.iter().for_each(|location| console.note(format!("{wrote} {location}")));
    } else if output.is_none() {
        console.print(crate::render::inert(&json));
    }
    Ok(())
}
