//! Asks the provider about one resource: what AWS has, and what a plan would do about it.

use serde_json::Value as Json;

use crate::catalog::{ParsedState, provider_calls};
use crate::drift::reads::Target;
use crate::model::ResourceKey;
use crate::ports::{Error, Provider, Result, Scope, WholeStates};
use crate::refresh::{Assume, Configuration, Difference, Plans, Reading, Refresh};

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
    pub async fn read(&self, object: &ResourceKey, target: &Target) -> Result<Reading> {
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
        let refresh = Refresh::new(&state, &resource, &schema, [stored, live]);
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
