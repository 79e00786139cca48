//! `driftwire backfill`: fetches recent events from CloudTrail, and judges each against the state
//! of its time.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use super::console::{Console, progress};
use super::judging::{Flags, Judging};
use super::times;
use crate::aws::{Aws, CloudTrail, S3Backend, trail_files};
use crate::local::clock::SystemClock;
use crate::local::events;
use crate::ports::{Error, Result, StateBackend, Stream, later};
use crate::responder::history::Pager;
use crate::util::text::counted;
use crate::util::threads::in_background;

/// How far back CloudTrail's event history goes.
const HISTORY_RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);
const CONCURRENT_READS: usize = 16;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire backfill --since 7d --state s3://acme-state/
  driftwire backfill --since 2026-12-01 --state s3://acme-state/ --trail s3://acme-trail/AWSLogs/")]
pub struct Arguments {
    /// How far back to look: 7d, 12h, a date, or a time
    #[arg(long, value_parser = times::since)]
    since: Timestamp,
    /// Read a trail's log files under this s3:// prefix instead of the event history
    #[arg(long, value_name = "PREFIX", conflicts_with = "role")]
    trail: Option<String>,
    /// A region to read. Can be repeated [default: yours and IAM's, or all with --trail]
    #[arg(long)]
    region: Vec<String>,
    /// Read this role's account instead of yours. Can be repeated
    #[arg(long, value_name = "ARN")]
    role: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

/// Returns whether any finding is open.
pub async fn run(arguments: Arguments, console: &mut Console) -> Result<bool> {
    let Arguments { since, trail, region, role, flags } = arguments;
    let mut judging = Judging::open(flags, &role, console).await?;
    judging.decoder.since = since;
    let aws = Aws::shared().await;
    let bar = progress(0, String::new());
    let read = match trail {
        Some(prefix) => read_trail(aws, &prefix, &region, &mut judging, &bar).await,
        None => {
            read_history(aws, &streams(aws, region, role), &mut judging, &bar).await;
            Ok(())
        }
    };
    bar.finish_and_clear();
    read?;
    judging.judge_in_the_past().await?;
    judging.judge_and_print().await
}

/// Lists each region of each account to read. The default regions are the current one and the one
/// that has the events of global services, such as IAM and Route 53.
fn streams(aws: &Aws, mut regions: Vec<String>, roles: Vec<String>) -> Vec<Stream> {
    if regions.is_empty() {
        regions = vec![aws.region(), aws.global_region().into()];
    }
    regions.sort();
    regions.dedup();
    let roles = if roles.is_empty() { vec![None] } else { roles.into_iter().map(Some).collect() };
    let stream = |role: &Option<String>, region: &String| Stream {
        account: role
            .as_ref()
            .and_then(|arn| arn.split(':').nth(4))
            .unwrap_or("your account")
            .into(),
        region: region.clone(),
        role: role.clone(),
    };
    roles.iter().flat_map(|role| regions.iter().map(|region| stream(role, region))).collect()
}

/// Reads the event history of each stream. If one fails, it is reported and the others continue.
async fn read_history(aws: &Aws, streams: &[Stream], judging: &mut Judging<'_>, bar: &ProgressBar) {
    let history = CloudTrail::new(aws);
    let now = Timestamp::now();
    let since = judging.decoder.since.max(later(now, -HISTORY_RETENTION));
    if since > judging.decoder.since {
        judging.console.warn("the event history goes back 90 days; for more, use --trail");
    }
    let seconds = |from: Timestamp, to: Timestamp| to.duration_since(from).as_secs().unsigned_abs();
    bar.set_length(seconds(since, now) * streams.len() as u64);
    bar.set_message(format!("reading {}", counted(streams.len(), "region")));

    let judging = RefCell::new(judging);
    let reads = streams.iter().map(async |stream| {
        let name = format!("{} in {}", stream.account, stream.region);
        let mut pager = Pager::new(&history, &SystemClock, stream, [since, now]);
        // Pages come newest first, so progress is how far back in time they have reached.
        let mut reached = now;
        while !pager.is_done() {
            let records = match pager.next().await {
                Ok(records) => records,
                Err(error) => {
                    return bar
                        .suspend(|| judging.borrow_mut().console.error(Error::at(&name, error)));
                }
            };
            let decoded = judging.borrow().decoder.decode([Ok(records.join("\n").into())]);
            let oldest = decoded.oldest;
            bar.suspend(|| judging.borrow_mut().add(&name, 0, decoded));
            let oldest =
                if pager.is_done() { since } else { oldest.unwrap_or(reached).min(reached) };
            bar.inc(seconds(oldest, reached));
            reached = oldest;
        }
    });
    stream::iter(reads).buffer_unordered(CONCURRENT_READS).count().await;
}

/// Reads a trail's log files from S3. If one fails, it is reported and the others are still read.
async fn read_trail(
    aws: &Aws,
    prefix: &str,
    regions: &[String],
    judging: &mut Judging<'_>,
    bar: &ProgressBar,
) -> Result<()> {
    let backend = S3Backend::open(aws, prefix, &[]).await?;
    let locations =
        trail_files(&backend, TimeZone::UTC.to_datetime(judging.decoder.since).date(), regions)
            .await?;
    if locations.is_empty() {
        return Err(Error::at(
            prefix,
            "no trail files since then; give the folder that AWSLogs is in, or one below it",
        ));
    }
    bar.set_length(locations.len() as u64);
    bar.set_message(format!("reading {}", counted(locations.len(), "file")));
    let decoder = judging.decoder.clone();
    let reads = locations.iter().map(async |location| {
        let bytes = backend.read(location, None).await?;
        let decoder = decoder.clone();
        let decoded = in_background(move || decoder.decode(events::chunks(&bytes[..]))).await;
        Ok::<_, Error>((location, decoded))
    });
    let mut reads = stream::iter(reads).buffered(CONCURRENT_READS);
    while let Some(read) = reads.next().await {
        bar.suspend(|| match read {
            Ok((location, decoded)) => judging.add(location, 0, decoded),
            Err(error) => judging.console.error(error),
        });
        bar.inc(1);
    }
    Ok(())
}
