//! `driftwire reader-policy`: prints the least IAM policy that the provider's reads need.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::console::Console;
use super::open::StateArgs;
use crate::catalog::provider_calls;
use crate::ports::{Error, Result};
use crate::util::text::counted;

/// The actions that allow more than a read of settings, each with what else.
const WIDE_ACTIONS: [(&str, &str); 2] =
    [("apigateway:GET", "the values of API keys"), ("cassandra:Select", "the rows of tables")];

#[derive(clap::Args)]
#[command(mut_arg("source", |arg| arg.hide(true)), after_help = "\
Example:
  driftwire reader-policy --state s3://acme-state/ > reader-policy.json")]
pub struct Arguments {
    #[command(flatten)]
    state_args: StateArgs,
}

pub async fn run(Arguments { state_args }: Arguments, console: &mut Console) -> Result<()> {
    let (_, loaded) = state_args.open(console).await?;
    let kinds: BTreeSet<_> = loaded.parsed_states.iter().flat_map(|state| state.kinds()).collect();
    let mut actions = BTreeSet::new();
    let mut excluded = BTreeMap::<_, Vec<_>>::new();
    for kind in &kinds {
        match provider_calls::exclusion(kind) {
            Some(reason) => excluded.entry(reason).or_default().push(*kind),
            None => actions.extend(
                provider_calls::find(kind).into_iter().flat_map(|kind| kind.read_actions()),
            ),
        }
    }
    for (reason, kinds) in &excluded {
        console.warn(format!("{}: left out: {reason}", kinds.join(", ")));
    }
    for (action, what) in WIDE_ACTIONS.iter().filter(|(action, _)| actions.contains(action)) {
        console.warn(format!("{action} also allows reading {what}. driftwire does not read those"));
    }
    if actions.is_empty() {
        return Err(Error::new("the states have no resource that the provider may read"));
    }
    let statement = json!({"Sid": "ReadManagedResources", "Effect": "Allow", "Action": actions, "Resource": "*"});
    console.print(format!("{:#}", json!({"Version": "2012-10-17", "Statement": [statement]})));
    let covered = kinds.len() - excluded.values().map(Vec::len).sum::<usize>();
    console.note(format!(
        "{} for {}",
        counted(actions.len(), "action"),
        counted(covered, "resource type")
    ));
    Ok(())
}
