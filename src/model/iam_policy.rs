//! IAM policy documents: one spelling for all equivalent ones, and what a new one gives away.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Map, Value as Json, json};
use wildmatch::WildMatch;

use super::scalar;

/// Conditions on these keys narrow "anyone" to someone.
#[rustfmt::skip]
const NARROWING: [&str; 15] = [
    "sourcearn", "sourceaccount", "sourceowner", "sourceorgid", "sourcevpc", "sourcevpce", "sourceip",
    "principalarn", "principalaccount", "principalorgid", "principalorgpaths", "userid",
    "calleraccount", "dataaccesspointaccount", "dataaccesspointarn",
];

#[derive(Debug, Default, PartialEq)]
pub struct Policy {
    /// `Version` and `Id`.
    head: Map<String, Json>,
    pub statements: Vec<Json>,
}

/// Ordered by how much it matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Widening {
    Some,
    ToAnyone,
    ToAdministrator,
}

/// JSON that may come as itself or in a string.
pub fn document(json: &Json) -> Option<Json> {
    match json {
        Json::String(text) => serde_json::from_str(text).ok(),
        json => Some(json.clone()),
    }
}

impl Policy {
    pub fn parse(json: &Json) -> Option<Self> {
        let Json::Object(mut head) = document(json)? else { return None };
        let statements = match head.remove("Statement") {
            Some(Json::Array(statements)) => statements,
            one => one.into_iter().collect(),
        };
        let mut statements: Vec<_> = statements.iter().map(statement).collect::<Option<_>>()?;
        statements.sort_by_cached_key(Json::to_string);
        statements.dedup();
        head.retain(|_, value| scalar(value).is_some_and(|text| !text.is_empty()));
        Some(Self { head, statements })
    }

    /// The worst that this policy allows and `old` did not.
    pub fn widens(&self, old: &Self) -> Option<Widening> {
        let new = self
            .with_effect("Allow")
            .filter(|it| !old.with_effect("Allow").any(|was| covers(was, it)));
        let mut lost = old.with_effect("Deny");
        let lost = lost.any(|was| !self.with_effect("Deny").any(|it| covers(it, was)));
        new.map(widening).chain(lost.then_some(Widening::Some)).max()
    }

    /// The text for a call. IAM wants `Version` before `Statement`, and no bare `*` in a role's trust.
    pub fn for_aws(&self) -> String {
        let mut statements = self.statements.clone();
        for statement in statements.iter_mut().filter(|it| it["Resource"].is_null()) {
            if statement["Principal"] == "*" {
                statement["Principal"] = json!({"AWS": "*"});
            }
        }
        let head = self.head.iter().rev().map(|(key, value)| format!("{}:{value},", json!(key)));
        format!(r#"{{{}"Statement":{}}}"#, head.collect::<String>(), json!(statements))
    }

    fn with_effect(&self, effect: &str) -> impl Iterator<Item = &Json> {
        self.statements.iter().filter(move |statement| statement["Effect"] == effect)
    }
}

/// A policy with no statements is no policy.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut whole = self.head.clone();
        whole.insert("Statement".into(), self.statements.clone().into());
        if self.statements.is_empty() { Ok(()) } else { Json::Object(whole).fmt(f) }
    }
}

fn statement(json: &Json) -> Option<Json> {
    let element = |(key, value): (&String, &Json)| {
        let value = match key.as_str() {
            "Principal" | "NotPrincipal" => principals(value),
            "Condition" => each(value, |operands| each(operands, |it| list(texts(it)))),
            _ => list(texts(value)),
        };
        (value != "" && value != json!([]) && value != json!({})).then(|| (key.clone(), value))
    };
    Some(json.as_object()?.iter().filter_map(element).collect())
}

/// `*` is `{"AWS": "*"}`, and an account's id is the ARN of its root.
fn principals(json: &Json) -> Json {
    let account =
        |text: String| match text.strip_suffix(":root").and_then(|it| it.rsplit_once("::")) {
            Some((_, account)) => account.to_owned(),
            None => text,
        };
    match each(json, |ids| list(texts(ids).into_iter().map(account).collect())) {
        _ if *json == "*" => "*".into(),
        anyone if anyone == json!({"AWS": "*"}) || anyone == json!({"*": "*"}) => "*".into(),
        some => some,
    }
}

fn each(object: &Json, convert: impl Fn(&Json) -> Json) -> Json {
    let entries = object.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.clone(), convert(value))).collect()
}

fn texts(json: &Json) -> BTreeSet<String> {
    match json {
        Json::Array(elements) => elements.iter().flat_map(texts).collect(),
        Json::Object(entries) => entries.values().flat_map(texts).collect(),
        one => scalar(one).into_iter().collect(),
    }
}

/// A list of one is that one.
fn list(mut texts: BTreeSet<String>) -> Json {
    if texts.len() == 1 { texts.pop_first().into() } else { texts.into_iter().collect() }
}

