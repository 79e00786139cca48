//! Hashes the values that a state marks sensitive, so that they can be compared but not read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Item, Peer, Value};
use crate::util::text::digest;

/// The digests of one resource's sensitive values, used to recognise and hash those values in
/// declarations and events.
///
/// The salt comes from the state's lineage, which the ledger does not store. So someone who can
/// read only the ledger cannot test guesses at a secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecretHashes {
    /// The salt is never stored. After deserializing, restore it with [`Self::salt_with`].
    #[serde(skip)]
    salt: String,
    /// The salted digest of each known secret.
    secrets: BTreeSet<String>,
}

impl SecretHashes {
    /// Starts with no secrets. `lineage` is the state's own, not the digest in [`super::Owner`].
    pub fn new(lineage: &str) -> Self {
        Self { salt: digest(["seal", lineage]), secrets: BTreeSet::new() }
    }

    /// Restores the salt after deserializing.
    pub fn salt_with(&mut self, lineage: &str) {
        self.salt = Self::new(lineage).salt;
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Adds a secret, both as it is written and as AWS would normalise it if it is a CIDR range.
    ///
    /// An empty string and a range such as `0.0.0.0/0` are not treated as secrets. A rule's
    /// severity depends on seeing that it is open to the internet.
    pub fn add_secret(&mut self, text: &str) {
        let peer = Peer::parse(text);
        if !text.is_empty() && !peer.is_world() {
            self.secrets.extend([self.digest(text), self.digest(&peer.to_string())]);
        }
    }

    /// Hashes `value` whether or not it is a known secret, as for the new value of a sensitive
    /// attribute. An empty value stays empty.
    pub fn hash_always(&self, value: &mut Value) {
        if let Some(text) = value.text().filter(|text| !text.is_empty()) {
            *value = Value::Hashed { hashed: self.digest(text) };
        }
    }

    /// Hashes `value` if it is a known secret.
    pub fn value(&self, value: &mut Value) {
        if value.text().is_some_and(|text| self.secrets.contains(&self.digest(text))) {
            self.hash_always(value);
        }
    }

    /// Hashes a rule's peer or a route's destination, if it is a secret CIDR range. Ids stay
    /// readable, because findings have to name them.
    pub fn item(&self, item: &mut Item) {
        let hashed = |peer: &Peer| match peer {
            Peer::Cidr(cidr) => self.secrets.get(&self.digest(&cidr.to_string())),
            _ => None,
        };
        match item {
            Item::Rule(rule) => {
                rule.peer = hashed(&rule.peer).cloned().map_or(rule.peer.clone(), Peer::Hashed)
            }
            Item::Key(key) => {
                if let Some(digest) = hashed(&Peer::parse(key)) {
                    *key = format!("(sensitive {})", &digest[..6]);
                }
            }
        }
    }

    fn digest(&self, text: &str) -> String {
        digest([&self.salt, text])
    }
}
