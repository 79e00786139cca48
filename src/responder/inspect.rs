//! Asks the provider about one resource: what AWS has, and what a plan would do about it.

use serde_json::Value as Json;

use crate::catalog::{ParsedState, provider_calls};
use crate::drift::reads::Target;
use crate::ledger::LedgerEntry;
use crate::model::{Lifecycle, Op, ResourceKey, unversioned};
use crate::ports::{Error, Provider, Result, Scope, WholeStates};
use crate::refresh::{Assume, Configuration, Difference, Plans, Reading, Refresh, import_blocks};

/// The provider, and the states that have the resources to give it.
#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub provider: &'a dyn Provider,
    pub states: &'a dyn WholeStates,
    /// See [`crate::drift::reads::ObjectRead::trusts_states`].
    pub trusts_states: bool,
}

impl Inspector<'_> {
    /// Reads a resource of `object`, and compares it with its state.
    pub async fn read(
        &self,
        object: &ResourceKey,
        target: &Target,
        use_catalogue: bool,
    ) -> Result<Reading> {
        let state = self.states.state(&target.owner.state).await?;
        let resource = state
            .resource(&target.owner.address)
            .filter(|resource| holds(&state, resource, target));
        let resource =
            resource.ok_or_else(|| Error::new("its state has changed since it was indexed"))?;
        if let Some(reason) = provider_calls::exclusion(&resource.kind) {
            return Err(Error::new(reason));
        }
        let schema = self.provider.schema(&resource.kind).await?;
        if schema.is_older_than(&resource) {
            return Err(Error::new("the provider is older than the state"));
        }
        let mut attributes = resource.all();
        // With this, the provider would fetch a Windows instance's password.
        if let Some(flag) = attributes.get_mut("get_password_data") {
            *flag = false.into();
        }
        let region = resource.text("region").filter(|_| crate::catalog::is_global(&object.name));
        let scope = Scope {
            account: &object.account,
            region: region.as_ref().unwrap_or(&object.region),
            kind: &resource.kind,
        };
        let stored = self.provider.upgrade(scope, resource.schema_version, &attributes).await?;
        let live = self.provider.read(scope, &stored).await?;
        let refresh = Refresh::new(&state, &resource, &schema, [stored, live], use_catalogue);
        let differences = refresh.differences();
        let plans = if differences.is_empty() {
            Plans::default()
        } else {
            self.plans(scope, &refresh, &differences).await
        };
        Ok(refresh.finish(differences, &plans))
    }

    /// Plans the resource. If it is not known what the code sets, it plans both ways.
    async fn plans(
        &self,
        scope: Scope<'_>,
        refresh: &Refresh<'_>,
        differences: &[Difference],
    ) -> Plans {
        let plan = async |configuration: &Configuration<'_>, prior: &Json| {
            let planned = self
                .provider
                .plan(scope, prior, &configuration.proposal(prior), &configuration.values)
                .await;
            planned.ok().map(|planned| refresh.plan(prior, planned))
        };
        let [set, omitted] =
            [Assume::Set, Assume::Omitted].map(|assume| refresh.configuration(differences, assume));
        let if_set = plan(&set, &refresh.live).await;
        let if_omitted = if set.values == omitted.values {
            if_set.clone()
        } else {
            plan(&omitted, &refresh.live).await
        };
        let mut plans = Plans { if_set, if_omitted, if_omitted_before: None };
        if plans.disagree_on(differences) {
            plans.if_omitted_before = plan(&omitted, &refresh.stored).await;
        }
        plans
    }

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
            &schema.shape,
            configuration.as_ref().unwrap_or(&live),
        ))
    }
}

/// Whether the resource at the target's address is still the one for its object.
fn holds(
    state: &ParsedState,
    resource: &crate::terraform::state::Resource,
    target: &Target,
) -> bool {
    let id = &target.subject.id;
    state
        .declare_resource(resource)
        .iter()
        .any(|declaration| declaration.names().any(|name| name.id == *id))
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
