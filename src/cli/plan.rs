//! `driftwire plan`.

use super::console::Console;
use crate::responder::ports::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_: Arguments, _: &mut Console) -> Result<bool> {
    Err(Error::new("not written yet"))
}
