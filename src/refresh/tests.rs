use serde_json::{Value as Json, json};

use super::masking::Masker;
use super::{Shape, compare, values};
use crate::model::Severity::{self, Critical, High, Low};

fn shape() -> Shape {
    let rule =
        json!(["object", {"name": "string", "port": "number", "cidr_blocks": ["set", "string"]}]);
    Shape::of_type(&json!(["object", {
        "description": "string", "limit": "number", "log_retention": "number", "policy": "string", "password": "string",
        "encryption": ["list", ["object", {"enabled": "bool"}]], "order": ["list", "string"],
        "rule": ["set", rule], "variables": ["map", "string"], "tags": ["map", "string"],
        "environment": ["map", "string"], "arguments": ["map", "string"], "cidr_blocks": ["set", "string"],
    }]))
}

/// Each difference in one line, with its rating.
fn differences(old: Json, new: Json) -> Vec<(String, Option<Severity>)> {
    let found = compare::differences(&shape(), &old, &new, &Masker::of_type("aws_thing"));
    let line = |found: compare::Difference| {
        let place = [Some(found.argument.path), found.argument.block, found.argument.member];
        let value = found.new.map_or("gone".into(), |value| value.to_string());
        let words: Vec<_> = place.into_iter().flatten().chain([value]).collect();
        (words.join(" ").trim().into(), found.risk)
    };
    found.into_iter().map(line).collect()
}

fn policy(principal: Json) -> String {
    let statement = json!({"Effect": "Allow", "Principal": principal, "Action": "s3:GetObject", "Resource": "*"});
    json!({"Statement": [statement]}).to_string()
}

#[test]
fn values_that_mean_the_same_do_not_differ() {
    let rules = [json!({"name": "a", "port": 1}), json!({"name": "b", "port": 2})];
    let account = "arn:aws:iam::111122223333:root";
    for (old, new) in [
        (json!({}), json!({"description": "", "limit": 0, "order": [], "variables": {}})),
        (json!({"rule": rules}), json!({"rule": [rules[1], rules[0]]})),
        (
            json!({"policy": policy(json!({"AWS": account}))}),
            json!({"policy": policy(json!({"AWS": [account]}))}),
        ),
        (json!({"tags": {"a": "b"}}), json!({"tags": {"a": "c"}})),
    ] {
        assert_eq!(differences(old, new), []);
    }
}

#[test]
fn each_leaf_that_differs_is_found_and_rated() {
    let rule = |name, port, range| json!({"name": name, "port": port, "cidr_blocks": [range]});
    let rules = |own| json!({"rule": [own, rule("b", 2, "10.0.0.0/8")]});
    let old_rules = rules(rule("a", 1, "10.0.0.0/8"));
    #[rustfmt::skip]
    let cases = [
        (json!({"limit": 1}), json!({"limit": 2}), "limit 2", None),
        (json!({"description": "a"}), json!({"description": "b"}), "description b", Some(Low)),
        (json!({"order": ["a", "b"]}), json!({"order": ["b", "a"]}), "order b; a", None),
        (json!({"order": ["a", "b"]}), json!({"order": ["a"]}), "order b gone", None),
        (json!({"encryption": [{"enabled": true}]}), json!({"encryption": [{"enabled": false}]}), "encryption.enabled false", Some(High)),
        (json!({"encryption": [{"enabled": true}]}), json!({"encryption": []}), "encryption enabled=true gone", Some(High)),
        (json!({"cidr_blocks": ["10.0.0.0/8"]}), json!({}), "cidr_blocks 10.0.0.0/8 gone", None),
        (json!({"arguments": {"--verbose": ""}}), json!({}), "arguments --verbose gone", None),
        (json!({"log_retention": 90}), json!({"log_retention": 1}), "log_retention 1", Some(High)),
        (old_rules.clone(), rules(rule("a", 3, "10.0.0.0/8")), "rule.port name=a 3", None),
    ];
    for (old, new, line, risk) in cases {
        assert_eq!(differences(old, new), [(line.into(), risk)]);
    }
    let opened = differences(old_rules, rules(rule("a", 1, "0.0.0.0/0")));
    assert_eq!(opened[1], ("rule.cidr_blocks name=a 0.0.0.0/0".into(), Some(Critical)));
    let opened = differences(json!({}), json!({"policy": policy("*".into())}));
    assert_eq!(opened[0].1, Some(Critical));
}

#[test]
fn a_secret_differs_without_being_shown() {
    for (old, new) in [
        (json!({"password": "old-canary"}), json!({"password": "new-canary"})),
        (json!({"variables": {"A": "old-canary"}}), json!({"variables": {"A": "new-canary"}})),
        (json!({}), json!({"variables": {"key": "canary"}})),
        (json!({}), json!({"environment": {"db": "canary"}})),
        (json!({}), json!({"arguments": {"--db-pass": "canary"}})),
        (json!({}), json!({"description": "ssl.key.password=canary"})),
        (json!({"order": []}), json!({"order": ["https://user:canary@example.com"]})),
    ] {
        let found = differences(old, new);
        assert!(found.len() == 1 && !found[0].0.contains("canary"), "{found:?}");
    }
}

#[test]
fn an_attribute_that_the_state_does_not_have_is_not_compared() {
    let stored = json!({"limit": null, "rule": [{"name": "a"}]});
    let live = json!({"limit": 2, "description": "new", "rule": [{"name": "a", "port": 443}]});
    let comparable = values::without_new_attributes(&shape(), &stored, &stored, &live);
    assert_eq!(differences(stored, comparable), [("limit 2".into(), None)]);
}

#[test]
fn an_attribute_that_the_provider_has_renamed_is_compared() {
    let (raw, upgraded) = (json!({"maximum": 1}), json!({"limit": 1}));
    for (limit, expected) in [(1, vec![]), (2, vec![("limit 2".into(), None)])] {
        let live = json!({"limit": limit});
        let comparable = values::without_new_attributes(&shape(), &raw, &upgraded, &live);
        assert_eq!(differences(upgraded.clone(), comparable), expected);
    }
}
