//! Terraform's own calls, which raise no finding if a state confirms them within the settle time.

use serde_json::json;

use crate::model::Status::{Open, Resolved};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const UNCONFIRMED: &str = "host: unconfirmed instance_type small > large; open medium reverts";

#[test]
fn a_call_waits_for_its_state_and_is_then_silent() {
    let mut world = World::new(&sized("small"), "").at(1);
    world.send(&[terraform(resize(1, "large"))]).expect(&[]);
    world.write("main", &sized("large"), "");
    world.wait_until(9999);
    assert_eq!((world.findings(), world.alerts()), (vec![], vec![]));
}

#[test]
fn a_call_that_no_state_confirms_is_reported_and_late_confirmation_resolves_it() {
    let mut world = World::new(&sized("small"), "").at(1);
    world.send(&[terraform(resize(1, "large"))]);
    world.wait_until(900);
    world.expect(&[]);
    world.wait_until(901);
    world.expect(&[UNCONFIRMED]);
    world.write("main", &sized("large"), "");
    assert_eq!((world.only().status, world.alerts()), (Resolved, vec![Open, Resolved]));
}

#[test]
fn an_apply_lock_stretches_the_wait_up_to_the_cap() {
    let mut world = World::new(&sized("small"), "").at(1);
    world.applying.insert("main".into(), time(0));
    world.send(&[terraform(resize(1, "large"))]);
    world.wait_until(7200);
    world.expect(&[]);
    world.wait_until(7201);
    world.expect(&[UNCONFIRMED]);
}

#[test]
fn terraform_principals_override_the_user_agent() {
    for (principal, by_terraform, by_hand) in
        [("deploy", "unconfirmed", "changed"), ("admin", "changed", "unconfirmed")]
    {
        for (record, kind) in
            [(terraform(resize(1, "large")), by_terraform), (resize(1, "large"), by_hand)]
        {
            let mut world = World::new(&sized("small"), "");
            world.config.terraform_principals = vec![format!("arn:aws:iam::*:role/{principal}")];
            world.send(&[record]).expect(&[&UNCONFIRMED.replace("unconfirmed", kind)]);
        }
    }
}

#[test]
fn a_rule_that_terraform_made_and_later_edited_is_confirmed_by_the_last_state() {
    let calls = [authorize(1, 22, LAN, "sgr-1"), edit(2, "sgr-1", 23, LAN)].map(terraform);
    World::new(&[group(&[]), rule("ssh", "sgr-1", 23, LAN)], "").send(&calls).expect(&[]);
}

#[test]
fn crossplane_is_not_terraform() {
    let agent = json!({"userAgent": "HashiCorp/1.0 Terraform/1.5.5 crossplane-provider-aws/v1"});
    let world = World::new(&sized("small"), "").at(1);
    world
        .send(&[with(resize(1, "large"), agent)])
        .expect(&[&UNCONFIRMED.replace("unconfirmed", "changed")]);
}

#[test]
fn a_call_without_a_value_is_confirmed_by_any_later_write() {
    let user_data = terraform(modify(5, json!({"userData": "<sensitiveDataRemoved>"})));
    World::new(&sized("small"), "").send(std::slice::from_ref(&user_data)).expect(&[]);

    let mut world = World::default().at(1);
    world.write("main", &sized("small"), "");
    world.send(&[user_data]);
    world.wait_until(1000);
    world.expect(&["host: unconfirmed user_data _ > _; open low unknown"]);
    world.write("main", &sized("small"), "");
    assert_eq!(world.only().resolution.unwrap(), "a state has confirmed it");
}

#[test]
fn among_terraforms_calls_in_one_second_the_one_that_matches_the_state_wins() {
    let calls = [authorize(1, 22, LAN, "sgr-1"), revoke(1, 22, LAN)].map(terraform);
    World::new(&[group(&[block(22, LAN)])], "").send(&calls).expect(&[]);
    World::new(&[group(&[])], "").send(&calls).expect(&[]);
}

#[test]
fn a_refresh_does_not_confirm_a_rule_that_nothing_declares() {
    let mut world = World::new(&[group(&[]), rule("ssh", "sgr-1", 22, LAN)], "");
    world.send(&[terraform(authorize(1, 8080, WORLD, "sgr-9"))]);
    world.write("main", &[group(&[block(8080, WORLD)]), rule("ssh", "sgr-1", 22, LAN)], "");
    world.expect(&["group: unconfirmed ingress _ > tcp 8080 from 0.0.0.0/0; open critical blind"]);
}

#[test]
fn destroying_the_last_separate_rule_is_confirmed_though_the_mirror_is_stale() {
    let mut world = World::new(&[group(&[block(22, LAN)])], "").at(1);
    world.write("rules", &[rule("ssh", "sgr-1", 22, LAN)], "");
    world.send(&[terraform(revoke(1, 22, LAN))]);
    world.write("rules", &[], "");
    world.wait_until(9999);
    assert_eq!(world.alerts(), []);
}

#[test]
fn a_confirmed_call_is_superseded_when_the_state_changes_again() {
    let mut world = World::new(&sized("large"), "");
    world.send(&[terraform(resize(1, "large"))]);
    world.write("main", &sized("huge"), "");
    assert_eq!(world.findings(), []);
}

#[test]
fn an_edit_during_an_apply_is_judged_against_the_state_that_the_apply_writes() {
    let mut world = World::new(&sized("small"), "").at(2);
    world.send(&[terraform(resize(1, "large")), resize(2, "small")]);
    world.write("main", &sized("large"), "");
    world.expect(&["host: changed instance_type large > small; open medium reverts"]);
}

#[test]
fn a_finding_stays_as_it_is_while_terraforms_call_waits() {
    let mut world = World::new(&sized("small"), "").at(2);
    world.send(&[resize(1, "medium"), terraform(resize(2, "large"))]);
    world.expect(&["host: changed instance_type small > medium; open medium reverts"]);
    world.write("main", &sized("large"), "");
    assert_eq!(world.alerts(), [Open, Resolved]);
}

#[test]
fn a_destroy_is_silent_once_the_state_drops_the_resource() {
    let mut world = World::new(&sized("small"), "").at(2);
    world.send(
        &[modify(1, json!({"disableApiTermination": {"value": true}})), terminate(2)]
            .map(terraform),
    );
    world.write("main", &[], "");
    world.wait_until(9999);
    assert_eq!((world.findings(), world.alerts()), (vec![], vec![]));
}
