//! `driftwire replay`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{IsTerminal, Read, stdin};
use std::path::{Path, PathBuf};

use super::console::{Console, Format};
use super::open;
use super::tally::Tally;
use crate::config::Config;
use crate::drift::finding::{Finding, Status};
use crate::drift::index::Index;
use crate::drift::judge::Context;
use crate::event::{self, Entry};
use crate::local::files;
use crate::responder::Responder;
use crate::responder::intake::{Batch, Outcome, Write};
use crate::responder::ports::{Error, Ledger, Result};
use crate::text::counted;

const STDIN: &str = "standard input";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire replay --state terraform.tfstate --source . events.jsonl
  aws cloudtrail lookup-events | driftwire replay --state s3://acme-state/prod/")]
pub struct Arguments {
    /// Files or folders of CloudTrail events, plain or gzipped; `-` or none for standard input
    events: Vec<PathBuf>,
    /// A state file, a folder of them, or an s3:// prefix. Can be repeated
    #[arg(long, value_name = "PATH")]
    state: Vec<String>,
    /// The root module's folder, or a file from `driftwire facts`, for a sure plan verdict
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The configuration [default: driftwire.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep findings from run to run, in a SQLite file or dynamodb://TABLE
    #[arg(long)]
    ledger: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Tell on standard error what became of each record, and why
    #[arg(long)]
    explain: bool,
}

/// Returns whether any finding is open.
pub async fn run(arguments: Arguments, console: &mut Console) -> Result<bool> {
    let Arguments { mut events, state, source, config, ledger, format, explain } = arguments;
    if events.is_empty() && !stdin().is_terminal() {
        events.push("-".into());
    } else if events.is_empty() && ledger.is_none() {
        return Err(Error::new("no events: name a file or folder, or pipe them in"));
    }
    let config = open::config(config.as_deref(), console)?;
    // Without the code the same drift is found, so broken code does not stop the run.
    let source =
        source.and_then(|path| open::source(&path, console).map_err(|it| console.error(it)).ok());
    let watcher = open::states(&state, source, &config, console).await?;
    let (index, ledger) = (watcher.index(), open::ledger(ledger.as_deref()).await?);

    let mut reader = Reader {
        config: &config,
        index,
        console,
        batch: Batch::default(),
        tally: Tally::new(explain),
    };
    events.iter().for_each(|path| reader.path(path));
    let Reader { batch, mut tally, .. } = reader;

    let responder =
        Responder::new(Context { index, config: &config, now: None }, ledger.as_ref(), &[]);
    let mut earlier: BTreeSet<_> = ledger.keys(None).await?.into_iter().collect();
    for (object, observations) in batch.0 {
        earlier.remove(&object.to_string());
        tally.judged(responder.observe(&object, observations).await?);
    }
    for key in earlier {
        responder.review(&key).await?;
    }

    let findings = findings(ledger.as_ref()).await?;
    tally.explain(console);
    findings.iter().for_each(|finding| console.finding(finding, format));
    console.summary(&tally.summary(index.states().len(), &findings), format);
    Ok(findings.iter().any(|finding| finding.status == Status::Open))
}

async fn findings(ledger: &dyn Ledger) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for key in ledger.keys(None).await? {
        findings.extend(
            ledger.load(&key).await?.iter().flat_map(|(dossier, _)| dossier.findings()).cloned(),
        );
    }
    findings.sort_by(|a, b| a.urgency().cmp(&b.urgency()));
    // A fact that moved to another object's dossier has left a resolved copy behind.
    let mut ids = BTreeSet::new();
    findings.retain(|finding| ids.insert(finding.id.clone()));
    Ok(findings)
}

/// Reads events into a batch. What cannot be read is reported, and the rest goes on.
struct Reader<'a> {
    config: &'a Config,
    index: &'a Index,
    console: &'a mut Console,
    batch: Batch,
    tally: Tally,
}

impl Reader<'_> {
    fn path(&mut self, path: &Path) {
        if path == Path::new("-") {
            return self.input(STDIN, stdin());
        } else if !path.is_dir() {
            return self.file(path);
        }
        match files::event_files(path) {
            Ok((files, others)) => {
                if others > 0 {
                    let others = counted(others, "file");
                    self.console.warn(format!(
                        "{}: passed over {others} not named .json, .jsonl or .gz",
                        path.display()
                    ));
                }
                files.iter().for_each(|file| self.file(file));
            }
            Err(error) => self.console.error(error),
        }
    }

    fn file(&mut self, path: &Path) {
        match File::open(path) {
            Ok(file) => self.input(&path.display().to_string(), file),
            Err(cause) => self.console.error(Error::at(path.display(), cause)),
        }
    }

    fn input(&mut self, name: &str, input: impl Read) {
        let (bytes, failure) = files::read_events(input);
        if let Some(cause) = failure {
            self.console.error(Error::at(name, cause));
        } else if bytes.trim_ascii().is_empty() && name != STDIN {
            self.console.warn(format!("{name}: the file is empty"));
        }
        event::read(&bytes, &mut |line, entry| {
            let place = || format!("{name}:{line}");
            match entry {
                Entry::Foreign => self.tally.record(place, Err(Outcome::Foreign)),
                Entry::Broken(cause) => {
                    self.console.error(Error::at(place(), cause));
                    self.tally.record(place, Err(Outcome::Broken));
                }
                Entry::Record(record) => {
                    let label = || format!("{}: {}", place(), record.name);
                    let fate = Write::of(&record, self.config)
                        .map(|write| self.batch.add(write, self.index));
                    if fate == Err(Outcome::Nameless) {
                        self.console.warn(format!("{}: {}", label(), Outcome::Nameless.words().1));
                    }
                    self.tally.record(label, fate.map(|_| record.id.as_ref()));
                }
            }
        });
    }
}
