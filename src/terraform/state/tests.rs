//! Tests that each state format gives the same resources, and that other files are refused.

use serde_json::{Value, json};

use super::*;

/// The address, provider, first ingress port, tags and secrets of the state's one resource.
fn summarize(state: &Value) -> Value {
    let json = state.to_string();
    assert!(looks_like_state(json.as_bytes()));
    let [resource] = &State::parse(json.as_bytes()).unwrap().resources[..] else {
        panic!("{state}")
    };
    let secrets: Vec<_> = resource.secrets().map(|(_, secret)| secret).collect();
    json!([
        resource.address,
        resource.provider,
        resource.text("ingress.to_port"),
        resource.get("tags"),
        secrets
    ])
}

fn attributes() -> Value {
    json!({"ingress": [{"to_port": 22}], "tags": {"a.b": "c"}})
}

fn flat() -> Value {
    json!({"ingress.#": "1", "ingress.2617.to_port": "22", "tags.%": "1", "tags.a.b": "c"})
}

#[test]
fn version_4_gives_only_current_managed_objects() {
    let secret = json!([{"type": "get_attr", "value": "tags"}, {"type": "index", "value": {"value": "a.b"}}]);
    for (key, attributes) in [("attributes", attributes()), ("attributes_flat", flat())] {
        let state = json!({"version": 4, "serial": 1, "lineage": "l", "resources": [
            {"mode": "data", "type": "aws_x", "name": "read", "instances": [{key: attributes}]},
            {"mode": "managed", "type": "random_id", "name": "other", "instances": [{key: attributes}]},
            {"module": "module.a[\"x\"]", "mode": "managed", "type": "aws_x", "name": "y", "instances": [
                {"index_key": 0, "deposed": "0000abcd", key: attributes},
                {"index_key": 0, "status": "tainted", key: attributes, "sensitive_attributes": [secret],
                 "provider": "provider[\"hashicorp/aws\"].each[\"eu\"]"},
            ]},
        ]});
        assert_eq!(
            summarize(&state),
            json!(["module.a[\"x\"].aws_x.y[0]", "aws.each", "22", {"a.b": "c"}, ["c"]])
        );
    }
}

#[test]
fn version_3_gives_only_current_managed_objects() {
    let entry =
        json!({"provider": "provider.aws.west", "primary": {"id": "x-1", "attributes": flat()}});
    let resources =
        json!({"aws_x.y.1": entry, "data.aws_x.y": entry, "aws_x.gone": {"primary": null}});
    let state = json!({"version": 3, "serial": 1, "lineage": "l", "modules": [
        {"path": ["root"], "resources": {}}, {"path": ["root", "a", "b"], "resources": resources},
    ]});
    assert_eq!(
        summarize(&state),
        json!(["module.a.module.b.aws_x.y[1]", "aws.west", "22", {"a.b": "c"}, []])
    );
}

#[test]
fn show_output_gives_only_current_managed_objects() {
    let instance = |mode, deposed: Value| {
        json!({"mode": mode, "type": "aws_x", "name": "y", "index": "k", "deposed_key": deposed,
               "values": attributes(), "sensitive_values": {"ingress": [{}], "tags": {"a.b": true}}})
    };
    let resources = [
        instance("managed", Value::Null),
        instance("data", Value::Null),
        instance("managed", json!("0a")),
    ];
    let module = json!({"child_modules": [{"address": "module.a[0]", "resources": resources}]});
    let state = json!({"format_version": "1.0", "values": {"root_module": module}});
    assert_eq!(
        summarize(&state),
        json!(["module.a[0].aws_x.y[\"k\"]", "", "22", {"a.b": "c"}, ["c"]])
    );
}

#[test]
fn flat_attributes_become_nested_values() {
    let flat = json!({
        "list.#": "2", "list.10": "b", "list.2": "a", "none.#": "0", "old.#": "1", "old.Name": "x",
        "set.#": "1", "set.7.map.%": "1", "set.7.map.0": "zero", "set.7.ids.#": "1", "set.7.ids.9": "i",
    });
    let nested = json!({"list": ["a", "b"], "none": [], "old": {"Name": "x"}, "set": [{"map": {"0": "zero"}, "ids": ["i"]}]});
    assert_eq!(Value::from(flat::unflatten(&serde_json::from_value(flat).unwrap())), nested);
}

#[test]
fn refusals_name_the_cause() {
    for (state, cause) in [
        (r#"{"version": 5, "lineage": "l"}"#, "state version 5"),
        (r#"{"format_version": "1.2", "planned_values": {}}"#, "this is a plan"),
        (r#"{"version": 3, "backend": {}}"#, "not a Terraform state"),
        ("[]", "not a Terraform state"),
        ("{\n\"version\": 4,", "line 2: the JSON is cut short"),
        (
            r#"{"version": 4, "lineage": "l", "resources":
                [{"module": "a b", "mode": "managed", "type": "aws_x", "name": "y"}]}"#,
            "the module of aws_x.y is not a Terraform address",
        ),
        (r#"{"version": "hunter2"}"#, "a field has the wrong type"),
    ] {
        let error = State::parse(state.as_bytes()).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_cut_outside_the_resources_list_is_refused() {
    let block = r#"{"mode": "managed", "type": "aws_x", "name": "y", "instances": [{}]}"#;
    for (opening, is_valid) in [
        (r#""version": 4, "resources""#, true),
        (r#""version": 4, "resources": [], "others""#, false),
        (r#""version": 3, "modules": [], "resources""#, false),
    ] {
        let json = format!(r#"{{"lineage": "l", {opening}: [{block}, {block}]}}"#);
        let (end, _) = chunks::cut(json.as_bytes()).unwrap();
        let first = chunks::complete(json[..end].into(), true, false);
        assert_eq!(State::parse(&first).is_ok(), is_valid, "{opening}");
    }
}