/// Whether the first statement applies wherever the second does.
fn covers(wide: &Json, narrow: &Json) -> bool {
    let includes = |key: &str| {
        let patterns: Vec<_> = texts(&wide[key]).iter().map(|it| WildMatch::new(it)).collect();
        let given = texts(&narrow[key]);
        given.is_empty() == patterns.is_empty()
            && given.iter().all(|it| patterns.iter().any(|pattern| pattern.matches(it)))
    };
    ["Action", "Resource", "Principal"].into_iter().all(includes)
        && ["NotAction", "NotResource", "NotPrincipal"].iter().all(|key| wide[key] == narrow[key])
        && (wide["Condition"].is_null() || wide["Condition"] == narrow["Condition"])
}

fn widening(allow: &Json) -> Widening {
    let has = |key: &str, wanted: &[&str]| {
        texts(&allow[key]).iter().any(|it| wanted.contains(&it.as_str()))
    };
    let anyone = has("Principal", &["*"]) || !allow["NotPrincipal"].is_null();
    let everything = has("Action", &["*", "*:*", "iam:*"]) && has("Resource", &["*"]);
    match allow["Principal"].is_null() {
        _ if anyone && !is_narrowed(&allow["Condition"]) => Widening::ToAnyone,
        true if everything => Widening::ToAdministrator,
        _ => Widening::Some,
    }
}

fn is_narrowed(condition: &Json) -> bool {
    let operators = condition.as_object().into_iter().flatten();
    let positive = operators
        .filter(|(name, _)| !["Not", "IfExists", "Null"].iter().any(|it| name.contains(it)));
    positive.flat_map(|(_, operands)| operands.as_object().into_iter().flatten()).any(
        |(key, values)| {
            let key = key.rsplit(':').next().unwrap_or_default().to_ascii_lowercase();
            let is_all = |value: &String| value == "*" || value.ends_with("/0");
            NARROWING.contains(&key.as_str()) && !texts(values).iter().any(is_all)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(statements: Json) -> Policy {
        Policy::parse(&json!({"Version": "2012-10-17", "Statement": statements})).unwrap()
    }

    #[test]
    fn spellings_of_one_policy_are_equal() {
        let plain = json!([
            {"Effect": "Allow", "Action": ["a:B", "a:C"], "Principal": {"AWS": "111122223333"}},
            {"Effect": "Deny", "Action": "*", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": "false"}}},
        ]);
        let fancy = json!([
            {"Sid": "", "Effect": "Deny", "Action": ["*"], "Principal": {"AWS": ["*"]}, "Condition": {"Bool": {"aws:SecureTransport": [false]}}},
            {"Effect": "Allow", "Action": ["a:C", "a:B", "a:C"], "Principal": {"AWS": ["arn:aws:iam::111122223333:root"]}, "Condition": {}},
        ]);
        assert_eq!(policy(plain.clone()), policy(fancy));
        assert_ne!(policy(plain.clone()), policy(plain[0].clone()));
        assert_eq!(Policy::parse(&policy(plain.clone()).to_string().into()), Some(policy(plain)));
        assert_eq!(Policy::parse(&"not JSON".into()), None);
    }

    #[test]
    fn a_call_gets_the_spelling_that_iam_accepts() {
        let trust = policy(json!({"Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}));
        assert_eq!(
            trust.for_aws(),
            r#"{"Version":"2012-10-17","Statement":[{"Action":"sts:AssumeRole","Principal":{"AWS":"*"}}]}"#
        );
        assert_eq!(Policy::parse(&trust.for_aws().into()), Some(trust));
    }

    #[test]
    fn only_what_is_newly_allowed_widens() {
        let allow = |action: &str| json!({"Effect": "Allow", "Action": action, "Resource": "*"});
        let deny = json!({"Effect": "Deny", "Action": "s3:Delete*", "Resource": "*"});
        let anyone = |condition| json!({"Effect": "Allow", "Action": "sqs:*", "Principal": "*", "Condition": condition});
        let old = policy(json!([allow("s3:Get*"), deny]));
        for (new, widening) in [
            (allow("s3:GetObject"), None),
            (allow("s3:*"), Some(Widening::Some)),
            (allow("*"), Some(Widening::ToAdministrator)),
            (
                anyone(json!({"ArnEquals": {"aws:SourceArn": "arn:aws:sns:::t"}})),
                Some(Widening::Some),
            ),
            (
                anyone(json!({"StringNotEquals": {"aws:SourceAccount": "1"}})),
                Some(Widening::ToAnyone),
            ),
            (anyone(json!({"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}})), Some(Widening::ToAnyone)),
            (anyone(json!({"Bool": {"aws:SecureTransport": true}})), Some(Widening::ToAnyone)),
        ] {
            assert_eq!(policy(json!([new, deny])).widens(&old), widening, "{new}");
        }
        assert_eq!(policy(allow("s3:Get*")).widens(&old), Some(Widening::Some));
    }
}
