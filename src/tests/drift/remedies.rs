//! The undo command and the adoption that come with a finding.

use std::process::Command;

use serde_json::{Value, json};

use crate::terraform::hcl::parse_expression;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

#[test]
fn each_kind_of_drift_has_its_remedies() {
    let state = [
        group(&[]),
        rule("ssh", "sgr-1", 22, LAN),
        legacy("web", block(443, LAN)),
        instance(json!({})),
    ];
    let groups = json!({"groupSet": {"items": [{"groupId": "sg-1"}, {"groupId": "sg-2"}]}});
    let metadata = json!({"InstanceId": "i-1", "HttpTokens": "optional"});
    let remedies = |records: Vec<Value>| {
        let mut state = state.clone();
        state[3]["instances"][0]["attributes"]["metadata_options"] =
            json!([{"http_tokens": "required"}]);
        let finding = World::new(&state, "").send(&records).only();
        [finding.undo, finding.adopt].map(|remedy| remedy.unwrap_or("-".into())).join("\n") + "\n\n"
    };
    let cases = [
        vec![call(1, "AuthorizeSecurityGroupEgress", permission(25, WORLD))],
        vec![revoke(1, 443, LAN)],
        vec![revoke(1, 22, LAN)],
        vec![revoke(1, 22, LAN), authorize(2, 22, LAN, "sgr-2")],
        vec![edit(1, "sgr-1", 23, LAN)],
        vec![modify(1, json!({"disableApiTermination": {"value": true}}))],
        vec![modify(1, json!({"sourceDestCheck": {"value": false}}))],
        vec![modify(1, groups)],
        vec![call(1, "ModifyInstanceMetadataOptions", metadata)],
        vec![tag(1, "vol-1", "a", "1")],
        vec![terminate(1)],
    ];
    insta::assert_snapshot!(cases.map(remedies).concat());
}

#[test]
fn a_tag_stays_text_in_a_shell_and_in_hcl() {
    let hostile = "it's \"$(echo no)\" `echo no` ${var.x} %{ if } \\ ,Value=x\n!";
    let world = World::new(&[instance(json!({"tags_all": {hostile: hostile}}))], "");
    let finding = world.send(&[tag(1, "i-1", hostile, &format!("{hostile}2"))]).only();

    let script = format!("aws() {{ shift 7; printf %s \"$1\"; }}; {}", finding.undo.unwrap());
    let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(
        serde_json::from_slice::<Value>(&printed).unwrap(),
        json!([{"Key": hostile, "Value": hostile}])
    );

    let adopt = finding.adopt.unwrap();
    let (key, _) = adopt.strip_prefix("set ").unwrap().split_once(" = ").unwrap();
    assert_eq!(parse_expression(key).unwrap().as_str(), Some(hostile));
}
