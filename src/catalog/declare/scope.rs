//! Works out the account and region of each resource in a state.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::fallback::own_arn;
use crate::catalog::names::Arn;
use crate::terraform::state::Resource;

/// An account and a region.
type Scope = [Option<String>; 2];

/// The accounts and the regions that each provider configuration's resources name.
///
/// A rule or tag often names neither, but the same provider created its parent. So a missing
/// account or region is filled in if all of that provider's other resources agree on one.
#[derive(Default)]
pub struct Scopes(BTreeMap<String, [BTreeSet<String>; 2]>);

impl Scopes {
    /// Records the resource's account and region. Returns the account, if the resource names one.
    pub fn note(&mut self, resource: &Resource) -> Option<String> {
        let scope = own_scope(resource);
        let has_all = |sets: &[BTreeSet<String>; 2]| {
            sets.iter().zip(&scope).all(|(set, part)| part.iter().all(|part| set.contains(part)))
        };
        if !resource.provider.is_empty() && !self.0.get(&resource.provider).is_some_and(has_all) {
            let sets = self.0.entry(resource.provider.clone()).or_default();
            sets.iter_mut().zip(scope.clone()).for_each(|(set, value)| set.extend(value));
        }
        let [account, _] = scope;
        account
    }

    pub fn merge(&mut self, other: Self) {
        for (provider, theirs) in other.0 {
            let ours = self.0.entry(provider).or_default();
            ours.iter_mut().zip(theirs).for_each(|(set, more)| set.extend(more));
        }
    }

    /// The resource's own account and region, or else those of its provider's other resources.
    pub fn of(&self, resource: &Resource) -> Scope {
        let mut scope = own_scope(resource);
        for (part, candidates) in
            scope.iter_mut().zip(self.0.get(&resource.provider).into_iter().flatten())
        {
            if part.is_none() && candidates.len() == 1 {
                *part = candidates.first().cloned();
            }
        }
        scope
    }
}

/// The `identity` that newer providers store with a resource.
#[derive(Default, serde::Deserialize)]
struct Identity<'a> {
    account_id: Option<&'a str>,
    region: Option<&'a str>,
}

/// The account and region in the resource's identity, its ARN or its `region` attribute.
fn own_scope(resource: &Resource) -> Scope {
    // The ARN of something that AWS manages has `aws` in place of an account.
    let known = |part: &str| (!part.is_empty() && part != "aws").then(|| part.to_owned());
    let Identity { account_id, region } = match &*resource.identity {
        "" | "null" => Identity::default(),
        json => crate::util::json::parse(json).unwrap_or_default(),
    };
    let [own_account, own_region] = [account_id, region].map(|part| part.and_then(known));
    if own_account.is_some() && own_region.is_some() {
        return [own_account, own_region];
    }
    let arn = own_arn(resource).unwrap_or_default();
    let (account, region) = Arn::parse(&arn).map_or(("", ""), |arn| (arn.account, arn.region));
    [
        own_account.or_else(|| known(account)),
        own_region.or_else(|| known(region)).or_else(|| resource.text("region")),
    ]
}
