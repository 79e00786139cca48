//! A plan's changes can be compared, and masking leaves none of its secrets.

use std::hint::black_box;

use serde_json::Value;

use crate::terraform::address::Address;
use crate::terraform::plan::{MASK, Plan, Secrets};
use crate::util::text;

pub fn plan(input: &[u8]) {
    let Ok(plan) = Plan::parse(&text::to_utf8(input.into())) else { return };
    let mut addresses: Vec<Address> = Vec::new();
    for it in plan.changes.iter().chain(&plan.drift) {
        addresses.extend(it.address.parse().ok());
        black_box(plan.secrets.mask_keys(&it.address));
        for name in it.differences() {
            black_box((it.is_unknown(name), it.restores(name, it)));
        }
        black_box(it.outcome(&it.change.before, |_| false));
        black_box(plan.secrets.marks(&it.change.before));
        check_marked(&plan.secrets, &it.change.after, &it.change.after_sensitive);
    }
    black_box(plan.configuration.facts(addresses.iter()));
}

/// An attribute that is marked sensitive is masked, alone and within other text.
fn check_marked(secrets: &Secrets, values: &Value, marks: &Value) {
    let marked = values.as_object().into_iter().flatten().filter(|(name, _)| marks[name] == true);
    // Short values, and those that mean "the whole world", are exempt.
    let is_telling = |it: &&str| it.len() > MASK.len() && !it.contains("/0");
    for secret in marked.filter_map(|(_, value)| value.as_str()).filter(is_telling) {
        assert_eq!(secrets.mask(secret), MASK);
        let masked = secrets.mask(&format!("é{secret}é")).into_owned();
        assert!(!masked.contains(secret) || secret.contains(['(', ')']));
    }
}
