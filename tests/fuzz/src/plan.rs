//! Fuzzes plan JSON: comparing its changes must not panic, and masking must hide its secrets.

use std::hint::black_box;

use serde_json::Value;

use crate::terraform::address::Address;
use crate::terraform::plan::{MASK, Plan, Secrets};
use crate::util::text;

pub fn plan(input: &[u8]) {
    let Ok(plan) = Plan::parse(&text::to_utf8(input.into())) else { return };
    let mut addresses: Vec<Address> = Vec::new();
    for resource in plan.changes.iter().chain(&plan.drift) {
        addresses.extend(resource.address.parse().ok());
        black_box(plan.secrets.mask_keys(&resource.address));
        for name in resource.differences() {
            black_box((resource.is_unknown(name), resource.restores(name, resource)));
        }
        black_box(resource.outcome(&resource.change.before, |_| false));
        black_box(plan.secrets.marks(&resource.change.before));
        check_marked(&plan.secrets, &resource.change.after, &resource.change.after_sensitive);
    }
    black_box(plan.configuration.facts(addresses.iter()));
}

/// Checks that each attribute marked sensitive is masked, both alone and within other text.
fn check_marked(secrets: &Secrets, values: &Value, marks: &Value) {
    let marked = values.as_object().into_iter().flatten().filter(|(name, _)| marks[name] == true);
    // Short values, and ranges such as 0.0.0.0/0, are not masked.
    let must_be_masked = |text: &&str| text.len() > MASK.len() && !text.contains("/0");
    for secret in marked.filter_map(|(_, value)| value.as_str()).filter(must_be_masked) {
        assert_eq!(secrets.mask(secret), MASK);
        let masked = secrets.mask(&format!("é{secret}é")).into_owned();
        assert!(!masked.contains(secret) || secret.contains(['(', ')']));
    }
}
