//! `driftwire completions`: prints a shell's completion script.

use clap_complete::{Shell, generate};

use super::console::Console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(driftwire completions bash)
  driftwire completions zsh > ~/.zfunc/_driftwire
  driftwire completions fish > ~/.config/fish/completions/driftwire.fish")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, mut cli: clap::Command, console: &mut Console) {
    // Write to a buffer, because the generator panics if a write fails, as on a closed pipe.
    let mut script = Vec::new();
    generate(shell, &mut cli, "driftwire", &mut script);
    console.print(String::from_utf8_lossy(&script).trim_end());
}
