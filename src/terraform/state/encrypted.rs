//! Decrypts OpenTofu's encrypted states, which use AES-GCM with a key from a passphrase or AWS KMS.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::{aead, pbkdf2};
use serde::Deserialize;

use super::StateError;
use crate::util::text::describe_json_error;

/// The limit on PBKDF2 iterations. OpenTofu's default is 600,000, and far more would block the
/// Lambda function for minutes.
const MAX_ITERATIONS: u32 = 20_000_000;

/// An encrypted state file: the ciphertext, and what is needed to get its key.
#[derive(Deserialize)]
pub struct Envelope {
    /// Each key provider's metadata, as JSON in base64, under a name that the user may choose.
    meta: BTreeMap<String, String>,
    encrypted_data: String,
    encryption_version: String,
}

/// A key provider's metadata, which says how to get the decryption key.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum KeyProvider {
    Passphrase(Derivation),
    Kms { ciphertext_blob: Bytes, encryption_context: Option<BTreeMap<String, String>> },
}

/// The PBKDF2 parameters that turn a passphrase into the key.
#[derive(Deserialize)]
pub struct Derivation {
    salt: Bytes,
    iterations: NonZeroU32,
    hash_function: String,
    key_length: u8,
}

/// Bytes that are written in base64.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Bytes(pub Vec<u8>);

impl TryFrom<String> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl Envelope {
    /// Returns `None` if this is not an encrypted state.
    pub fn parse(json: &[u8]) -> Result<Option<Self>, StateError> {
        let has = |key: &[u8]| memchr::memmem::find(json, key).is_some();
        if has(b"\"terraform_version\"") || !has(b"\"encrypted_data\"") {
            return Ok(None);
        }
        let envelope: Self = serde_json::from_slice(json).map_err(|error| {
            StateError(format!("the encrypted state is damaged: {}", describe_json_error(&error)))
        })?;
        match envelope.encryption_version.as_str() {
            "v0" => Ok(Some(envelope)),
            other => {
                Err(StateError(format!("encryption version {other:?} needs a newer driftwire")))
            }
        }
    }

    /// The key providers that driftwire supports. A state has several while its key is being
    /// changed.
    pub fn key_providers(&self) -> Vec<KeyProvider> {
        let decode =
            |meta: &String| serde_json::from_slice(&BASE64_STANDARD.decode(meta).ok()?).ok();
        self.meta.values().filter_map(decode).collect()
    }

    /// Decrypts the state. Returns `None` if the key is wrong or the data is damaged.
    pub fn open(&self, key: &[u8]) -> Option<Vec<u8>> {
        let algorithm = if key.len() == 16 { &aead::AES_128_GCM } else { &aead::AES_256_GCM };
        let key = aead::LessSafeKey::new(aead::UnboundKey::new(algorithm, key).ok()?);
        let mut data = BASE64_STANDARD.decode(&self.encrypted_data).ok()?;
        let nonce = aead::Nonce::try_assume_unique_for_key(data.get(..aead::NONCE_LEN)?).ok()?;
        let length =
            key.open_within(nonce, aead::Aad::empty(), &mut data, aead::NONCE_LEN..).ok()?.len();
        data.truncate(length);
        Some(data)
    }
}

impl Derivation {
    pub fn key(&self, passphrase: &str) -> Result<Vec<u8>, StateError> {
        let algorithm = match self.hash_function.as_str() {
            _ if self.iterations.get() > MAX_ITERATIONS => {
                return Err(StateError(format!("its key takes over {MAX_ITERATIONS} iterations")));
            }
            "sha256" => pbkdf2::PBKDF2_HMAC_SHA256,
            "sha512" => pbkdf2::PBKDF2_HMAC_SHA512,
            other => {
                return Err(StateError(format!("the hash function {other:?} is not supported")));
            }
        };
        let mut key = vec![0; self.key_length.into()];
        pbkdf2::derive(algorithm, self.iterations, &self.salt.0, passphrase.as_bytes(), &mut key);
        Ok(key)
    }
}
