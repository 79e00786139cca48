//! `driftwire doctor`.

use jiff::Timestamp;

use super::console::{Console, Format};
use super::open;
use super::open::LedgerLocation;
use crate::aws::{Aws, Table, inspect};
use crate::doctor::{self, Problem, deployment};
use crate::ports::Result;
use crate::render;
use crate::responder::service::health;
use crate::util::text::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire doctor --state terraform.tfstate --source .
  driftwire doctor --state s3://acme-state/prod/ --skip blind-set
  driftwire doctor --deployment dynamodb://driftwire")]
pub struct Arguments {
    #[command(flatten)]
    state_args: open::StateArgs,
    /// Check a live install, given its table as dynamodb://TABLE
    #[arg(long, value_name = "TABLE")]
    deployment: Option<String>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = doctor::CHECKS)]
    skip: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Returns whether there is any problem.
pub async fn run(arguments: Arguments, console: &mut Console) -> Result<bool> {
    let Arguments { state_args, deployment, skip, format } = arguments;
    let (mut problems, mut examined) = (Vec::new(), Vec::new());
    if deployment.is_none() || state_args.is_named() {
        let (_, loaded) = state_args.open(console).await?;
        let index = loaded.index();
        problems.extend(doctor::examine(&index, &loaded.outdated_facts().await));
        examined.push(counted(index.states().len(), "state"));
    }
    if let Some(table) = deployment {
        problems.extend(live(&table, console).await?);
        examined.push(table);
    }
    problems.retain(|problem| !skip.iter().any(|check| check == problem.check));
    doctor::sort(&mut problems);
    for problem in &problems {
        console.print(match format {
            Format::Text => render::doctor::terminal(problem),
            Format::Json => render::doctor::json(problem),
            Format::Markdown => render::doctor::markdown(problem),
        });
    }
    let doubt = if console.failed() { ", but not everything could be checked" } else { "" };
    let summary =
        format!("{} in {}{doubt}", counted(problems.len(), "problem"), examined.join(" and "));
    console.summary(&summary, format);
    Ok(!problems.is_empty())
}

/// What cannot be looked at is reported, and the rest is still checked.
async fn live(url: &str, console: &mut Console) -> Result<Vec<Problem>> {
    let installed = open::deployment(url).await?;
    let (aws, now, streams) = (Aws::shared().await, Timestamp::now(), installed.streams());
    // The module names its table, its bus and its rules alike.
    let name = LedgerLocation::table(url)?;
    let table = Table::new(aws, name);
    let mut problems = Vec::new();

    // Another account's trail shows in whether its events arrive.
    for region in streams.iter().filter(|it| it.role.is_none()).map(|it| &it.region) {
        let trails = reported(inspect::trails(aws, region).await, console);
        problems.extend(trails.and_then(|trails| deployment::trails(region, &trails)));
    }
    let events = reported(inspect::queue(aws, &installed.event_queue).await, console);
    let dead = reported(inspect::queue(aws, &installed.dead_letter_queue).await, console);
    problems.extend(dead.as_ref().and_then(|queue| deployment::dead_letters(queue, url)));

    let feeds = [("default", "writes", true), (name, "forwarded", streams.len() > 1)];
    for (bus, ending, is_needed) in feeds {
        let name = format!("{name}-{ending}");
        let (Some(rule), Some(events)) =
            (reported(inspect::rule(aws, bus, &name).await, console), &events)
        else {
            continue;
        };
        if is_needed || rule.is_some() {
            problems.extend(deployment::rule(&name, rule.as_ref(), Some(events)));
        }
        let queues = [events].into_iter().chain(&dead);
        problems.extend(queues.filter_map(|queue| deployment::admission(queue, rule.as_ref()?)));
    }
    let tick = format!("{name}-tick");
    let rule = reported(inspect::rule(aws, "default", &tick).await, console);
    problems.extend(rule.and_then(|rule| deployment::rule(&tick, rule.as_ref(), None)));

    let health = reported(health::read(&table, &table, &streams, now).await, console);
    problems.extend(health.iter().flat_map(|health| deployment::health(health, url, now)));
    Ok(problems)
}

fn reported<T>(result: Result<T>, console: &mut Console) -> Option<T> {
    result.map_err(|error| console.error(error)).ok()
}
