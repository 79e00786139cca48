//! The configuration of sinks: where alerts go, and which findings each sink gets.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::model::{Finding, Severity};

/// The sink name of the SQS queue that the Terraform module itself creates.
pub const QUEUE: &str = "sqs";

/// One entry of the Terraform module's `sinks` variable.
#[derive(Debug, Clone, Deserialize)]
pub struct Destination {
    /// The name by which outboxes and policies refer to the sink.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// A queue's URL, the ARN of a topic or bus, or the parameter or secret that has a webhook's
    /// URL.
    pub target: String,
    #[serde(flatten)]
    pub route: Route,
}

/// The service that a sink sends to.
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

/// Which findings a sink gets. A finding must pass every filter that is set.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Route {
    min_severity: Option<Severity>,
    /// Patterns for the account id, of which one must match.
    accounts: Option<Vec<String>>,
    /// Patterns for the state's path or URL, of which one must match.
    states: Option<Vec<String>>,
    /// Tags that the resource must have in its state, each with a pattern for the value.
    tags: Option<BTreeMap<String, String>>,
}

impl Route {
    /// Whether the finding passes the filters. `tags` are the resource's tags in the state.
    pub fn matches(&self, finding: &Finding, tags: &BTreeMap<&str, &str>) -> bool {
        let matches = |pattern: &String, text: Option<&str>| {
            text.is_some_and(|text| WildMatch::new(pattern).matches(text))
        };
        let allows = |filter: &Option<Vec<String>>, text| {
            filter
                .as_ref()
                .is_none_or(|patterns| patterns.iter().any(|pattern| matches(pattern, text)))
        };
        let mut tag_patterns = self.tags.iter().flatten();
        self.min_severity <= Some(finding.severity)
            && allows(&self.accounts, Some(&finding.account))
            && allows(&self.states, finding.state.as_deref())
            && tag_patterns.all(|(key, pattern)| matches(pattern, tags.get(key.as_str()).copied()))
    }
}
