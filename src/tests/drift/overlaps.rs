//! Which state takes precedence for a resource that several hold: after a migration, a backup or a
//! split.

use serde_json::{Value, json};

use crate::model::Status::Open;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const SSH: &str = "group: added ingress _ > tcp 22 from 0.0.0.0/0; open critical";
const RESIZED: &str = "host: changed instance_type small > large; open medium reverts";

/// A state that `init -migrate-state` left at `old`, and the live one at `new`.
fn migrated(old: &[Value], new: &[Value]) -> World {
    let mut world = World::default().at(0);
    world.put("old", ("first", 40), old, "");
    world.now = Some(10);
    world.put("new", ("second", 2), new, "");
    world.at(5000)
}

fn attachment(name: &str, policy: &str) -> Value {
    let policy = format!("arn:aws:iam::aws:policy/{policy}");
    let attributes = json!({"id": format!("app/{policy}"), "role": "app", "policy_arn": policy});
    resource("aws_iam_role_policy_attachment", name, attributes)
}

fn detach(policy: &str) -> Value {
    let policy = format!("arn:aws:iam::aws:policy/{policy}");
    api(20, "iam:DetachRolePolicy", json!({"roleName": "app", "policyArn": policy}))
}

#[test]
fn a_state_left_behind_neither_excuses_a_person_nor_accuses_terraform() {
    let old = [group(&[block(22, WORLD)]), instance(json!({"instance_type": "large"}))];
    let world = migrated(&old, &[group(&[block(443, LAN)]), instance(json!({}))]);
    let applied = [authorize(5, 443, LAN, "sgr-2"), revoke(6, 22, WORLD), resize(7, "small")];
    world.send(&applied.map(terraform)).expect(&[]);
    world.send(&[authorize(20, 22, WORLD, "sgr-9"), resize(21, "large")]);
    world.expect(&[&format!("{SSH} reverts"), RESIZED]);
    assert!(world.findings().iter().all(|finding| finding.state.as_deref() == Some("new")));
}

#[test]
fn the_separate_resources_of_an_outdated_state_declare_nothing() {
    let web = rule("web", "sgr-2", 443, LAN);
    for ssh in [rule("ssh", "sgr-1", 22, WORLD), legacy("ssh", block(22, WORLD))] {
        let with_group =
            migrated(&[group(&[]), web.clone(), ssh.clone()], &[group(&[]), web.clone()]);
        let mut only_rules = migrated(&[web.clone(), ssh], std::slice::from_ref(&web));
        only_rules.write("network", &[group(&[])], "");
        for world in [with_group, only_rules] {
            world.send(&[terraform(revoke(5, 22, WORLD))]).expect(&[]);
            world.send(&[authorize(20, 22, WORLD, "sgr-9")]).expect(&[&format!("{SSH} blind")]);
        }
    }
}

#[test]
fn of_two_resources_for_one_tag_the_later_written_answers() {
    let tagged = |name, value| {
        resource("aws_ec2_tag", name, json!({"resource_id": "sg-1", "key": "Team", "value": value}))
    };
    let mut world = migrated(&[tagged("before", "red")], &[tagged("after", "blue")]);
    world.write("network", &[group(&[])], "");
    world.send(&[tag(20, "sg-1", "Team", "red")]);
    world.expect(&["after: changed tags.Team blue > red; open low reverts"]);
}

#[test]
fn stacks_that_add_to_one_role_all_count() {
    let mut world = migrated(
        &[attachment("logs", "Logs"), attachment("own", "A"), log_group(json!({}))],
        &[attachment("logs", "Logs"), attachment("own", "B"), instance(json!({}))],
    );
    world.write("roles", &[role()], "");
    let findings = world.send(&[detach("A"), detach("B"), detach("Logs")]).findings();
    let mut states: Vec<_> = findings.iter().filter_map(|finding| finding.state.clone()).collect();
    states.sort();
    assert_eq!(states, ["new", "new", "old"]);
}

#[test]
fn what_only_a_copy_holds_is_watched_but_terraform_may_destroy_it() {
    let world = migrated(&[group(&[]), instance(json!({}))], &[group(&[])]);
    world.send(&[resize(20, "large")]).expect(&[RESIZED]);
    assert!(world.only().notes[0].contains("old copy"));
    world.send(&[terraform(terminate(21))]).expect(&[]);

    // A backup shares nothing with a state that was destroyed.
    let mut world = World::default();
    world.put("backup", ("main", 1), &sized("small"), "");
    world.put("main", ("main", 2), &[], "");
    world.send(&[terraform(terminate(1))]).expect(&[]);
}

