//! `driftwire replay`.

use std::fs::File;
use std::io::{IsTerminal, stdin};
use std::iter::once;
use std::path::{Path, PathBuf};

use futures_util::{FutureExt, StreamExt, stream};

use super::console::{Console, progress};
use super::decode::{Decoded, Decoder};
use super::judging::{Flags, Judging};
use crate::local::events;
use crate::ports::{Error, Result};
use crate::util::text::counted;
use crate::util::threads::{cores, in_background};

const STDIN: &str = "standard input";
const SMALL: u64 = 4 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire replay --state terraform.tfstate --source . events.jsonl
  aws cloudtrail lookup-events | driftwire replay --state s3://acme-state/prod/")]
pub struct Arguments {
    /// Files or folders of CloudTrail events, plain or gzipped; `-` or none for standard input
    events: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// Returns whether any finding is open.
pub async fn run(
    Arguments { mut events, flags }: Arguments,
    console: &mut Console,
) -> Result<bool> {
    if events.is_empty() && !stdin().is_terminal() {
        events.push("-".into());
    } else if events.is_empty() && flags.ledger.is_none() {
        return Err(Error::new("no events: name a file or folder, or pipe them in"));
    }
    let mut judging = Judging::open(flags, console).await?;
    let files: Vec<_> = events.into_iter().flat_map(|it| files(it, judging.console)).collect();
    read(&files, &mut judging).await;
    judging.conclude().await
}

/// What cannot be read is reported, and the rest goes on.
fn files(path: PathBuf, console: &mut Console) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path];
    }
    let (files, others) =
        events::files_in(&path).map_err(|it| console.error(it)).unwrap_or_default();
    if others > 0 {
        let others = counted(others, "file");
        console.warn(format!(
            "{}: passed over {others} not named .json, .jsonl or .gz",
            path.display()
        ));
    }
    files
}

/// The files are sifted side by side, and taken in order.
async fn read(files: &[PathBuf], judging: &mut Judging<'_>) {
    let bar = progress(files.len() as u64, format!("reading {}", counted(files.len(), "file")));
    let decoder = judging.decoder.clone();
    let jobs =
        files.iter().flat_map(|path| jobs(path, &decoder).enumerate().map(move |it| (path, it)));
    let decodes = jobs
        .map(|(path, (part, job))| in_background(job).map(move |decoded| (path, part, decoded)));
    let (mut decodes, mut lines) = (stream::iter(decodes).buffered(2 * cores()), 0);
    while let Some((path, part, decoded)) = decodes.next().await {
        let name = if path == "-" { STDIN.into() } else { path.display().to_string() };
        let before = if part == 0 { 0 } else { lines };
        lines = before + decoded.lines;
        bar.inc(u64::from(part == 0));
        bar.suspend(|| {
            if part == 0 && decoded.is_blank && decoded.failure.is_none() && path != "-" {
                judging.console.warn(format!("{name}: the file is empty"));
            }
            judging.take(&name, before, decoded);
        });
    }
    bar.finish_and_clear();
}

type Job = Box<dyn FnOnce() -> Decoded + Send>;

/// One job for a small file, which also reads it, and one for each piece of anything else.
fn jobs<'a>(path: &Path, decoder: &'a Decoder) -> Box<dyn Iterator<Item = Job> + 'a> {
    let job = move |piece| -> Job {
        let decoder = decoder.clone();
        Box::new(move || decoder.decode([piece]))
    };
    let is_small = |file: &File| file.metadata().is_ok_and(|it| it.is_file() && it.len() < SMALL);
    match (path != "-").then(|| File::open(path)) {
        None => Box::new(events::pieces(stdin()).map(job)),
        Some(Err(cause)) => Box::new(once(job(Err(cause)))),
        Some(Ok(file)) if is_small(&file) => {
            let decoder = decoder.clone();
            Box::new(once::<Job>(Box::new(move || decoder.decode(events::pieces(file)))))
        }
        Some(Ok(file)) => Box::new(events::pieces(file).map(job)),
    }
}
