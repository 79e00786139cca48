//! `driftwire scan`.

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
#[command(mut_arg("explain", |it| it.hide(true)), after_help = "\
Examples:
  driftwire scan --state terraform.tfstate --source .
  driftwire scan --state s3://acme-state/ --ledger dynamodb://driftwire --role arn:aws:iam::222222222222:role/audit")]
pub struct Arguments {
    /// Read this role's account as the role. Can be repeated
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
    let (mut objects, mut passed_over) = (Vec::new(), BTreeMap::<_, usize>::new());
    for (object, is_placed) in targets(&index, aws, &cloud.caller().await?.account) {
        match cloud.reaches(&object.account).await? {
            true => objects.push((object, is_placed)),
            false => *passed_over.entry(object.account).or_default() += 1,
        }
    }
    for (account, count) in passed_over {
        let objects = counted(count, "object");
        judging
            .console
            .error(format!("account {account}: {objects} not read; give a --role there"));
    }

    let bar =
        progress(objects.len() as u64, format!("reading {}", counted(objects.len(), "object")));
    let reads =
        objects.iter().map(async |it| (it, read_live(&cloud, &it.0).await, Timestamp::now()));
    let (mut reads, mut read) = (stream::iter(reads).buffered(CONCURRENT_READS), Vec::new());
    while let Some(((object, is_placed), ops, time)) = reads.next().await {
        bar.inc(1);
        match ops {
            Ok(ops) if ops == [Op::Delete] && !is_placed => bar.suspend(|| {
                let doubt = "it is not in your account and region, and its state names neither";
                judging.console.warn(format!("{}: {doubt}", object.name.id));
            }),
            Ok(ops) => {
                let call = Arc::new(Call::live_read("driftwire scan", time));
                let sight =
                    |op| Observation { call: call.clone(), change: Change::new(&object.name, op) };
                read.push((object.clone(), ops.into_iter().map(sight).collect()));
            }
            Err(error) => bar.suspend(|| judging.console.error(error)),
        }
    }
    bar.finish_and_clear();
    judging.record_live_read(&index, read).await
}

/// Each object that can be read, and whether its state says where it is.
fn targets(index: &Index, aws: &Aws, own_account: &str) -> BTreeMap<ResourceKey, bool> {
    let declarations = index.states().iter().flat_map(|state| &state.declarations);
    let mut declarations: Vec<_> =
        declarations.filter(|declaration| can_scan(&declaration.name)).collect();
    declarations.sort_by_key(|it| (it.account.is_none(), it.region.is_none()));
    let mut targets = BTreeMap::<ResourceKey, bool>::new();
    for declaration in declarations {
        let global = (declaration.name.service() == "iam").then(|| aws.global_region().to_owned());
        let region = global.or(declaration.region.clone());
        let is_placed = declaration.account.is_some() && region.is_some();
        if is_placed
            || !targets
                .keys()
                .any(|it| it.name == declaration.name && declaration.is_in_scope_of(it))
        {
            let account = declaration.account.clone().unwrap_or(own_account.into());
            let (region, name) = (region.unwrap_or_else(|| aws.region()), declaration.name.clone());
            targets.insert(ResourceKey { account, region, name }, is_placed);
        }
    }
    targets
}
