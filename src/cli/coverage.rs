//! `driftwire coverage`: lists the API calls that the catalogue supports.

use super::console::{Console, Format};
use crate::catalog::coverage;
use crate::render;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire coverage | grep aws_iam_role
  driftwire coverage --format json | jq 'select(.plan_checked | not)'")]
pub struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(Arguments { format }: Arguments, console: &mut Console) {
    let events = coverage::all();
    match format {
        Format::Text => console.print(render::coverage::text(&events)),
        Format::Markdown => console.print(render::coverage::page(&events)),
        Format::Json => {
            for event in &events {
                console.print(serde_json::to_string(event).unwrap_or_default());
            }
            console.note(render::coverage::totals(&events));
        }
    }
}
