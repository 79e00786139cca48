//! The Terraform AWS provider, and what it takes to ask it about a resource.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use super::Result;
use crate::catalog::ParsedState;
use crate::refresh::{Planned, Schema};

/// A resource type in one account and region.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub account: &'a str,
    pub region: &'a str,
    pub kind: &'a str,
}

/// The provider's calls that only read. There is none that applies a change.
///
/// An error's message is stored and sent to chat. It never has the provider's own words, which may
/// quote a secret.
#[async_trait]
pub trait Provider: Send + Sync {
    async fn schema(&self, kind: &str) -> Result<Arc<Schema>>;

    /// Converts the attributes in a state, which have this schema version, to the provider's own.
    async fn upgrade(&self, scope: Scope<'_>, version: u64, attributes: &Json) -> Result<Json>;

    /// Reads a resource from AWS. It is null if it does not exist.
    async fn read(&self, scope: Scope<'_>, stored: &Json) -> Result<Json>;

    async fn plan(
        &self,
        scope: Scope<'_>,
        prior: &Json,
        proposal: &Json,
        configuration: &Json,
    ) -> Result<Planned>;

    /// What is known of the resource with this import id before it is read.
    async fn import(&self, scope: Scope<'_>, id: &str) -> Result<Json>;

    /// The arguments that would declare a resource as it has been read.
    async fn generate_configuration(&self, scope: Scope<'_>, live: &Json) -> Result<Json>;
}

/// The keys with which the provider reads one account. They are not `Debug`, so they are not logged.
pub struct AccessKeys {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    pub expires: Option<Timestamp>,
    /// Set if AWS is reached at another address than its own, as an emulator is.
    pub endpoint: Option<String>,
}

#[async_trait]
pub trait Accounts: Send + Sync {
    async fn keys(&self, account: &str) -> Result<AccessKeys>;
}

/// Gives the resources of a state with all their attributes, which the index does not have.
#[async_trait(?Send)]
pub trait WholeStates {
    async fn state(&self, location: &str) -> Result<Arc<ParsedState>>;
}

/// A queue of work for one of the deployment's functions.
#[async_trait]
pub trait WorkQueue: Send + Sync {
    async fn send(&self, body: String, delay: SignedDuration) -> Result<()>;
}
