//! Reads the DynamoDB table in which Terraform's S3 backend can keep its state locks.

use aws_sdk_dynamodb::types::AttributeValue::S;

use super::{Table, text};
use crate::aws::{Aws, failure};
use crate::model::StateLocation;
use crate::ports::Result;

pub struct LockTable(Table);

impl LockTable {
    /// `table` is a name, or the ARN of a table in another region or account.
    pub fn new(aws: &Aws, table: &str) -> Self {
        Self(Table::new(&aws.in_region_of(table), table))
    }

    /// Returns the state's location and the lock's JSON for each lock whose id, `BUCKET/KEY`,
    /// starts with `prefix`.
    pub async fn locks(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let Table { client, name, url } = &self.0;
        // An item without `Info` is a state's checksum, not a lock.
        let request = (client.scan().table_name(name))
            .filter_expression("begins_with(LockID, :prefix) AND attribute_exists(Info)")
            .expression_attribute_values(":prefix", S(prefix.into()));
        let items = request.into_paginator().items().send().try_collect().await;
        let items = items.map_err(|error| failure(url, "scanning for locks", &error))?;
        let lock = |item| {
            let id = text(item, "LockID")?;
            let (bucket, key) = id.split_once('/')?;
            Some((StateLocation::S3 { bucket, key }.to_string(), text(item, "Info")?.into()))
        };
        Ok(items.iter().filter_map(lock).collect())
    }
}
