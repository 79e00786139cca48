//! `driftwire coverage`: lists the API calls and the resource types that are supported.

use serde::Serialize;

use super::console::{Console, Format};
use crate::catalog::coverage;
use crate::render;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire coverage | grep aws_iam_role
  driftwire coverage --types | grep excluded
  driftwire coverage --format json | jq 'select(.depth == \"value\" and (.plan_checked | not))'")]
pub struct Arguments {
    /// List each resource type of the AWS provider instead of each call
    #[arg(long)]
    types: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(Arguments { types: lists_types, format }: Arguments, console: &mut Console) {
    let events = coverage::all();
    let types = coverage::of_types();
    let type_totals = render::coverage::type_totals(&types);
    match (format, lists_types) {
        (Format::Text, false) => {
            console.print(render::coverage::text(&events));
            console.print(format!("{type_totals} --types lists them."));
        }
        (Format::Markdown, false) => console.print(render::coverage::page(&events)),
        (Format::Json, false) => {
            print_lines(events.iter().chain(&coverage::of_provider()), console);
            console.note(render::coverage::totals(&events));
        }
        (Format::Json, true) => {
            print_lines(&types, console);
            console.note(type_totals);
        }
        (_, true) => console.print(render::coverage::type_list(&types, format == Format::Markdown)),
    }
}

fn print_lines(all: impl IntoIterator<Item = impl Serialize>, console: &mut Console) {
    all.into_iter()
        .for_each(|each| console.print(serde_json::to_string(&each).unwrap_or_default()));
}
