//! The policies over findings, which the module puts in the table.

use super::settings::setting;
use crate::policy::{Files, FindingPolicies};
use crate::ports::{Result, stored};
use crate::responder::service::Service;

/// Reads them at the first invocation, so that starting makes no network call.
pub async fn load(service: &mut Service) -> Result<()> {
    if service.policies.is_some() || setting("DRIFTWIRE_POLICIES").is_none() {
        return Ok(());
    }
    // Findings do not wait for policies that are not there.
    let Some(row) = service.row_store.get("service", "policies").await? else {
        tracing::error!("the table has no finding policies; apply the module");
        return Ok(());
    };
    let files: Files = stored::decode("service", &row.body)?;
    let policies = FindingPolicies::new(
        &files,
        Some(service.sinks.iter().map(|it| it.name.clone()).collect()),
    );
    if let Some(fault) = policies.fault() {
        tracing::error!(%fault, "the finding policies cannot be run");
    }
    service.policies = Some(policies);
    Ok(())
}
