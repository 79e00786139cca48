//! Works out the account and region of each resource in a state.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::fallback::own_arn;
use crate::catalog::names::Arn;
use crate::terraform::state::Resource;

/// An account and a region.
pub type Scope = [Option<String>; 2];

/// What a state shows about where each of its provider configurations works.
///
/// A rule or tag often names neither account nor region, but the same provider created its parent,
/// or read `aws_caller_identity`.
#[derive(Default)]
pub struct Scopes(BTreeMap<String, Evidence>);

/// The accounts and the regions that one provider configuration's resources and data sources name.
#[derive(Default)]
struct Evidence {
    resources: [BTreeSet<String>; 2],
    data: [BTreeSet<String>; 2],
}

impl Scopes {
    /// Records the account and region that the resource itself names, and returns them.
    pub fn note(&mut self, resource: &Resource) -> Scope {
        let scope = own_scope(resource);
        let has_all = |evidence: &Evidence| {
            let mut parts = evidence.resources.iter().zip(&scope);
            parts.all(|(set, part)| part.iter().all(|part| set.contains(part)))
        };
        if !resource.provider.is_empty() && !self.0.get(&resource.provider).is_some_and(has_all) {
            let sets = &mut self.0.entry(resource.provider.clone()).or_default().resources;
            sets.iter_mut().zip(scope.clone()).for_each(|(set, value)| set.extend(value));
        }
        scope
    }

    /// Records what a data source such as `aws_caller_identity` or `aws_region` has read.
    pub fn note_data(&mut self, data: &Resource) {
        let [accounts, regions] = &mut self.0.entry(data.provider.clone()).or_default().data;
        if data.kind == "aws_caller_identity" {
            accounts.extend(data.text("account_id"));
        } else {
            regions.extend(["region", "name", "id"].iter().find_map(|name| data.text(name)));
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (provider, theirs) in other.0 {
            let Evidence { resources, data } = self.0.entry(provider).or_default();
            let more = theirs.resources.into_iter().chain(theirs.data);
            resources.iter_mut().chain(data).zip(more).for_each(|(set, more)| set.extend(more));
        }
    }

    /// The resource's own account and region, or else those of its provider.
    pub fn of(&self, resource: &Resource) -> Scope {
        match own_scope(resource) {
            scope @ [Some(_), Some(_)] => scope,
            [account, region] => {
                let [provider_account, provider_region] = self.of_provider(&resource.provider);
                [account.or(provider_account), region.or(provider_region)]
            }
        }
    }

    /// The account and region of a provider configuration, where the evidence agrees on one.
    ///
    /// The caller's identity is certain, while a resource's ARN may be of an account that shares
    /// it. With regions it is the other way round, because `aws_region` can look up any region.
    pub fn of_provider(&self, provider: &str) -> Scope {
        let Some(evidence) = self.0.get(provider) else { return Scope::default() };
        let Evidence { resources: [accounts, regions], data: [callers, data_regions] } = evidence;
        [[callers, accounts], [regions, data_regions]].map(|sets| {
            let named = sets.into_iter().find(|set| !set.is_empty())?;
            named.first().filter(|_| named.len() == 1).cloned()
        })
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
