//! `driftwire scan`: reads managed resources from AWS, and compares them with the states.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::console::{Console, progress};
use super::judging::{Flags, Judging};
use crate::aws::{Access, Aws, QueryApi};
use crate::model::{Call, Change, Declaration, Observation, Op};
use crate::ports::Result;
use crate::responder::live::{can_scan, read_live};
use crate::responder::scan::{self, Defaults};
use crate::util::text::counted;

const CONCURRENT_READS: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("explain", |arg| arg.hide(true)), after_help = "\
Examples:
  driftwire scan --state terraform.tfstate --source .
  driftwire scan --state terraform.tfstate --source . --live
  driftwire scan --state s3://acme-state/ --ledger dynamodb://driftwire --role arn:aws:iam::222222222222:role/audit")]
pub struct Arguments {
    /// Assume this role to read the resources in its account. Can be repeated
    #[arg(long, value_name = "ARN")]
    role: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

/// Returns whether any finding is open.
pub async fn run(Arguments { role, flags }: Arguments, console: &mut Console) -> Result<bool> {
    let mut judging = Judging::open(flags, &role, console).await?;
    let index = judging.loaded.index();
    let aws = Aws::shared().await;
    let cloud = QueryApi::new(aws, Access::Roles(role));
    let mut objects = Vec::new();
    let mut unreachable_counts = BTreeMap::<_, usize>::new();
    let live = judging.live.take();
    let defaults = Defaults {
        account: cloud.caller().await?.account.clone(),
        region: aws.region(),
        global_region: aws.global_region().into(),
    };
    let region_of = |Declaration { owner, .. }: &Declaration| {
        judging.loaded.at(&owner.state)?.resource(&owner.address)?.text("region")
    };
    let mut all = scan::objects(&index, &defaults, region_of);
    all.retain(|object, _| live.is_some() || can_scan(&object.name));
    for (object, is_location_known) in all {
        if cloud.has_access_to(&object.account).await? {
            objects.push((object, is_location_known));
        } else {
            *unreachable_counts.entry(object.account).or_default() += 1;
        }
    }
    for (account, count) in unreachable_counts {
        let objects = counted(count, "object");
        judging
            .console
            .error(format!("account {account}: {objects} not read; give a --role there"));
    }

    if let Some(live) = live {
        return judging.scan(&live, &index, objects).await;
    }

    let bar =
        progress(objects.len() as u64, format!("reading {}", counted(objects.len(), "object")));
    let reads = objects.iter().map(async |(object, is_location_known)| {
        let ops = read_live(&cloud, object).await;
        (object, *is_location_known, ops, Timestamp::now())
    });
    let mut reads = stream::iter(reads).buffered(CONCURRENT_READS);
    let mut live_reads = Vec::new();
    while let Some((object, is_location_known, ops, time)) = reads.next().await {
        bar.inc(1);
        match ops {
            // The account or region was a guess, so "not found" does not prove a deletion.
            Ok(ops) if ops == [Op::Delete] && !is_location_known => bar.suspend(|| {
                let warning = "it is not in your account and region, and its state names neither";
                judging.console.warn(format!("{}: {warning}", object.name.id));
            }),
            Ok(ops) => {
                let call = Arc::new(Call::live_read("driftwire scan", time));
                let observe =
                    |op| Observation { call: call.clone(), change: Change::new(&object.name, op) };
                live_reads.push((object.clone(), ops.into_iter().map(observe).collect()));
            }
            Err(error) => bar.suspend(|| judging.console.error(error)),
        }
    }
    bar.finish_and_clear();
    judging.record_live_read(&index, live_reads).await
}