#[test]
fn a_deletion_is_resolved_by_the_live_state_although_a_backup_keeps_the_resource() {
    let mut world = World::default();
    world.put("backup", ("main", 1), &[group(&[]), instance(json!({}))], "");
    world.put("main", ("main", 2), &[group(&[]), instance(json!({}))], "");
    world.send(&[terminate(1)]);
    world.put("main", ("main", 3), &[group(&[])], "");
    assert_eq!(world.only().state.as_deref(), Some("main"));
    let replacement = object("aws_instance", "host", "i-2", json!({}));
    world.put("main", ("main", 4), &[group(&[]), replacement], "");
    world.tick();
    assert_eq!(world.only().resolution.as_deref(), Some("Terraform has made it anew"));
}

#[test]
fn both_halves_of_a_split_state_count_whatever_their_serials() {
    let mut world = World::default();
    world.put("network", ("one", 200), &[group(&[]), instance(json!({}))], "");
    world.put("rules", ("one", 83), &[rule("ssh", "sgr-1", 22, LAN)], "");
    world.send(&[revoke(1, 22, LAN), authorize(2, 8080, WORLD, "sgr-9")]);
    assert_eq!(world.unresolved().len(), 2);
    let adopted = [rule("ssh", "sgr-1", 22, LAN), rule("debug", "sgr-9", 8080, WORLD)];
    world.put("rules", ("one", 84), &adopted, "");
    world.expect(&["ssh: removed ingress tcp 22 from 10.0.0.0/8 > _; open medium reverts"]);
}

#[test]
fn a_refreshed_finding_follows_its_resource_through_a_migration() {
    let drifted = [group(&[block(443, LAN), block(22, WORLD)])];
    let mut world = World::new(&[group(&[block(443, LAN)])], "").at(1);
    world.send(&[authorize(1, 22, WORLD, "sgr-9")]);
    world.write("main", &drifted, "");
    world.now = Some(10);
    world.put("new", ("second", 1), &drifted, "");
    world.expect(&[&format!("{SSH} reverts")]);
    assert_eq!((world.only().state.as_deref(), world.alerts()), (Some("new"), vec![Open]));
    world.put("new", ("second", 2), &drifted, &group_code(&[(443, LAN), (22, WORLD)]));
    world.expect(&[]);
}

#[test]
fn an_older_state_that_takes_a_resource_over_does_not_resolve_its_finding() {
    let mut world = migrated(&sized("small"), &sized("small"));
    world.send(&[resize(20, "large")]);
    world.put("new", ("second", 3), &sized("large"), "");
    world.put("new", ("second", 4), &[], "");
    world.expect(&[RESIZED]);
    assert_eq!(world.only().state.as_deref(), Some("old"));
}

#[test]
fn the_callers_identity_gives_the_account_of_resources_that_name_none() {
    for (account, findings) in [("123456789012", 1), ("210987654321", 0)] {
        let identity = resource("aws_caller_identity", "me", json!({"account_id": account}));
        let state = [with(identity, json!({"mode": "data"})), attachment("own", "A")];
        assert_eq!(World::new(&state, "").send(&[detach("A")]).findings().len(), findings);
    }
}

#[test]
fn one_half_of_a_split_does_not_excuse_an_unrecorded_deletion_in_the_other() {
    let mut world = World::default().at(0);
    world.put("hosts", ("one", 12), &sized("small"), "");
    world.put("network", ("one", 15), &[group(&[])], "");
    assert_eq!(world.at(9000).send(&[terraform(terminate(10))]).unresolved().len(), 1);
}

#[test]
fn a_small_state_that_shares_one_resource_is_no_copy() {
    let world = migrated(
        &[log_group(json!({})), attachment("deny", "DenyAll")],
        &[log_group(json!({})), role(), group(&[])],
    );
    assert_eq!(world.send(&[detach("DenyAll")]).only().state.as_deref(), Some("old"));
}

#[test]
fn a_state_left_behind_is_noticed_even_if_nothing_gives_its_account() {
    let kept = attachment("read", "ReadOnlyAccess");
    let mut world = migrated(&[kept.clone(), attachment("admin", "AdministratorAccess")], &[kept]);
    world.write("roles", &[role()], "");
    let policy = "arn:aws:iam::aws:policy/AdministratorAccess";
    let attach = api(20, "iam:AttachRolePolicy", json!({"roleName": "app", "policyArn": policy}));
    assert_eq!(world.send(&[attach]).only().actual.as_deref(), Some(policy));
}
