//! The `[[ignore]]` and `[[severity]]` rules, which select findings to ignore or to rate
//! differently.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, de::Error};
use toml::Spanned;
use wildmatch::WildMatch;

use crate::model::unversioned;
use crate::model::{Finding, Severity};
use crate::terraform::address::Address;

/// An `[[ignore]]` or `[[severity]]` rule. It applies to a finding that matches all of its
/// selectors, which are the fields from `address` to `region`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    address: Option<Spanned<Patterns>>,
    /// The resource type, such as `aws_instance`.
    #[serde(rename = "type")]
    kind: Option<Spanned<Patterns>>,
    /// The attribute or its outer block: `metadata_options` matches `metadata_options.http_tokens`.
    attribute: Option<Spanned<Patterns>>,
    /// A tag's key.
    tag: Option<Spanned<Patterns>>,
    /// The actor's person, ARN, role or tool.
    actor: Option<Spanned<Patterns>>,
    event: Option<Spanned<Patterns>>,
    account: Option<Spanned<Patterns>>,
    region: Option<Spanned<Patterns>>,

    /// The severity that a `[[severity]]` rule gives.
    pub level: Option<Severity>,
    /// Why the rule exists. An `[[ignore]]` rule must have one.
    pub reason: Option<String>,
    /// The last day, in UTC, on which the rule applies.
    #[serde(default, deserialize_with = "date")]
    pub expires: Option<Date>,
}

/// One selector of a rule, as it is written in the file.
pub struct Selector<'a> {
    pub key: &'static str,
    pub patterns: &'a [String],
    pub line: usize,
}

/// A selector's value: one pattern or a list of alternatives, with `*` and `?` as wildcards.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string in quotes, or a list of them")]
enum Patterns {
    One(String),
    Any(Vec<String>),
}

impl Patterns {
    fn list(&self) -> &[String] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Any(patterns) => patterns,
        }
    }

    fn matches(&self, text: &str) -> bool {
        self.list().iter().any(|pattern| WildMatch::new(pattern).matches(text))
    }
}

impl Rule {
    /// What is wrong with this as an `[[ignore]]` rule, if anything.
    pub fn mistake_as_ignore_rule(&self) -> Option<&'static str> {
        if self.reason.as_deref().is_none_or(|reason| reason.trim().is_empty()) {
            Some("this rule needs a `reason`")
        } else if self.level.is_some() {
            Some("`level` belongs in a [[severity]] rule")
        } else {
            self.missing_selector()
        }
    }

    /// What is wrong with this as a `[[severity]]` rule, if anything.
    pub fn mistake_as_severity_rule(&self) -> Option<&'static str> {
        if self.level.is_none() {
            Some("this rule needs a `level`: low, medium, high or critical")
        } else {
            self.missing_selector()
        }
    }

    fn missing_selector(&self) -> Option<&'static str> {
        let has_none = self.selectors().iter().all(|selector| selector.is_none());
        has_none
            .then_some("this rule would match every finding; give it a selector, such as `address`")
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|last_day| last_day < TimeZone::UTC.to_datetime(now).date())
    }

    pub fn applies_to(&self, finding: &Finding) -> bool {
        let Finding { address, attribute, actor, .. } = finding;
        let address = address.as_deref();
        let attribute = attribute.as_deref();
        // Only a `type` selector needs the address parsed.
        let parsed = self.kind.as_ref().and(address).and_then(|text| text.parse::<Address>().ok());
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
            &[Some(&finding.event), Some(unversioned(&finding.event))],
            &[Some(&finding.account)],
            &[Some(&finding.region)],
        ];
        self.selectors().into_iter().zip(texts).all(|(selector, texts)| {
            selector.as_ref().is_none_or(|patterns| {
                texts.iter().flatten().any(|text| patterns.as_ref().matches(text))
            })
        })
    }

    /// The selectors that are set. `line_at` gives the line of an offset in the file.
    pub fn written_selectors(&self, line_at: impl Fn(usize) -> usize) -> Vec<Selector<'_>> {
        let keys = ["address", "type", "attribute", "tag", "actor", "event", "account", "region"];
        let set = keys.into_iter().zip(self.selectors()).filter_map(|(key, selector)| {
            let selector = selector.as_ref()?;
            let line = line_at(selector.span().start);
            Some(Selector { key, patterns: selector.as_ref().list(), line })
        });
        set.collect()
    }

    fn selectors(&self) -> [&Option<Spanned<Patterns>>; 8] {
        let Self { address, kind, attribute, tag, actor, event, account, region, .. } = self;
        [address, kind, attribute, tag, actor, event, account, region]
    }
}

/// Reads a TOML date, with or without quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().into(),
    };
    text.parse().map(Some).map_err(|_| D::Error::custom("expected a date such as 2027-01-31"))
}
