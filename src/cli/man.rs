//! `driftwire man`: one page for all the commands, from the same definitions as `--help`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use super::console::Console;
use crate::ports::{Error, Result};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire man | man -l -
  driftwire man > ~/.local/share/man/man1/driftwire.1")]
pub struct Arguments {}

pub fn run(cli: Command, console: &mut Console) -> Result<()> {
    let page = page(cli).map_err(|cause| Error::at("the manual page", cause))?;
    console.print(String::from_utf8_lossy(&page).trim_end());
    Ok(())
}

fn page(cli: Command) -> io::Result<Vec<u8>> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let man = Man::new(cli.clone());
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(sections(&cli)?);
    subcommands(&cli, &mut page)?;
    Ok(page)
}

/// Appends a section (`.SH`) for each subcommand, with its own headings as subsections (`.SS`).
fn subcommands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        writeln!(page, ".SH \"{}\"", escape_roff(command.get_bin_name().unwrap_or_default()))?;
        let sections = sections(command)?;
        page.extend(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").bytes());
        subcommands(command, page)?;
    }
    Ok(())
}

/// Renders one command's synopsis, description, options and examples.
fn sections(command: &Command) -> io::Result<Vec<u8>> {
    let man = Man::new(command.clone());
    let mut text = Vec::new();
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    // `clap_mangen` would join the examples into one paragraph. `.nf` keeps their line breaks.
    writeln!(text, ".PP\n.nf")?;
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        writeln!(text, "\\&{}", escape_roff(line))?;
    }
    writeln!(text, ".fi")?;
    Ok(text)
}

/// Escapes the characters that roff would alter, so that an example can be pasted into a shell.
fn escape_roff(text: &str) -> String {
    let escapes = [('\\', "\\e"), ('-', "\\-"), ('\'', "\\(aq"), ('`', "\\(ga"), ('~', "\\(ti")];
    escapes.iter().fold(text.into(), |text, (character, escape)| text.replace(*character, escape))
}
