//! Gets the keys to encrypted states: a passphrase, or a data key that AWS KMS decrypts.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_kms::primitives::Blob;

use super::{Aws, Secret, failure};
use crate::ports::{Error, Keys, Result};

const PASSPHRASE_VARIABLE: &str = "DRIFTWIRE_STATE_PASSPHRASE";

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

    async fn data_key(
        &self,
        wrapped: Vec<u8>,
        context: BTreeMap<String, String>,
    ) -> Result<Vec<u8>> {
        let context = (!context.is_empty()).then(|| context.into_iter().collect());
        let request = aws_sdk_kms::Client::new(&Aws::shared().await.0).decrypt();
        let output = request
            .ciphertext_blob(Blob::new(wrapped))
            .set_encryption_context(context)
            .send()
            .await;
        let key = output.map_err(|error| failure("KMS", "decrypting", &error))?.plaintext;
        key.map(Blob::into_inner).ok_or_else(|| Error::new("KMS returned no key"))
    }
}
