//! Where alerts go, and which of them.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::model::{Finding, Severity};

/// The name of the module's own queue.
pub const QUEUE: &str = "sqs";

/// An entry of the module's `sinks`.
#[derive(Debug, Clone, Deserialize)]
pub struct Destination {
    /// Names the sink in outboxes.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// A queue's URL, the ARN of a topic or bus, or the parameter or secret with a webhook's address.
    pub target: String,
    #[serde(flatten)]
    pub route: Route,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Slack,
    Teams,
    GoogleChat,
    Discord,
    Webhook,
    Sns,
    Sqs,
    Eventbridge,
}

/// A finding takes a route if it passes every test that the route has.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Route {
    min_severity: Option<Severity>,
    accounts: Option<Vec<String>>,
    states: Option<Vec<String>>,
    /// A pattern for the declared value of each of these tags.
    tags: Option<BTreeMap<String, String>>,
}

impl Route {
    pub fn takes(&self, finding: &Finding, tags: &BTreeMap<&str, &str>) -> bool {
        let fits = |pattern: &String, text: Option<&str>| {
            text.is_some_and(|it| WildMatch::new(pattern).matches(it))
        };
        let any = |patterns: &Option<Vec<String>>, text| {
            patterns.as_ref().is_none_or(|all| all.iter().any(|pattern| fits(pattern, text)))
        };
        self.min_severity <= Some(finding.severity)
            && any(&self.accounts, Some(&finding.account))
            && any(&self.states, finding.state.as_deref())
            && self
                .tags
                .iter()
                .flatten()
                .all(|(key, value)| fits(value, tags.get(key.as_str()).copied()))
    }
}
