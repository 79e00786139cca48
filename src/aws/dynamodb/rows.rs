//! The shelf: a group is a partition, and a row an item.

use std::sync::Mutex;

use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue::S;
use aws_sdk_dynamodb::types::{DeleteRequest, PutRequest, WriteRequest};
use futures_util::future::try_join_all;

use super::{Item, Table, key, pack, revision, text, unpack};
use crate::aws::failure;
use crate::aws::retry::with_retries;
use crate::ports::ErrorKind;
use crate::ports::{Error, Put, Result, Row, RowStore};
use crate::util::threads::locked;

const BATCH: usize = 25;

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
    /// A throttled batch succeeds, and returns the items that it did not write. Only those are retried.
    async fn write_batch(&self, requests: Vec<WriteRequest>) -> Result<()> {
        let unwritten = Mutex::new(requests);
        with_retries(|| async {
            let requests = locked(&unwritten).clone();
            let output =
                self.client.batch_write_item().request_items(&self.name, requests).send().await;
            let output = output.map_err(|error| failure(&self.url, "writing", &error))?;
            let left: Vec<_> =
                output.unprocessed_items.unwrap_or_default().into_values().flatten().collect();
            if left.is_empty() {
                return Ok(());
            }
            *locked(&unwritten) = left;
            let error = Error::at(&self.url, "writing failed: the table keeps throttling");
            Err(error.with_kind(ErrorKind::Transient))
        })
        .await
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
