//! Hashes the values that a state marks sensitive, so that they can be compared but not read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Item, Peer, Value};
use crate::util::text::digest;

/// The secrets of one resource, as digests. The salt is the state's lineage, which the ledger
/// does not hold, so reading the ledger is not enough to test guesses.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecretHashes {
    /// Never stored. A seal that is read back has to be given it again.
    #[serde(skip)]
    salt: String,
    secrets: BTreeSet<String>,
}

impl SecretHashes {
    pub fn new(lineage: &str) -> Self {
        Self { salt: digest(["seal", lineage]), secrets: BTreeSet::new() }
    }

    pub fn salt_with(&mut self, lineage: &str) {
        self.salt = Self::new(lineage).salt;
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Takes note of a secret. Emptiness and "the whole world" are no secrets, and a rule's
    /// severity depends on the latter.
    pub fn learn(&mut self, text: &str) {
        let peer = Peer::parse(text);
        if !text.is_empty() && !peer.is_world() {
            self.secrets.extend([self.digest(text), self.digest(&peer.to_string())]);
        }
    }

    /// Seals `value` whether or not it is a known secret.
    pub fn force(&self, value: &mut Value) {
        if let Some(text) = value.text().filter(|text| !text.is_empty()) {
            *value = Value::Hashed { hashed: self.digest(text) };
        }
    }

    pub fn value(&self, value: &mut Value) {
        if value.text().is_some_and(|text| self.secrets.contains(&self.digest(text))) {
            self.force(value);
        }
    }

    /// Seals an address range, in a rule or as a route's destination. Ids stay readable: findings
    /// are about them.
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
