//! The watched AWS accounts: their APIs, and CloudTrail's event history.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;

use super::Result;
use crate::catalog::live::Request;
use crate::model::ResourceKey;

/// The watched accounts themselves.
#[async_trait]
pub trait Cloud: Send + Sync {
    /// Makes a call in the account and region of `scope`. There is no answer if what it names does
    /// not exist.
    async fn call(
        &self,
        scope: &ResourceKey,
        request: &Request,
    ) -> Result<Option<serde_json::Value>>;
}

/// CloudTrail's history of writes.
#[async_trait]
pub trait History: Send + Sync {
    /// One page of the records in a span of time, newest first.
    async fn page(
        &self,
        stream: &Stream,
        span: [Timestamp; 2],
        token: Option<String>,
    ) -> Result<Page>;
}

/// The events of one account in one region.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Stream {
    pub account: String,
    pub region: String,
    /// The role to read them as, unless they are the caller's own.
    pub role: Option<String>,
}

pub struct Page {
    pub records: Vec<String>,
    pub next: Option<String>,
}
