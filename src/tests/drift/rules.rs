//! Security group rules: every form of request, and every way of declaring them.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const AUTHORIZE: &str = "AuthorizeSecurityGroupIngress";
const OPENED: &str = "group: added ingress _ > tcp 8080 from 0.0.0.0/0; open critical";

/// A group with an inline rule for port 22, and its code.
fn inline() -> World {
    World::new(&[group(&[block(22, LAN)])], &group_code(&[(22, LAN)]))
}

/// A group whose rule for port 22 is a separate resource, without the code.
fn separate() -> World {
    World::new(&[group(&[]), rule("ssh", "sgr-1", 22, LAN)], "")
}

/// A call on the rule for port 22 from `peers`.
fn from_peer(second: i64, event: &str, peers: Value) -> Value {
    let item = with(json!({"ipProtocol": "6", "fromPort": 22, "toPort": 22}), peers);
    call(second, event, json!({"groupId": "sg-1", "ipPermissions": {"items": [item]}}))
}

#[test]
fn every_form_of_request_gives_the_same_rule() {
    let flat = json!({"ipPermissions": {}, "ipProtocol": "tcp", "fromPort": "8080", "toPort": 8080.0, "cidrIp": WORLD});
    let mut omitted = authorize(1, 8080, WORLD, "sgr-9");
    omitted["requestParameters"] =
        json!({"omitted": "true", "reason": "requestParameters too large"});
    omitted["responseElements"]["securityGroupRuleSet"]["items"][0]["groupId"] = "sg-1".into();
    for record in [
        call(1, AUTHORIZE, permission(8080, WORLD)),
        call(1, AUTHORIZE, with(json!({"groupId": "sg-1"}), flat.clone())),
        call(1, AUTHORIZE, with(json!({"groupName": "web"}), flat)),
        call(1, AUTHORIZE, permission(8080, WORLD).to_string().into()),
        omitted,
    ] {
        inline().send(&[record]).expect(&[&format!("{OPENED} reverts")]);
    }
}

#[test]
fn a_rule_that_is_not_understood_is_touched_beside_one_that_is() {
    let mut request = permission(8080, WORLD);
    let obscure = with(request["ipPermissions"]["items"][0].clone(), json!({"fromPort": "n/a"}));
    request["ipPermissions"]["items"].as_array_mut().unwrap().push(obscure);
    let expected = [&format!("{OPENED} reverts"), "group: touched _ _ > _; open high unknown"];
    inline().send(&[call(1, AUTHORIZE, request)]).expect(&expected);
}

#[test]
fn peers_of_every_kind_match_their_declarations() {
    let peers = json!({"self": true, "security_groups": ["111122223333/sg-2"], "prefix_list_ids": ["pl-1"], "cidr_blocks": []});
    for (peers_sent, peer) in [
        (json!({"groups": {"items": [{"groupId": "sg-1"}]}}), "sg-1"),
        (json!({"groups": {"items": [{"groupName": "web"}]}}), "sg-1"),
        (json!({"groups": {"items": [{"userId": "111122223333", "groupId": "sg-2"}]}}), "sg-2"),
        (json!({"prefixListIds": {"items": [{"prefixListId": "pl-1"}]}}), "pl-1"),
    ] {
        let world = World::new(&[group(&[with(block(22, LAN), peers.clone())])], "");
        world.send(&[from_peer(1, "RevokeSecurityGroupIngress", peers_sent.clone())]);
        world.expect(&[&format!(
            "group: removed ingress tcp 22 from {peer} > _; open medium reverts"
        )]);
        world.send(&[from_peer(2, AUTHORIZE, peers_sent)]).expect(&[]);
    }
}

