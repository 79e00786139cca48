//! Loads the finding policies, which the Terraform module stores in the DynamoDB table.

use super::settings::setting;
use crate::policy::{Files, FindingPolicies};
use crate::ports::{Result, stored};
use crate::responder::service::Service;

/// Loads the policies if they are configured and not loaded yet. This runs during an invocation, so
/// that starting the function makes no network call.
pub async fn load(service: &mut Service) -> Result<()> {
    if service.policies.is_some() || setting("DRIFTWIRE_POLICIES").is_none() {
        return Ok(());
    }
    // If the policies are missing, carry on without them so that findings are not delayed.
    let Some(row) = service.row_store.get("service", "policies").await? else {
        tracing::error!("the table has no finding policies; apply the module");
        return Ok(());
    };
    let files: Files = stored::decode("service", &row.body)?;
    let sink_names = service.sinks.iter().map(|sink| sink.name.clone()).collect();
    let policies = FindingPolicies::new(&files, Some(sink_names));
    if let Some(fault) = policies.fault() {
        tracing::error!(%fault, "the finding policies cannot be run");
    }
    service.policies = Some(policies);
    Ok(())
}
