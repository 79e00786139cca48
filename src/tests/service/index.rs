//! How many calls the stored index costs, and how it stays in step with the states.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::site::{Job, Site, numbered, state};
use crate::model::Status::{Open, Resolved};
use crate::ports::Metric;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::util::threads::locked;

const RESIZED: &str = "host: changed instance_type small > large; open medium reverts";
const OPENED: &str = "group: added ingress _ > tcp 8080 from 0.0.0.0/0; open critical reverts";

fn web() -> Value {
    group(&[block(22, LAN)])
}

fn groups(count: usize) -> Vec<Value> {
    (0..count).map(|number| numbered(number, web())).collect()
}

#[test]
fn a_large_state_is_indexed_like_a_small_one() {
    let index = |padding: usize| {
        let site = Site::new(0);
        let mut padded = instance(json!({}));
        padded["instances"][0]["attributes"]["unused"] = "x".repeat(padding).into();
        site.write("main", 1, &[web(), padded]).tick();
        site.index()
    };
    let small = index(1);
    assert!(!small.is_empty());
    assert!(index(5 << 20) == small);
}

#[test]
fn one_event_costs_the_same_calls_at_10_states_and_at_2000() {
    let calls = |states: usize| {
        let site = Site::new(0);
        for (number, group) in groups(states - 1).into_iter().enumerate() {
            site.write(&format!("stack-{number}"), 1, &[group]);
        }
        assert_eq!(site.write("main", 1, &[web()]).tick().metrics[&Metric::States], states);
        site.wait(60).conditions().calls.clear();
        site.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[OPENED]);
        site.conditions().calls.clone()
    };
    let few = calls(10);
    assert_eq!(few, calls(2000));
    assert!(few.values().sum::<usize>() <= 16, "{few:?}");
}

#[test]
fn a_state_write_touches_only_the_rows_that_changed() {
    let mut resources = groups(50);
    let site = Site::with(&resources);
    let written =
        || locked(&site.aws.written).drain(..).filter(|group| group.starts_with("index/")).count();
    assert_eq!(written(), 51, "one for each group, and one for the name that they share");

    site.write("main", 2, &resources).tick();
    assert_eq!(written(), 0);
    resources.push(instance(json!({})));
    site.write("main", 3, &resources).tick();
    assert_eq!(written(), 3, "the instance, its interface and its volume");

    site.conditions().calls.clear();
    site.wait(60).tick();
    assert_eq!(site.conditions().calls.get("read"), None);
}

#[test]
fn a_deleted_state_leaves_nothing_behind_after_a_week() {
    let site = Site::with(&[web()]);
    let rows = || locked(&site.aws.row_store.0).values().map(|rows| rows.len()).sum::<usize>();
    let before = rows();
    site.write("other", 1, &groups(30)).tick();
    site.write("other", 2, &groups(20)).tick();
    site.delete("other.tfstate").tick();
    site.wait(7 * 24 * 3600).tick();
    assert_eq!(rows(), before);
}

#[test]
fn the_first_indexing_continues_across_ticks_and_events_wait_for_it() {
    let site = Site::new(0);
    site.write("large", 1, &groups(1500)).write("main", 1, &[web()]);
    site.conditions().latency = SignedDuration::from_secs(2);
    site.send(&[authorize(1, 8080, WORLD, "sgr-9")]).wait(3600);

    let mut ticks = 1;
    while site.tick().metrics[&Metric::StatesBehind] > 0 {
        site.expect(&[]);
        ticks += 1;
    }
    assert!((2..10).contains(&ticks), "{ticks}");
    assert_eq!(site.run_minutes(1).expect(&[OPENED]).received("queue"), [[Open]]);
    let mut names: Vec<_> = site.index().into_keys().map(|(group, _)| group).collect();
    names.dedup();
    assert_eq!(names.len(), 1502, "each group's id, and the name that they share");
}

#[test]
fn no_alert_goes_out_from_an_outdated_index() {
    let site = Site::with(&sized("small"));
    site.write("main", 2, &[web()]);
    site.send(&[resize(1, "large")]).expect(&[]);
    assert_eq!(site.received("queue").len(), 0);
}

#[test]
fn the_alert_goes_out_if_the_state_cannot_be_confirmed() {
    let site = Site::with(&sized("small"));
    site.conditions().down.insert("list");
    assert_eq!(site.send(&[resize(1, "large")]).received("queue"), [[Open]]);
    assert_eq!(site.tick().metrics[&Metric::UnreadableStates], 1);
    assert!(!site.index().is_empty());
}

