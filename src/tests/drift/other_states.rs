//! States that are rolled back, left out of a run, or newer than the events.

use serde_json::json;

use crate::model::Status::{Absorbed, Resolved};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const SSH: &str = "group: added ingress _ > tcp 22 from 0.0.0.0/0; open critical";

/// Runs `work` as if the state had not been given.
fn without(world: &mut World, name: &str, work: impl FnOnce(&mut World)) {
    let state = world.states.remove(name).unwrap();
    world.tick();
    work(world);
    world.states.insert(name.into(), state);
    world.tick();
}

#[test]
fn writes_after_a_rollback_count_although_their_serials_are_lower() {
    let mut world = World::default();
    world.put("main", ("main", 40), &[group(&[block(443, LAN)])], "");
    world.send(&[authorize(1, 22, WORLD, "sgr-9")]);
    // The restored version is from a time when the code had that rule.
    let ssh = legacy("ssh", block(22, WORLD));
    world.put("main", ("main", 30), &[group(&[]), ssh.clone()], "");
    world.tick();
    assert!(world.unresolved()[0].starts_with(SSH));

    world.send(&[terraform(authorize(2, 8443, LAN, "sgr-2"))]);
    assert_eq!(world.unresolved().len(), 2);
    world.put("main", ("main", 31), &[group(&[]), ssh, rule("tls", "sgr-2", 8443, LAN)], "");
    world.expect(&[]);
}

#[test]
fn a_rollback_neither_accuses_terraform_nor_excuses_a_person() {
    let old = [group(&[block(443, LAN), block(22, WORLD)]), instance(json!({}))];
    let mut world = World::default().at(0);
    world.put("main", ("main", 30), &old, "");
    world.send(&[terraform(revoke(1, 22, WORLD)), terraform(terminate(2))]);
    world.now = Some(10);
    world.put("main", ("main", 40), &[group(&[block(443, LAN)])], "");
    world.now = Some(5000);
    world.put("main", ("main", 30), &old, "");
    world.now = None;
    world.tick();
    world.expect(&[]);
    world.send(&[authorize(6000, 22, WORLD, "sgr-9")]).expect(&[&format!("{SSH} reverts")]);
}

#[test]
fn a_run_for_another_stack_leaves_findings_as_they_are() {
    let mut world = World::new(&[group(&[]), instance(json!({}))], "");
    world.send(&[authorize(1, 22, WORLD, "sgr-9"), resize(2, "large")]);
    let adopted = rule("ssh", "sgr-9", 22, WORLD);
    world.write("main", &[group(&[]), adopted, instance(json!({"instance_type": "large"}))], "");
    let before = world.stored();
    let statuses: Vec<_> = world.findings().iter().map(|finding| finding.status).collect();
    assert!(statuses.contains(&Absorbed) && statuses.contains(&Resolved));
    without(&mut world, "main", |world| {
        // It has the same lineage, as the other half of a split does, and code of its own.
        world.put("other", ("main", 90), &[role()], "resource \"aws_iam_role\" \"role\" {}");
        assert_eq!(world.stored(), before);
        let unresolved = world.unresolved();
        world.send(&[authorize(3, 3389, WORLD, "sgr-8"), tag(4, "i-1", "Role", "app")]);
        assert_eq!(world.unresolved(), unresolved);
    });
    assert!(world.unresolved()[0].contains("tcp 3389"));
}

#[test]
fn a_run_without_the_state_of_the_rules_raises_and_hides_nothing() {
    let mut world = World::new(&[group(&[])], "");
    world.send(&[authorize(1, 8080, WORLD, "sgr-9"), revoke(2, 22, LAN)]);
    let rules = [rule("ssh", "sgr-1", 22, LAN), rule("debug", "sgr-9", 8080, WORLD)];
    world.write("rules", &rules, "");
    let removed = "ssh: removed ingress tcp 22 from 10.0.0.0/8 > _; open medium reverts";
    world.expect(&[removed]);
    without(&mut world, "rules", |world| {
        world.send(&[terraform(authorize(3, 443, LAN, "sgr-2"))]).expect(&[removed]);
    });
    let unconfirmed = "group: unconfirmed ingress _ > tcp 443 from 10.0.0.0/8; open high blind";
    world.expect(&[unconfirmed, removed]);
}

#[test]
fn a_state_left_behind_resolves_nothing_while_the_live_one_is_left_out() {
    let mut world = World::default().at(0);
    world.write("old", &[group(&[]), legacy("ssh", block(22, WORLD))], "");
    world.now = Some(10);
    world.write("new", &[group(&[block(443, LAN)])], "");
    world.send(&[authorize(20, 22, WORLD, "sgr-9")]);
    without(&mut world, "new", |world| world.expect(&[&format!("{SSH} reverts")]));
    world.expect(&[&format!("{SSH} reverts")]);
}

#[test]
fn an_adopted_change_is_no_news_when_its_resource_leaves_the_state() {
    let mut world = World::new(&[group(&[block(22, WORLD)])], "");
    world.send(&[authorize(1, 22, WORLD, "sgr-9")]);
    world.write("main", &[], "");
    world.expect(&[]);
}

#[test]
fn a_risky_change_that_only_a_later_state_agrees_with_is_uncertain() {
    let refreshed = [group(&[block(22, WORLD)]), instance(json!({"instance_type": "large"}))];
    let backfill = |second, code: &str| {
        let mut world = World::new(&refreshed, code);
        world.history_starts.insert("main".into(), time(10));
        world.send(&[authorize(second, 22, WORLD, "sgr-9"), resize(second, "large")]);
        world
    };
    backfill(11, "").expect(&[]);
    backfill(1, &group_code(&[(22, WORLD)])).expect(&[]);

    let mut world = backfill(1, "");
    world.history_starts.clear();
    world.tick();
    world.expect(&[&format!("{SSH} unknown")]);
    let finding = world.only();
    assert!(finding.notes[0].contains("uncertain") && finding.undo.is_none());
    world.send(&[revoke(20, 22, WORLD)]).expect(&[]);
}

#[test]
fn a_wide_policy_is_uncertain_even_if_it_narrows_a_wider_one() {
    let policy = |action| {
        json!({"Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]}).to_string()
    };
    let attributes =
        json!({"id": "app:data", "role": "app", "name": "data", "policy": policy("s3:*")});
    let mut world = World::new(&[role(), resource("aws_iam_role_policy", "data", attributes)], "");
    world.history_starts.insert("main".into(), time(10));
    let put = |second, action| {
        api(
            second,
            "iam:PutRolePolicy",
            json!({"roleName": "app", "policyName": "data", "policyDocument": policy(action)}),
        )
    };
    world.send_batch(&[put(1, "*"), put(2, "s3:*")]);
    assert!(matches!(&world.unresolved()[..], [only] if only.ends_with("open high unknown")));
}
