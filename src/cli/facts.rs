//! `driftwire facts`: reads Terraform code, and writes its source facts.

use std::path::PathBuf;

use super::console::Console;
use super::open;
use crate::config::Config;
use crate::ports::{Error, Result};
use crate::terraform::facts::SourceFacts;
use crate::util::text::{counted, escape_controls};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire facts envs/prod --state s3://acme-state/prod/network.tfstate
  driftwire facts envs/prod --output prod.facts.json
  driftwire facts    # every state and source in driftwire.toml")]
pub struct Arguments {
    /// A root module's directory [default: each state's configured source]
    dir: Option<PathBuf>,
    /// Write the facts next to this state, or each matching state in this directory or prefix
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// Write the facts to this file [default: standard output, unless --state is given]
    #[arg(long, short, value_name = "FILE", requires = "dir")]
    output: Option<PathBuf>,
    /// The configuration file [default: driftwire.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(arguments: Arguments, console: &mut Console) -> Result<()> {
    let Arguments { dir, state, output, config } = arguments;
    let config = open::settings(config.as_deref(), console)?.config;
    let Some(dir) = dir else {
        if !config.has_sources() {
            return Err(Error::new(
                "name a root module's folder, or give driftwire.toml a [[source]]",
            ));
        }
        return publish(&state, None, &config, console).await;
    };
    let facts = open::source(&dir, console)?;
    match &output {
        Some(path) => {
            std::fs::write(path, facts.to_json())
                .map_err(|cause| Error::at(path.display(), cause))?;
            let blocks = counted(facts.resources.len(), "resource block");
            console.note(format!("wrote the facts of {blocks} to {}", path.display()));
        }
        None if state.is_empty() => console.print(escape_controls(facts.to_json().trim_end())),
        None => {}
    }
    if state.is_empty() {
        return Ok(());
    }
    publish(&state, Some(facts), &config.without_sources(), console).await
}

/// Writes source facts next to each state that they match. Without `source`, each state gets the
/// facts of its configured source.
async fn publish(
    states: &[String],
    source: Option<SourceFacts>,
    config: &Config,
    console: &mut Console,
) -> Result<()> {
    let uses_configured_sources = source.is_none();
    let loaded = open::states(states, source, config, console).await?;
    for state in &loaded.parsed_states {
        let location = &state.origin().location;
        if uses_configured_sources && config.source_for(location).is_none() {
            console.warn(format!("{location}: no [[source]] matches this state"));
        }
    }
    let written = loaded.publish_facts().await?;
    written.iter().for_each(|location| console.note(format!("wrote {location}")));
    if written.is_empty() {
        Err(Error::new("the code fits none of the states, so nothing was written"))
    } else {
        Ok(())
    }
}
