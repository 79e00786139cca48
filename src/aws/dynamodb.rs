//! A ledger in DynamoDB: one item for each dossier, so that an object's observations, findings and
//! pending alerts change together in one conditional write.

use std::collections::HashMap;
use std::io::Read;

use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use jiff::Timestamp;

use super::{Aws, failure};
use crate::drift::dossier::Dossier;
use crate::responder::ports::{Error, Ledger, Result};

/// A body is readable JSON up to this size, and gzipped beyond it.
const PLAIN_BYTES: usize = 16 * 1024;
const DOSSIER: &str = "dossier";
/// A sparse index of the dossiers that need attention, by when.
const ATTENTION: &str = "attention";

type Item = HashMap<String, AttributeValue>;

pub struct DynamoLedger {
    client: Client,
    table: String,
    url: String,
}

impl DynamoLedger {
    pub fn new(aws: &Aws, table: &str) -> Self {
        Self {
            client: Client::new(&aws.0),
            table: table.into(),
            url: format!("dynamodb://{table}"),
        }
    }
}

#[async_trait]
impl Ledger for DynamoLedger {
    async fn load(&self, key: &str) -> Result<Option<(Dossier, u64)>> {
        let request = self.client.get_item().table_name(&self.table).consistent_read(true);
        let request = request.key("pk", S(key.into())).key("sk", S(DOSSIER.into()));
        let output = request.send().await.map_err(|error| failure(&self.url, "reading", &error))?;
        let parsed = output.item.as_ref().map(from_item).transpose();
        parsed.map_err(|cause| Error::at(&self.url, format!("{key}: {cause}")))
    }

    async fn save(&self, dossier: &Dossier, read: u64) -> Result<bool> {
        let item = to_item(dossier, read + 1).map_err(|cause| Error::at(&self.url, cause))?;
        let request = (self.client.put_item().table_name(&self.table).set_item(Some(item)))
            .condition_expression("attribute_not_exists(pk) OR revision = :read")
            .expression_attribute_values(":read", N(read.to_string()));
        match request.send().await {
            Ok(_) => Ok(true),
            Err(error)
                if error
                    .as_service_error()
                    .is_some_and(|it| it.is_conditional_check_failed_exception()) =>
            {
                Ok(false)
            }
            Err(error) => Err(failure(&self.url, &format!("writing {}", dossier.object), &error)),
        }
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        let items = match attention_by {
            Some(by) => (self.client.query().table_name(&self.table).index_name(ATTENTION))
                .key_condition_expression("watched = :dossier AND attention <= :by")
                .expression_attribute_values(":dossier", S(DOSSIER.into()))
                .expression_attribute_values(":by", N(by.as_second().to_string()))
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await
                .map_err(|error| failure(&self.url, "querying", &error))?,
            None => (self.client.scan().table_name(&self.table).consistent_read(true))
                .filter_expression("sk = :dossier")
                .expression_attribute_values(":dossier", S(DOSSIER.into()))
                .projection_expression("pk")
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await
                .map_err(|error| failure(&self.url, "scanning", &error))?,
        };
        Ok(items.iter().filter_map(|item| item.get("pk")?.as_s().ok().cloned()).collect())
    }
}

fn to_item(dossier: &Dossier, revision: u64) -> std::io::Result<Item> {
    let json = serde_json::to_string(dossier)?;
    let body = if json.len() <= PLAIN_BYTES {
        S(json)
    } else {
        let mut zipped = Vec::new();
        GzEncoder::new(json.as_bytes(), Compression::default()).read_to_end(&mut zipped)?;
        B(Blob::new(zipped))
    };
    let seconds = |time: Timestamp| N(time.as_second().to_string());
    let attributes = [
        ("pk", Some(S(dossier.object.to_string()))),
        ("sk", Some(S(DOSSIER.into()))),
        ("revision", Some(N(revision.to_string()))),
        ("body", Some(body)),
        ("watched", dossier.attention().map(|_| S(DOSSIER.into()))),
        (ATTENTION, dossier.attention().map(seconds)),
        ("expires", dossier.expires.map(seconds)),
    ];
    Ok(attributes.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect())
}

fn from_item(item: &Item) -> Result<(Dossier, u64), String> {
    let json = match item.get("body") {
        Some(S(plain)) => plain.clone(),
        Some(B(zipped)) => {
            std::io::read_to_string(GzDecoder::new(zipped.as_ref())).map_err(|it| it.to_string())?
        }
        _ => return Err("the item has no body".into()),
    };
    let revision = item.get("revision").and_then(|it| it.as_n().ok()?.parse().ok());
    Ok((Dossier::parse(json.as_bytes())?, revision.ok_or("the item has no revision")?))
}
