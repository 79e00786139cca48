//! The shelf: a group is a partition, and a row an item.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue::S;
use aws_sdk_dynamodb::types::{DeleteRequest, PutRequest, WriteRequest};
use futures_util::future::try_join_all;

use super::{Item, Table, key, pack, revision, text, unpack};
use crate::aws::failure;
use crate::ports::{Error, Put, Result, Row, RowStore};

const BATCH: usize = 25;
/// The waits before each try at the items that a throttled batch left over.
const BACKOFF_MS: [u64; 7] = [0, 50, 100, 200, 400, 800, 1600];

#[async_trait]
impl RowStore for Table {
    async fn get(&self, group: &str, name: &str) -> Result<Option<Row>> {
        self.item(group, name).await?.map(|item| self.row(group, &item)).transpose()
    }

    async fn group(&self, group: &str) -> Result<Vec<Row>> {
        let request = (self.client.query().table_name(&self.name).consistent_read(true))
            .key_condition_expression("pk = :group")
            .expression_attribute_values(":group", S(group.into()));
        let items = request.into_paginator().items().send().try_collect().await;
        let items = items.map_err(|error| failure(&self.url, "querying", &error))?;
        items.iter().map(|item| self.row(group, item)).collect()
    }

    async fn swap(&self, group: &str, name: &str, body: String, read: u64) -> Result<bool> {
        Ok(self.put_after(item(group, name, body), read).await?.is_some())
    }

    async fn write(&self, rows: Vec<Put>) -> Result<()> {
        let request = |Put { group, name, body }| {
            let request = WriteRequest::builder();
            Ok(match body {
                Some(body) => request.put_request(
                    PutRequest::builder().set_item(Some(item(&group, &name, body))).build()?,
                ),
                None => request.delete_request(
                    DeleteRequest::builder().set_key(Some(key(&group, &name))).build()?,
                ),
            }
            .build())
        };
        let requests = rows
            .into_iter()
            .map(request)
            .collect::<Result<Vec<_>, aws_sdk_dynamodb::error::BuildError>>();
        let requests = requests.map_err(|cause| Error::at(&self.url, cause))?;
        try_join_all(requests.chunks(BATCH).map(|batch| self.write_batch(batch.to_vec())))
            .await
            .map(drop)
    }
}

impl Table {
    async fn write_batch(&self, mut requests: Vec<WriteRequest>) -> Result<()> {
        for wait in BACKOFF_MS {
            tokio::time::sleep(Duration::from_millis(wait)).await;
            let output =
                self.client.batch_write_item().request_items(&self.name, requests).send().await;
            let left =
                output.map_err(|error| failure(&self.url, "writing", &error))?.unprocessed_items;
            requests = left.into_iter().flatten().flat_map(|(_, requests)| requests).collect();
            if requests.is_empty() {
                return Ok(());
            }
        }
        Err(Error::at(&self.url, "writing failed: the table keeps throttling"))
    }

    fn row(&self, group: &str, item: &Item) -> Result<Row> {
        let body = unpack(item).map_err(|cause| self.error(group, cause))?;
        Ok(Row { name: text(item, "sk").unwrap_or_default(), body, revision: revision(item) })
    }
}

fn item(group: &str, name: &str, body: String) -> Item {
    let mut item = key(group, name);
    item.insert("body".into(), pack(body));
    item
}
