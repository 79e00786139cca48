//! Gets the keys to encrypted states: a passphrase, or a data key that AWS KMS decrypts.

use std::collections::BTreeMap;
use std::sync::Mutex;

use async_trait::async_trait;
use aws_sdk_kms::primitives::Blob;

use super::{Aws, Secret, failure};
use crate::ports::{Error, Keys, Result};
use crate::util::threads::locked;

const PASSPHRASE_VARIABLE: &str = "DRIFTWIRE_STATE_PASSPHRASE";
const REGIONS_VARIABLE: &str = "DRIFTWIRE_KMS_REGIONS";

/// The region in which KMS last decrypted a data key. Most states share a KMS key, so trying this
/// first saves a refused call for each of them.
static LAST_REGION: Mutex<Option<String>> = Mutex::new(None);

/// Reads the passphrase from this secret or, if there is none, from the environment.
pub struct StateKeys(pub Option<Secret>);

#[async_trait]
impl Keys for StateKeys {
    async fn passphrase(&self) -> Result<String> {
        match &self.0 {
            Some(secret) => secret.read().await,
            None => std::env::var(PASSPHRASE_VARIABLE)
                .map_err(|_| Error::new(format!("set {PASSPHRASE_VARIABLE}"))),
        }
    }

    /// A KMS key works only in its own region, and OpenTofu stores neither the key's ARN nor its
    /// region in the state. So this tries each region that the key is likely to be in.
    async fn data_key(
        &self,
        wrapped: Vec<u8>,
        context: BTreeMap<String, String>,
        state_region: Option<String>,
    ) -> Result<Vec<u8>> {
        let aws = Aws::shared().await;
        let listed = std::env::var(REGIONS_VARIABLE).unwrap_or_default();
        let mut regions: Vec<_> = locked(&LAST_REGION).iter().cloned().collect();
        regions.extend(listed.split(',').map(|region| region.trim().to_owned()));
        regions.extend(state_region);
        regions.push(aws.region());

        let mut tried = Vec::new();
        let mut first_error = None;
        for region in regions {
            if region.is_empty() || tried.contains(&region) {
                continue;
            }
            match decrypt(&aws.in_region(&region), &wrapped, &context).await {
                Ok(key) => {
                    *locked(&LAST_REGION) = Some(region);
                    return Ok(key);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
            tried.push(region);
        }
        let error = first_error.unwrap_or_else(|| Error::new("no AWS region is set"));
        let tried = tried.join(", ");
        let advice = format!("tried {tried}; for a key in another region, set {REGIONS_VARIABLE}");
        Err(Error::new(format!("{error} ({advice})")).with_kind(error.kind()))
    }
}

async fn decrypt(aws: &Aws, wrapped: &[u8], context: &BTreeMap<String, String>) -> Result<Vec<u8>> {
    let context = (!context.is_empty()).then(|| context.clone().into_iter().collect());
    let request = aws_sdk_kms::Client::new(&aws.0).decrypt();
    let output =
        request.ciphertext_blob(Blob::new(wrapped)).set_encryption_context(context).send().await;
    let key = output.map_err(|error| failure("KMS", "decrypting", &error))?.plaintext;
    key.map(Blob::into_inner).ok_or_else(|| Error::new("KMS returned no key"))
}