#[test]
fn a_notification_indexes_a_state_and_reviews_its_findings_at_once() {
    let site = Site::with(&[web()]);
    site.send(&[authorize(1, 8080, WORLD, "sgr-9")]);
    site.write("main", 2, &[web(), rule("adopted", "sgr-9", 8080, WORLD)]);
    let detail = json!({"bucket": {"name": "states"}, "object": {"key": "main.tfstate"}});
    site.send(&[json!({"source": "aws.s3", "detail-type": "Object Created", "detail": detail})]);
    assert_eq!(site.expect(&[]).received("queue"), [[Open], [Resolved]]);
}

#[test]
fn a_resource_that_moves_between_states_keeps_its_finding() {
    for gap in [0, 30] {
        let site = Site::with(&sized("small"));
        site.send(&[resize(1, "large")]).write("main", 2, &[web()]).run_minutes(gap);
        site.write("other", 1, &sized("small")).run_minutes(1).expect(&[RESIZED]);
        assert_eq!(site.findings()[0].state.as_deref(), Some("s3://states/other.tfstate"));
        assert_eq!(site.received("queue"), [[Open]]);
    }
}

#[test]
fn a_state_that_breaks_keeps_its_rows_and_is_counted() {
    let mut site = Site::with(&sized("small"));
    assert_eq!(site.put("main.tfstate", "{").tick().metrics[&Metric::UnreadableStates], 1);
    site.send(&[resize(1, "large")]).expect(&[RESIZED]);

    site.service.reader.max_bytes = 100;
    site.conditions().calls.clear();
    assert_eq!(site.write("main", 2, &sized("small")).tick().metrics[&Metric::UnreadableStates], 1);
    assert_eq!(site.conditions().calls.get("read"), None);
}

#[test]
fn another_build_reads_every_state_again() {
    let mut site = Site::with(&[web()]);
    site.service.build = "second".into();
    site.conditions().calls.clear();
    site.tick();
    assert_eq!(site.conditions().calls["read"], 1);
}

#[test]
fn either_kind_of_lock_makes_terraforms_call_wait() {
    let lock = json!({"Operation": "OperationTypeApply", "Created": time(0)}).to_string();
    let locks: [&dyn Fn(&Site); 2] =
        [&|site| drop(site.put("main.tfstate.tflock", &lock).tick()), &|site| {
            locked(&site.aws.locks).push(("s3://states/main.tfstate".into(), lock.clone().into()))
        }];
    for take_lock in locks {
        let site = Site::with(&sized("small"));
        take_lock(&site);
        site.send(&[terraform(resize(60, "large"))]).run_minutes(100).expect(&[]);
        site.run_minutes(25)
            .expect(&["host: unconfirmed instance_type small > large; open medium reverts"]);
    }
}

#[test]
fn a_secret_is_compared_and_neither_it_nor_its_salt_is_stored() {
    let tags = json!({"Token": "hunter2"});
    let mut host = instance(json!({"tags": tags, "tags_all": tags}));
    host["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "tags"}]]);
    let site = Site::new(0);
    site.put("main.tfstate", state("lineage-9", 1, &[host])).tick();
    site.wait(60).send(&[tag(1, "i-1", "Token", "hunter2")]).expect(&[]);
    site.send(&[tag(2, "i-1", "Token", "hunter3")])
        .expect(&["host: changed tags.Token (sensitive) > (sensitive); open low reverts"]);

    let stored = format!("{:?}{:?}", locked(&site.aws.row_store.0), site.findings());
    let salt = crate::util::text::digest(["seal", "lineage-9"]);
    assert!(["hunter", "lineage-9", &salt].iter().all(|secret| !stored.contains(secret)));
}

#[test]
fn the_wait_ends_when_a_lock_is_released_without_a_write() {
    let site = Site::with(&sized("small"));
    site.put("main.tfstate.tflock", json!({"Operation": "OperationTypeApply", "Created": time(0)}));
    site.run_minutes(1).send(&[terraform(resize(60, "large"))]).run_minutes(20).expect(&[]);
    site.delete("main.tfstate.tflock").run_minutes(1);
    site.expect(&["host: unconfirmed instance_type small > large; open medium reverts"]);
}

#[test]
fn a_worker_that_loses_a_race_does_not_read_the_index_again() {
    let site = Site::with(&sized("small"));
    site.send(&[tag(1, "i-1", "first", "x")]);
    let reads = |workers: i64| {
        site.conditions().calls.clear();
        let job = |worker| {
            Job::Receive(vec![tag(workers + worker, "i-1", &format!("{workers}-{worker}"), "x")])
        };
        assert!(
            site.run((0..workers).map(job).collect()).iter().all(|result| result.errors.is_empty())
        );
        site.conditions().calls["group"]
    };
    assert_eq!(reads(1) * 8, reads(8));
}
