//! IAM policy documents: a normal form in which equivalent policies are equal, and a check for
//! whether a new policy allows more than the old one.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Map, Value as Json, json};
use wildmatch::WildMatch;

use super::scalar;

/// Condition keys that limit a principal of `*` to particular callers, such as `aws:SourceArn`.
/// They are in lower case, without the service prefix.
#[rustfmt::skip]
const NARROWING_KEYS: [&str; 15] = [
    "sourcearn", "sourceaccount", "sourceowner", "sourceorgid", "sourcevpc", "sourcevpce", "sourceip",
    "principalarn", "principalaccount", "principalorgid", "principalorgpaths", "userid",
    "calleraccount", "dataaccesspointaccount", "dataaccesspointarn",
];

/// An identity, resource or trust policy in normal form.
#[derive(Debug, Default, PartialEq)]
pub struct Policy {
    /// Everything but the statements: `Version` and `Id`.
    head: Map<String, Json>,
    /// The statements, each in normal form, sorted and without duplicates.
    pub statements: Vec<Json>,
}

/// How much more a new policy allows than the old one, from least to most serious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Widening {
    /// It allows something new, or drops a `Deny`.
    Some,
    /// It allows any principal, with no condition that limits who.
    ToAnyone,
    /// It gives an identity every action, or every IAM action, on every resource.
    ToAdministrator,
}

/// Reads a JSON document that is given either directly or encoded in a string.
pub fn document(json: &Json) -> Option<Json> {
    match json {
        Json::String(text) => serde_json::from_str(text).ok(),
        json => Some(json.clone()),
    }
}

impl Policy {
    /// Reads a policy and puts it in normal form. Returns `None` if it is not a policy document.
    pub fn parse(json: &Json) -> Option<Self> {
        let Json::Object(mut head) = document(json)? else { return None };
        let statements = match head.remove("Statement") {
            Some(Json::Array(statements)) => statements,
            one => one.into_iter().collect(),
        };
        let mut statements: Vec<_> =
            statements.iter().map(normalize_statement).collect::<Option<_>>()?;
        statements.sort_by_cached_key(Json::to_string);
        statements.dedup();
        head.retain(|_, value| scalar(value).is_some_and(|text| !text.is_empty()));
        Some(Self { head, statements })
    }

    /// The most serious thing that this policy allows and `old` did not, if there is any.
    pub fn widens(&self, old: &Self) -> Option<Widening> {
        let newly_allowed = self
            .with_effect("Allow")
            .filter(|allow| !old.with_effect("Allow").any(|old_allow| covers(old_allow, allow)));
        let lost_a_deny = old
            .with_effect("Deny")
            .any(|old_deny| !self.with_effect("Deny").any(|deny| covers(deny, old_deny)));
        newly_allowed.map(widening).chain(lost_a_deny.then_some(Widening::Some)).max()
    }

    /// The policy as text to send to AWS. IAM requires `Version` before `Statement`, and rejects a
    /// bare `"Principal": "*"` in a role's trust policy.
    pub fn for_aws(&self) -> String {
        let mut statements = self.statements.clone();
        for statement in &mut statements {
            // A statement with no `Resource` is from a trust policy.
            if statement["Resource"].is_null() && statement["Principal"] == "*" {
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

/// The normal form as JSON. A policy with no statements prints as nothing, so it equals no policy.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut whole = self.head.clone();
        whole.insert("Statement".into(), self.statements.clone().into());
        if self.statements.is_empty() { Ok(()) } else { Json::Object(whole).fmt(f) }
    }
}

/// Sorts each list in a statement, and drops empty elements such as `"Sid": ""`.
fn normalize_statement(json: &Json) -> Option<Json> {
    let element = |(key, value): (&String, &Json)| {
        let value = match key.as_str() {
            "Principal" | "NotPrincipal" => normalize_principals(value),
            "Condition" => map_values(value, |operands| {
                map_values(operands, |operand| one_or_list(texts(operand)))
            }),
            _ => one_or_list(texts(value)),
        };
        (value != "" && value != json!([]) && value != json!({})).then(|| (key.clone(), value))
    };
    Some(json.as_object()?.iter().filter_map(element).collect())
}

/// Shortens `{"AWS": "*"}` to `*`, and `arn:aws:iam::111122223333:root` to the account id. AWS
/// treats each pair as the same.
fn normalize_principals(json: &Json) -> Json {
    let account =
        |text: String| match text.strip_suffix(":root").and_then(|arn| arn.rsplit_once("::")) {
            Some((_, account)) => account.to_owned(),
            None => text,
        };
    match map_values(json, |ids| one_or_list(texts(ids).into_iter().map(account).collect())) {
        _ if *json == "*" => "*".into(),
        anyone if anyone == json!({"AWS": "*"}) || anyone == json!({"*": "*"}) => "*".into(),
        principals => principals,
    }
}

/// Converts each value of a JSON object, and keeps the keys.
fn map_values(object: &Json, convert: impl Fn(&Json) -> Json) -> Json {
    let entries = object.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.clone(), convert(value))).collect()
}

