//! The row in which the Terraform module describes a deployment.

use serde::Deserialize;

use super::{Result, RowStore, Stream, stored};
use crate::config::sinks::Destination;

/// Settings that the Terraform module writes to the row store, because they may not fit in the
/// function's environment variables.
#[derive(Default, Deserialize)]
pub struct Deployment {
    accounts: Vec<Account>,
    /// Only the CLI reads this field and the two queues.
    pub sinks: Vec<Destination>,
    pub event_queue: String,
    pub dead_letter_queue: String,
}

/// A watched AWS account.
#[derive(Deserialize)]
struct Account {
    id: String,
    regions: Vec<String>,
    role: Option<String>,
}

impl Deployment {
    /// Returns `None` if the module has not written the row.
    pub async fn load(row_store: &dyn RowStore) -> Result<Option<Self>> {
        let row = row_store.get("service", "deployment").await?;
        row.map(|row| stored::decode("service", &row.body)).transpose()
    }

    /// The role to assume in an account. Returns `Some(None)` for the deployment's own account,
    /// which needs no role, and `None` for an account that is not watched.
    pub fn role_in(&self, account: &str) -> Option<Option<&str>> {
        let watched = self.accounts.iter().find(|watched| watched.id == account)?;
        Some(watched.role.as_deref())
    }

    /// One stream for each watched region of each watched account.
    pub fn streams(&self) -> Vec<Stream> {
        let mut streams = Vec::new();
        for account in &self.accounts {
            streams.extend(account.regions.iter().map(|region| Stream {
                account: account.id.clone(),
                region: region.clone(),
                role: account.role.clone(),
            }));
        }
        streams
    }
}
