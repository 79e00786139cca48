//! `driftwire scan`: reads managed resources from AWS, and compares them with the states.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::console::{Console, progress};
use super::judging::{Flags, Judging};
use crate::aws::{Access, Aws, QueryApi};
use crate::drift::index::Index;
use crate::model::{Call, Change, Observation, Op, ResourceKey};
use crate::ports::Result;
use crate::responder::live::{can_scan, read_live};
use crate::util::text::counted;

const CONCURRENT_READS: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("explain", |arg| arg.hide(true)), after_help = "\
Examples:
  driftwire scan --state terraform.tfstate --source .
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
    let judging = Judging::open(flags, console).await?;
    let index = judging.loaded.index();
    let aws = Aws::shared().await;
    let cloud = QueryApi::new(aws, Access::Roles(role));
    let mut objects = Vec::new();
    let mut unreachable_counts = BTreeMap::<_, usize>::new();
    for (object, is_location_known) in targets(&index, aws, &cloud.caller().await?.account) {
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

/// Lists the resources that can be scanned, each with whether a state gives its account and region.
/// If none does, the caller's own account and region are assumed.
fn targets(index: &Index, aws: &Aws, own_account: &str) -> BTreeMap<ResourceKey, bool> {
    let declarations = index.states().iter().flat_map(|state| &state.declarations);
    let mut declarations: Vec<_> =
        declarations.filter(|declaration| can_scan(&declaration.name)).collect();
    // Declarations that give a location go first. One that does not, such as a route, can then
    // reuse the location from another declaration of the same resource, such as its route table.
    declarations
        .sort_by_key(|declaration| (declaration.account.is_none(), declaration.region.is_none()));
    let mut targets = BTreeMap::<ResourceKey, bool>::new();
    for declaration in declarations {
        let global_region =
            (declaration.name.service() == "iam").then(|| aws.global_region().to_owned());
        let region = global_region.or(declaration.region.clone());
        let is_location_known = declaration.account.is_some() && region.is_some();
        let is_same_resource = |target: &ResourceKey| {
            target.name == declaration.name && declaration.is_in_scope_of(target)
        };
        if is_location_known || !targets.keys().any(is_same_resource) {
            let account = declaration.account.clone().unwrap_or(own_account.into());
            let region = region.unwrap_or_else(|| aws.region());
            let name = declaration.name.clone();
            targets.insert(ResourceKey { account, region, name }, is_location_known);
        }
    }
    targets
}
