//! `driftwire redrive`: moves events from a deployment's dead-letter queue back to its event queue.

use super::console::Console;
use super::open;
use crate::aws::{Aws, DeadLetters};
use crate::ports::Result;
use crate::util::text::counted;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  driftwire redrive --ledger dynamodb://driftwire")]
pub struct Arguments {
    /// The deployment's table, as dynamodb://TABLE
    #[arg(long)]
    ledger: String,
}

pub async fn run(Arguments { ledger }: Arguments, console: &mut Console) -> Result<()> {
    let deployment = open::deployment(&ledger).await?;
    let dead_letters = DeadLetters::new(
        Aws::shared().await,
        &deployment.dead_letter_queue,
        &deployment.event_queue,
    );
    let mut moved = 0;
    let outcome = loop {
        match dead_letters.move_some().await {
            Ok(0) => break Ok(()),
            Ok(count) => moved += count,
            Err(error) => break Err(error),
        }
    };
    console.print(format!("moved {} to the event queue", counted(moved, "dead letter")));
    outcome
}
