//! One DynamoDB table, which holds the ledger and the shelf.

mod ledger;
mod locks;
mod rows;
#[cfg(test)]
mod testing;

use std::collections::HashMap;
use std::io::Read;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use aws_sdk_dynamodb::types::ReturnValue;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

pub use self::locks::LockTable;
use super::{Aws, failure};
use crate::ports::{Error, Result};

/// A body is readable JSON up to this size, which is one unit of reading, and gzipped beyond it.
const PLAIN_BYTES: usize = 4 * 1024;

type Item = HashMap<String, AttributeValue>;

pub struct Table {
    client: Client,
    name: String,
    url: String,
}

impl Table {
    pub fn new(aws: &Aws, name: &str) -> Self {
        Self { client: Client::new(&aws.0), name: name.into(), url: format!("dynamodb://{name}") }
    }

    async fn item(&self, pk: &str, sk: &str) -> Result<Option<Item>> {
        let request = self.client.get_item().table_name(&self.name).consistent_read(true);
        let output = request.set_key(Some(key(pk, sk))).send().await;
        Ok(output.map_err(|error| failure(&self.url, "reading", &error))?.item)
    }

    /// Writes the next revision of an item, unless someone else has since `read`. Returns the item
    /// that it replaced, which is empty for a new one.
    async fn put_after(&self, mut item: Item, read: u64) -> Result<Option<Item>> {
        let what = format!("writing {}", text(&item, "pk").unwrap_or_default());
        item.insert("revision".into(), N((read + 1).to_string()));
        // The SDK tries again when an answer is lost, and must not take its own write for a rival's.
        let writer = S(writer());
        item.insert("writer".into(), writer.clone());
        let unchanged = if read == 0 { "attribute_not_exists(pk)" } else { "revision = :read" };
        let mut request = (self.client.put_item().table_name(&self.name).set_item(Some(item)))
            .condition_expression(format!("{unchanged} OR writer = :writer"))
            .expression_attribute_values(":writer", writer)
            .return_values(ReturnValue::AllOld);
        if read > 0 {
            request = request.expression_attribute_values(":read", N(read.to_string()));
        }
        match request.send().await {
            // After a lost answer, the item that it replaced is its own.
            Ok(output) => {
                Ok(Some(output.attributes.filter(|old| revision(old) == read).unwrap_or_default()))
            }
            Err(error)
                if error
                    .as_service_error()
                    .is_some_and(|it| it.is_conditional_check_failed_exception()) =>
            {
                Ok(None)
            }
            Err(error) => Err(failure(&self.url, &what, &error)),
        }
    }

    fn error(&self, key: &str, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.url, format!("{key}: {cause}"))
    }
}

/// Tells one write from all others.
fn writer() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:x}", RandomState::new().hash_one(()))
}

fn key(pk: &str, sk: &str) -> Item {
    [("pk".into(), S(pk.into())), ("sk".into(), S(sk.into()))].into()
}

fn text(item: &Item, name: &str) -> Option<String> {
    item.get(name)?.as_s().ok().cloned()
}

/// An item that was written without conditions has none.
fn revision(item: &Item) -> u64 {
    item.get("revision").and_then(|it| it.as_n().ok()?.parse().ok()).unwrap_or_default()
}

fn pack(body: String) -> AttributeValue {
    let mut zipped = Vec::new();
    let mut encoder = GzEncoder::new(body.as_bytes(), Compression::default());
    match body.len() > PLAIN_BYTES && encoder.read_to_end(&mut zipped).is_ok() {
        true => B(Blob::new(zipped)),
        false => S(body),
    }
}

fn unpack(item: &Item) -> Result<String, String> {
    match item.get("body") {
        Some(S(plain)) => Ok(plain.clone()),
        Some(B(zipped)) => {
            std::io::read_to_string(GzDecoder::new(zipped.as_ref())).map_err(|it| it.to_string())
        }
        _ => Err("the item has no body".into()),
    }
}