#[test]
fn a_name_reaches_only_groups_that_may_be_in_the_default_vpc() {
    let by_name = call(1, "DeleteSecurityGroup", json!({"groupName": "web"}));
    let named = |name, id| {
        object("aws_security_group", name, id, json!({"name": "web", "vpc_id": "vpc-1"}))
    };
    let vpc = object("aws_vpc", "vpc", "vpc-1", json!({"cidr_block": "10.0.0.0/16"}));
    let world = World::new(&[group(&[]), named("other", "sg-2"), vpc], "");
    world
        .send(std::slice::from_ref(&by_name))
        .expect(&["group: deleted _ sg-1 > _; open high reverts"]);

    let ambiguous = World::new(&[group(&[]), named("other", "sg-2")], "");
    let touched =
        ["group", "other"].map(|name| format!("{name}: touched _ _ > _; open high unknown"));
    ambiguous.send(&[by_name]).expect(&[&touched[0], &touched[1]]);
}

#[test]
fn the_same_id_elsewhere_is_another_object() {
    for elsewhere in
        [json!({"awsRegion": "eu-west-1"}), json!({"recipientAccountId": "111122223333"})]
    {
        let world = World::new(&[group(&[]), legacy("ssh", block(22, LAN))], "");
        world.send(&[with(revoke(1, 22, LAN), elsewhere)]).expect(&[]);
    }
}

#[test]
fn a_revoke_that_matched_nothing_is_not_drift() {
    let unmatched = json!({"unknownIpPermissionSet": permission(22, LAN)["ipPermissions"]});
    for response in [unmatched, json!({"_return": false})] {
        inline()
            .send(&[with(revoke(1, 22, LAN), json!({"responseElements": response}))])
            .expect(&[]);
    }
}

#[test]
fn an_undeclared_rule_is_followed_by_its_id() {
    let world = separate();
    world.send(&[authorize(1, 9000, LAN, "sgr-9"), edit(2, "sgr-9", 8080, WORLD)]);
    world.expect(&[&format!("{OPENED} blind")]);
    world.send(&[revoke_id(3, "sgr-9")]).expect(&[]);
}

#[test]
fn a_declared_rule_is_followed_through_its_edits() {
    let world = separate();
    world.send(&[edit(1, "sgr-1", 22, "10.1.0.0/16")]);
    world.expect(&["ssh: changed ingress tcp 22 from 10.0.0.0/8 > tcp 22 from 10.1.0.0/16; open medium reverts"]);
    world.send(&[edit(2, "sgr-1", 22, LAN)]).expect(&[]);
    world.send(&[edit(3, "sgr-1", 23, WORLD), revoke(4, 23, WORLD)]);
    world.expect(&["ssh: removed ingress tcp 22 from 10.0.0.0/8 > _; open medium reverts"]);
}

#[test]
fn a_rule_typed_in_again_is_lost_to_terraform_even_where_no_id_is_logged() {
    let world = separate();
    world.send(&[revoke(1, 22, LAN), call(2, AUTHORIZE, permission(22, LAN))]);
    assert_eq!(world.only().actual.unwrap(), "tcp 22 from 10.0.0.0/8 under another id");
}

#[test]
fn an_edit_by_an_unknown_id_is_drift_until_the_inline_rule_is_back() {
    let edited = "group: changed ingress _ > tcp 3306 from 0.0.0.0/0; open critical reverts";
    let world = inline();
    world.send(&[edit(1, "sgr-7", 22, LAN)]).expect(&[]);

    let world = inline();
    world.send(&[edit(1, "sgr-7", 3306, WORLD)]).expect(&[edited]);
    world.send(&[edit(2, "sgr-7", 22, LAN)]).expect(&[]);

    // Revoking it closes the port, and may leave a declared rule missing.
    let world = inline();
    world.send(&[edit(1, "sgr-7", 3306, WORLD), revoke(2, 3306, WORLD)]);
    world.expect(&["group: touched ingress _ > _; open high unknown"]);
    world.send(&[authorize(3, 22, LAN, "sgr-8")]).expect(&[]);
}

