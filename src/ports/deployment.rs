//! The row in which the Terraform module describes a deployment.

use serde::Deserialize;

use super::{Result, RowStore, Stream, stored};
use crate::config::sinks::Destination;

/// What the module writes on the shelf, since the function's environment has no room for it.
#[derive(Default, Deserialize)]
pub struct Deployment {
    accounts: Vec<Account>,
    /// The rest is for the CLI.
    pub sinks: Vec<Destination>,
    pub event_queue: String,
    pub dead_letter_queue: String,
}

#[derive(Deserialize)]
struct Account {
    id: String,
    regions: Vec<String>,
    role: Option<String>,
}

impl Deployment {
    pub async fn load(row_store: &dyn RowStore) -> Result<Option<Self>> {
        let row = row_store.get("service", "deployment").await?;
        row.map(|row| stored::decode("service", &row.body)).transpose()
    }

    /// The role to read an account as. The deployment's own has none, and others are not watched.
    pub fn role_in(&self, account: &str) -> Option<Option<&str>> {
        self.accounts.iter().find(|it| it.id == account).map(|it| it.role.as_deref())
    }

    pub fn streams(&self) -> Vec<Stream> {
        let each = |it: &Account| {
            let stream = |region: &String| Stream {
                account: it.id.clone(),
                region: region.clone(),
                role: it.role.clone(),
            };
            it.regions.iter().map(stream).collect::<Vec<_>>()
        };
        self.accounts.iter().flat_map(each).collect()
    }
}