/// Every scalar in some JSON, at any depth, as text.
fn texts(json: &Json) -> BTreeSet<String> {
    match json {
        Json::Array(elements) => elements.iter().flat_map(texts).collect(),
        Json::Object(entries) => entries.values().flat_map(texts).collect(),
        one => scalar(one).into_iter().collect(),
    }
}

/// Writes a list of one as a plain string, since IAM treats `["a"]` and `"a"` alike.
fn one_or_list(mut texts: BTreeSet<String>) -> Json {
    if texts.len() == 1 { texts.pop_first().into() } else { texts.into_iter().collect() }
}

/// Whether the statement `wide` applies to every request that `narrow` does.
fn covers(wide: &Json, narrow: &Json) -> bool {
    let includes = |key: &str| {
        let patterns: Vec<_> =
            texts(&wide[key]).iter().map(|pattern| WildMatch::new(pattern)).collect();
        let given = texts(&narrow[key]);
        given.is_empty() == patterns.is_empty()
            && given.iter().all(|text| patterns.iter().any(|pattern| pattern.matches(text)))
    };
    ["Action", "Resource", "Principal"].into_iter().all(includes)
        && ["NotAction", "NotResource", "NotPrincipal"].iter().all(|key| wide[key] == narrow[key])
        && (wide["Condition"].is_null() || wide["Condition"] == narrow["Condition"])
}

/// Rates a new `Allow` statement.
fn widening(allow: &Json) -> Widening {
    let has = |key: &str, wanted: &[&str]| {
        texts(&allow[key]).iter().any(|text| wanted.contains(&text.as_str()))
    };
    let anyone = has("Principal", &["*"]) || !allow["NotPrincipal"].is_null();
    let everything = has("Action", &["*", "*:*", "iam:*"]) && has("Resource", &["*"]);
    if anyone && !is_narrowed(&allow["Condition"]) {
        Widening::ToAnyone
    } else if everything && allow["Principal"].is_null() {
        Widening::ToAdministrator
    } else {
        Widening::Some
    }
}

/// Whether a `Condition` limits who can call. Operators such as `StringNotEquals` and
/// `ArnLikeIfExists` do not count, because a stranger can satisfy them.
fn is_narrowed(condition: &Json) -> bool {
    let operators = condition.as_object().into_iter().flatten();
    let positive = operators
        .filter(|(name, _)| !["Not", "IfExists", "Null"].iter().any(|word| name.contains(word)));
    let mut tests = positive.flat_map(|(_, operands)| operands.as_object().into_iter().flatten());
    tests.any(|(key, values)| {
        let key = key.rsplit(':').next().unwrap_or_default().to_ascii_lowercase();
        let matches_anyone = |value: &String| value == "*" || value.ends_with("/0");
        NARROWING_KEYS.contains(&key.as_str()) && !texts(values).iter().any(matches_anyone)
    })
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
