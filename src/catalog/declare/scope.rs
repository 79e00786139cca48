//! The account and region of each resource in a state.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::fallback::own_arn;
use crate::catalog::names::Arn;
use crate::terraform::state::Resource;

/// An account and a region.
type Scope = [Option<String>; 2];

/// A rule or a tag that names neither account nor region shares those of its parent, which the
/// same provider made. So what is missing is what all resources of that provider agree on.
#[derive(Default)]
pub struct Scopes(BTreeMap<String, [BTreeSet<String>; 2]>);

impl Scopes {
    /// Returns the account that the resource itself names.
    pub fn note(&mut self, resource: &Resource) -> Option<String> {
        let scope = own_scope(resource);
        let has_all = |sets: &[BTreeSet<String>; 2]| {
            sets.iter().zip(&scope).all(|(set, it)| it.iter().all(|it| set.contains(it)))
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

    pub fn of(&self, resource: &Resource) -> Scope {
        let mut scope = own_scope(resource);
        for (part, seen) in
            scope.iter_mut().zip(self.0.get(&resource.provider).into_iter().flatten())
        {
            if part.is_none() && seen.len() == 1 {
                *part = seen.first().cloned();
            }
        }
        scope
    }
}

#[derive(Default, serde::Deserialize)]
struct Identity<'a> {
    account_id: Option<&'a str>,
    region: Option<&'a str>,
}

fn own_scope(resource: &Resource) -> Scope {
    let given = |part: &str| (!part.is_empty() && part != "aws").then(|| part.to_owned());
    let Identity { account_id, region } = match &*resource.identity {
        "" | "null" => Identity::default(),
        json => crate::util::json::parse(json).unwrap_or_default(),
    };
    let [own_account, own_region] = [account_id, region].map(|it| it.and_then(given));
    if own_account.is_some() && own_region.is_some() {
        return [own_account, own_region];
    }
    let arn = own_arn(resource).unwrap_or_default();
    let (account, region) = Arn::parse(&arn).map_or(("", ""), |arn| (arn.account, arn.region));
    [
        own_account.or_else(|| given(account)),
        own_region.or_else(|| given(region)).or_else(|| resource.text("region")),
    ]
}
