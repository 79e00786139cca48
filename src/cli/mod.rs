//! The `driftwire` command.

mod alert_test;
mod backfill;
mod completions;
mod console;
mod coverage;
mod decode;
mod demo;
mod doctor;
mod facts;
mod findings;
mod judging;
mod man;
mod open;
mod plan;
mod policy;
mod redrive;
mod replay;
mod report;
mod scan;
mod schema;
mod tally;
mod times;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::Console;
use crate::ports::Error;

/// Tells what was changed in AWS by hand, and whether `terraform plan` will ever notice.
/// The stack of each worker thread. The Rego interpreter recurses deeply.
const STACK_BYTES: usize = 64 << 20;

#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  driftwire demo
  driftwire backfill --since 7d --state s3://acme-state/
  driftwire replay --state terraform.tfstate --source . events.jsonl

Exit status: 0 nothing is open, 2 something is open, 1 error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// See it work, with no account and no files
    Demo(demo::Arguments),
    /// Judge recorded CloudTrail events against Terraform state
    Replay(replay::Arguments),
    /// Judge the last days' events, from CloudTrail's history or a trail's files
    Backfill(backfill::Arguments),
    /// Read the live cloud for drift that no event tells of
    Scan(scan::Arguments),
    /// List, show, acknowledge, undo and adopt the findings in a ledger
    Findings(findings::Arguments),
    /// Write a ledger's findings as one HTML page
    Report(report::Arguments),
    /// Review a plan: what it destroys, and what it does to the known drift
    Plan(plan::Arguments),
    /// Find trouble in states, code or a deployment before it drifts
    Doctor(doctor::Arguments),
    /// Evaluate Rego policies over states or a plan
    Policy(policy::Arguments),
    /// Write down what Terraform code says and its state cannot, for the plan verdict
    Facts(facts::Arguments),
    /// List the events whose values are compared, and the evidence for each
    Coverage(coverage::Arguments),
    /// Send a sample alert through each of a deployment's sinks
    AlertTest(alert_test::Arguments),
    /// Move a deployment's dead letters back to its event queue
    Redrive(redrive::Arguments),
    /// Print the JSON Schema of a finding or of driftwire.toml
    Schema(schema::Arguments),
    /// Print the script with which a shell completes these commands
    Completions(completions::Arguments),
    /// Print the manual page
    Man(man::Arguments),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            // Clap's own status for wrong usage is 2, which here means drift.
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let mut console = Console::default();
    let run = async {
        match command {
            Command::Demo(arguments) => demo::run(arguments, &mut console).await.map(|()| false),
            Command::Coverage(arguments) => {
                coverage::run(arguments, &mut console);
                Ok(false)
            }
            Command::Schema(arguments) => {
                schema::run(arguments, &mut console);
                Ok(false)
            }
            Command::Completions(arguments) => {
                completions::run(arguments, Cli::command(), &mut console);
                Ok(false)
            }
            Command::Man(_) => man::run(Cli::command(), &mut console).map(|()| false),
            Command::Scan(arguments) => scan::run(arguments, &mut console).await,
            Command::Findings(arguments) => findings::run(arguments, &mut console).await,
            Command::Report(arguments) => report::run(arguments, &mut console).await,
            Command::Plan(arguments) => plan::run(arguments, &mut console).await,
            Command::Doctor(arguments) => doctor::run(arguments, &mut console).await,
            Command::Policy(arguments) => policy::run(arguments, &mut console).await,
            Command::Backfill(arguments) => backfill::run(arguments, &mut console).await,
            Command::AlertTest(arguments) => {
                alert_test::run(arguments, &mut console).await.map(|()| false)
            }
            Command::Redrive(arguments) => {
                redrive::run(arguments, &mut console).await.map(|()| false)
            }
            Command::Replay(arguments) => replay::run(arguments, &mut console).await,
            Command::Facts(arguments) => facts::run(arguments, &mut console).await.map(|()| false),
        }
    };
    if let Err(cause) = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global() {
        eprintln!("error: cannot start: {cause}");
        return ExitCode::FAILURE;
    }
    // With more threads than cores, jobs finish together and the cores then wait for the next.
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_all())
        .max_blocking_threads(crate::util::threads::cores().max(2))
        .build();
    let outcome =
        runtime.map_err(|cause| Error::at("cannot start", cause)).and_then(|it| it.block_on(run));
    let something_open = outcome.unwrap_or_else(|error| {
        console.error(error);
        false
    });
    ExitCode::from(if console.failed() {
        1
    } else if something_open {
        2
    } else {
        0
    })
}
