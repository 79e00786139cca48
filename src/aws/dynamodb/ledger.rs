//! The ledger: one item for each dossier, so that an object's observations, findings and pending
//! alerts change together in one conditional write.

use async_trait::async_trait;
use aws_sdk_dynamodb::types::AttributeValue::{B, N, S};
use jiff::Timestamp;

use super::{Item, Table, key, pack, revision, text, unpack, writer};
use crate::aws::failure;
use crate::ledger::LedgerEntry;
use crate::ports::stored::ROW_BYTES;
use crate::ports::{Blob, Ledger, Result, RowStore};

const ENTRY: &str = "dossier";
/// A sparse index of the dossiers that need attention, by when.
const ATTENTION: &str = "attention";
/// Where the body is, if it is too large for the item.
const OVERFLOW: &str = "overflow";
/// An overflow that is gone has just been replaced.
const TRIES: usize = 5;

#[async_trait]
impl Ledger for Table {
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>> {
        for _ in 0..TRIES {
            let Some(item) = self.item(key, ENTRY).await? else { return Ok(None) };
            let json = match overflow(&item) {
                Some(blob) => blob
                    .read::<Box<serde_json::value::RawValue>>(self)
                    .await?
                    .map(|it| it.get().to_owned()),
                None => Some(unpack(&item).map_err(|cause| self.error(key, cause))?),
            };
            if let Some(json) = json {
                let entry =
                    LedgerEntry::parse(json.as_bytes()).map_err(|cause| self.error(key, cause))?;
                return Ok(Some((entry, revision(&item))));
            }
        }
        Err(self.error(key, "a part of the dossier is missing"))
    }

    async fn save(&self, entry: &LedgerEntry, read: u64) -> Result<bool> {
        let name = entry.object.to_string();
        let json = serde_json::to_string(entry).map_err(|cause| self.error(&name, cause))?;
        let (mut body, mut new) = (Some(pack(json)), None);
        if body.take_if(|it| matches!(it, B(zipped) if zipped.as_ref().len() > ROW_BYTES)).is_some()
        {
            new = Some(Blob::write(self, &writer(), entry).await?);
        }
        let seconds = |time: Timestamp| N(time.as_second().to_string());
        let attributes = [
            ("body", body),
            (OVERFLOW, new.as_ref().and_then(|blob| serde_json::to_string(blob).ok()).map(S)),
            ("watched", entry.attention().map(|_| S(ENTRY.into()))),
            (ATTENTION, entry.attention().map(seconds)),
            ("expires", entry.expires.map(seconds)),
        ];
        let mut item = key(&name, ENTRY);
        item.extend(attributes.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        let old = self.put_after(item, read).await?;
        let saved = old.is_some();
        if let Some(unused) = if saved { old.as_ref().and_then(overflow) } else { new } {
            // The dossier is safe whether or not this litter goes.
            let _ = self.write(unused.deletion()).await;
        }
        Ok(saved)
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        let items = match attention_by {
            Some(by) => (self.client.query().table_name(&self.name).index_name(ATTENTION))
                .key_condition_expression("watched = :dossier AND attention <= :by")
                .expression_attribute_values(":dossier", S(ENTRY.into()))
                .expression_attribute_values(":by", N(by.as_second().to_string()))
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await
                .map_err(|error| failure(&self.url, "querying", &error))?,
            None => (self.client.scan().table_name(&self.name).consistent_read(true))
                .filter_expression("sk = :dossier")
                .expression_attribute_values(":dossier", S(ENTRY.into()))
                .projection_expression("pk")
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await
                .map_err(|error| failure(&self.url, "scanning", &error))?,
        };
        Ok(items.iter().filter_map(|item| text(item, "pk")).collect())
    }
}

fn overflow(item: &Item) -> Option<Blob> {
    serde_json::from_str(&text(item, OVERFLOW)?).ok()
}