#[test]
fn an_unknown_id_is_harmless_to_revoke_only_where_every_declared_id_is_known() {
    separate().send(&[revoke_id(1, "sgr-7")]).expect(&[]);
    inline()
        .send(&[revoke_id(1, "sgr-7")])
        .expect(&["group: touched ingress _ > _; open high unknown"]);

    let listed = json!({"security_group_id": "sg-1", "ingress_rule_ids": ["sgr-7"]});
    let world = World::new(
        &[group(&[]), resource("aws_vpc_security_group_rules_exclusive", "all", listed)],
        "",
    );
    world
        .send(&[revoke_id(1, "sgr-7")])
        .expect(&["group: touched ingress _ > _; open high unknown"]);
}

#[test]
fn descriptions_are_compared_by_content_and_by_id() {
    let event = "UpdateSecurityGroupRuleDescriptionsIngress";
    let by_id = json!({"securityGroupRuleDescriptions": {"items": [{"securityGroupRuleId": "sgr-1", "description": "x"}]}});
    let by_content =
        from_peer(1, event, json!({"ipRanges": {"items": [{"cidrIp": LAN, "description": "x"}]}}));
    let changed =
        "changed ingress tcp 22 from 10.0.0.0/8 > tcp 22 from 10.0.0.0/8 \"x\"; open low reverts";
    separate()
        .send(&[call(1, event, with(json!({"groupId": "sg-1"}), by_id))])
        .expect(&[&format!("ssh: {changed}")]);
    let world = inline();
    world.send(&[by_content]).expect(&[&format!("group: {changed}")]);
    world.send(&[call(2, event, permission(22, LAN))]).expect(&[]);
}

#[test]
fn removing_all_that_a_resource_declares_is_one_finding() {
    let both = with(block(22, LAN), json!({"cidr_blocks": [LAN, "192.168.0.0/16"]}));
    let world = World::new(&[group(&[]), legacy("ssh", both)], "");
    world.send(&[revoke(1, 22, "192.168.0.0/16")]);
    let first = world.only();
    world.send(&[revoke(2, 22, LAN)]);
    assert_eq!(world.only().id, first.id);
    assert_eq!(
        world.only().expected.unwrap(),
        "tcp 22 from 192.168.0.0/16, tcp 22 from 10.0.0.0/8"
    );
}

#[test]
fn deleting_a_group_ends_the_findings_on_it() {
    let world = separate();
    world.send(&[
        authorize(1, 8080, WORLD, "sgr-9"),
        tag(2, "sgr-1", "a", "b"),
        revoke(3, 22, LAN),
    ]);
    world.send(&[call(3, "DeleteSecurityGroup", json!({"groupId": "sg-1"}))]);
    world.expect(&["group: deleted _ sg-1 > _; open high reverts"]);
}

#[test]
fn without_source_a_set_with_no_members_and_no_separate_resources_is_unknown() {
    let mut world = World::new(&[group(&[])], "");
    world.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[&format!("{OPENED} unknown")]);
    // A rule that was added by hand and recorded by a refresh is no evidence of inline blocks.
    world.write("main", &[group(&[block(8080, WORLD)])], "");
    world.send(&[authorize(2, 443, WORLD, "sgr-8")]);
    world.expect(&[
        "group: added ingress _ > tcp 443 from 0.0.0.0/0; open high unknown",
        &format!("{OPENED} unknown"),
    ]);
}

#[test]
fn an_unreadable_state_turns_an_inferred_reverts_into_unknown() {
    let mut world = World::new(&[group(&[block(22, LAN)])], "");
    world.incomplete = true;
    world.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[&format!("{OPENED} unknown")]);
}

#[test]
fn in_a_tie_the_drift_wins_and_says_so() {
    let world = inline();
    world
        .send(&[revoke(1, 8080, WORLD), authorize(1, 8080, WORLD, "sgr-9")])
        .expect(&[&format!("{OPENED} reverts")]);
    assert!(world.only().notes[0].contains("order is uncertain"));
}
