//! Asks the provider for the blocks that import an unmanaged object.

use super::inspect::Inspector;
use crate::catalog::provider_calls;
use crate::ledger::LedgerEntry;
use crate::model::{Lifecycle, Op, ResourceKey, unversioned};
use crate::ports::{Error, Result, Scope};
use crate::refresh::import_blocks;

impl Inspector<'_> {
    /// The blocks that import an unmanaged object, if the provider can import it by an id in the
    /// call that created it.
    pub async fn import(&self, entry: &LedgerEntry) -> Result<String> {
        let object = &entry.object;
        let mut failure = Error::new("no resource type is known for the call that created it");
        for (kind, ids) in import_candidates(entry) {
            let scope = Scope { account: &object.account, region: &object.region, kind };
            for id in ids {
                match self.import_as(scope, &id, &object.name.id).await {
                    Ok(blocks) => return Ok(blocks),
                    Err(error) => failure = error,
                }
            }
        }
        Err(failure)
    }

    async fn import_as(&self, scope: Scope<'_>, id: &str, fallback_name: &str) -> Result<String> {
        let schema = self.provider.schema(scope.kind).await?;
        let live = self.provider.read(scope, &self.provider.import(scope, id).await?).await?;
        if live.is_null() {
            return Err(Error::new("the provider does not find it in AWS"));
        }
        // An older provider cannot choose the arguments, so then they are all written.
        let configuration = self.provider.generate_configuration(scope, &live).await;
        let name = live["name"].as_str().or(live["tags"]["Name"].as_str()).unwrap_or(fallback_name);
        Ok(import_blocks(
            scope.kind,
            id,
            name,
            live["region"].as_str().filter(|_| schema.has_region_argument()),
            &schema.shape,
            configuration.as_ref().unwrap_or(&live),
        ))
    }
}

/// The types that the call which created the object may have made, each with the import ids to try.
/// The provider does not say what form an import id has.
fn import_candidates(entry: &LedgerEntry) -> Vec<(&'static str, Vec<String>)> {
    let ResourceKey { account, region, name } = &entry.object;
    let creation =
        entry.log.in_order().into_iter().rfind(|observation| match &observation.change.op {
            Op::Unmatched(call) => call.lifecycle == Some(Lifecycle::Creates),
            op => matches!(op, Op::Create | Op::Ensure),
        });
    let Some(creation) = creation else { return Vec::new() };
    let identifiers =
        if let Op::Unmatched(call) = &creation.change.op { &call.identifiers[..] } else { &[] };
    let mut kinds = provider_calls::written_by(name.service(), unversioned(&creation.call.event));
    kinds.retain(|(kind, purpose)| {
        *purpose == provider_calls::Purpose::Create && !kind.name.starts_with("aws_default_")
    });
    kinds.sort_by_key(|(kind, _)| {
        (crate::catalog::services::types(kind.name).is_empty(), kind.name.len())
    });

    let ids = |kind: &provider_calls::ProviderType| {
        let value = |parameter: provider_calls::Parameter| {
            identifiers.iter().find(|found| found.noun == parameter.noun())
        };
        let parents: Vec<_> = kind
            .parameters()
            .filter_map(value)
            .map(|found| found.value.as_str())
            .filter(|value| *value != name.id && value != account)
            .collect();
        let mut ids = vec![name.id.clone()];
        ids.extend(
            identifiers
                .iter()
                .filter(|found| found.kind.is_some() && kind.is_named_after(&found.noun))
                .map(|found| found.value.clone()),
        );
        for separator in ["/", ":", ","].into_iter().filter(|_| !parents.is_empty()) {
            ids.push([&parents[..], &[&name.id]].concat().join(separator));
        }
        ids.push([&[account.as_str()], &parents[..], &[&name.id]].concat().join(":"));
        ids.extend(crate::catalog::possible_arns(account, region, name, kind.name));
        ids
    };
    kinds.into_iter().map(|(kind, _)| (kind.name, ids(kind))).collect()
}
