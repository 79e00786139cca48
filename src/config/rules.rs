//! Rules that pick out findings, to ignore them or to rate them otherwise.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, de::Error};
use wildmatch::WildMatch;

use crate::model::{Finding, Severity};
use crate::terraform::address::Address;

/// A rule applies to a finding that matches every selector that it has.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    address: Option<Patterns>,
    #[serde(rename = "type")]
    kind: Option<Patterns>,
    attribute: Option<Patterns>,
    tag: Option<Patterns>,
    actor: Option<Patterns>,
    event: Option<Patterns>,
    account: Option<Patterns>,
    region: Option<Patterns>,

    pub level: Option<Severity>,
    pub reason: Option<String>,
    /// The last day, in UTC, on which the rule applies.
    #[serde(default, deserialize_with = "date")]
    pub expires: Option<Date>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string in quotes, or a list of them")]
enum Patterns {
    One(String),
    Any(Vec<String>),
}

impl Patterns {
    fn matches(&self, text: &str) -> bool {
        let matches = |pattern: &String| WildMatch::new(pattern).matches(text);
        match self {
            Self::One(pattern) => matches(pattern),
            Self::Any(patterns) => patterns.iter().any(matches),
        }
    }
}

impl Rule {
    pub fn selects_anything(&self) -> bool {
        self.selectors().iter().all(|selector| selector.is_none())
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|last| last < TimeZone::UTC.to_datetime(now).date())
    }

    pub fn applies_to(&self, finding: &Finding) -> bool {
        let Finding { address, attribute, actor, .. } = finding;
        let (address, attribute) = (address.as_deref(), attribute.as_deref());
        let parsed = self.kind.as_ref().and(address).and_then(|it| it.parse::<Address>().ok());
        let split = attribute.and_then(|attribute| attribute.split_once('.'));
        // What each selector may match, in the order of `selectors`.
        let texts: [&[Option<&str>]; 8] = [
            &[address],
            &[parsed.as_ref().and_then(Address::kind)],
            &[attribute, split.map(|(outer, _)| outer)],
            &[split.filter(|(outer, _)| *outer == "tags").map(|(_, key)| key)],
            &[
                Some(&actor.person),
                actor.arn.as_deref(),
                actor.role.as_deref(),
                actor.tool.as_deref(),
            ],
            &[Some(&finding.event)],
            &[Some(&finding.account)],
            &[Some(&finding.region)],
        ];
        self.selectors().into_iter().zip(texts).all(|(selector, texts)| {
            selector
                .as_ref()
                .is_none_or(|patterns| texts.iter().flatten().any(|it| patterns.matches(it)))
        })
    }

    fn selectors(&self) -> [&Option<Patterns>; 8] {
        let Self { address, kind, attribute, tag, actor, event, account, region, .. } = self;
        [address, kind, attribute, tag, actor, event, account, region]
    }
}

/// TOML's own date, or one in quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().into(),
    };
    text.parse().map(Some).map_err(|_| D::Error::custom("expected a date such as 2027-01-31"))
}
