//! Whatever goes wrong, the findings end as a clean replay's, and every alert is delivered.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fakes::Dice;
use super::site::{Job, SINKS, Site, numbered};
use crate::model::{Finding, Status};
use crate::ports::Clock;
use crate::render::alert_id;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;
use crate::util::threads::locked;

const EVENTS: usize = 10_000;
const STATES: usize = 50;
/// Each state has this many groups, and as many instances.
const PAIRS: usize = 20;
const WORKERS: usize = 4;

/// An edit of a managed object or, now and then, of one beyond them.
fn event(dice: &mut Dice, second: i64) -> Value {
    let port = 8000 + dice.below(3) as u16;
    let record = match dice.below(6) {
        0 => authorize(second, port, WORLD, &format!("sgr-{second}-{}", dice.below(1 << 30))),
        1 => revoke(second, port, WORLD),
        2 => revoke(second, 22, LAN),
        3 => tag(second, "i-1", "Role", ["app", "x", "y"][dice.below(3)]),
        4 => untag(second, "i-1", "Role"),
        _ => resize(second, ["small", "large"][dice.below(2)]),
    };
    numbered(dice.below(STATES * PAIRS + 20), record)
}

/// Each serial has other resources beside the edited ones, so that writing it changes rows.
fn stack(number: usize, serial: usize) -> Vec<Value> {
    let pair = |at| [group(&[block(22, LAN)]), instance(json!({}))].map(|it| numbered(at, it));
    let extra = (1..=3).map(|at| 10_000 * (serial + at) + number);
    (number * PAIRS..(number + 1) * PAIRS).chain(extra).flat_map(pair).collect()
}

fn clean_replay(states: &[Vec<Value>], records: &[Value]) -> Vec<Finding> {
    let mut world = World::default();
    for (number, resources) in states.iter().enumerate() {
        world.write(&format!("s3://states/{number}.tfstate"), resources, "");
    }
    world.send_batch(records);
    world.findings()
}

/// Checks the ledger, the index and the sinks, and returns how many alerts there were and how many repeats.
#[track_caller]
fn check(site: &Site, states: &[Vec<Value>], records: &[Value]) -> (usize, usize) {
    let (findings, expected) = (site.findings(), clean_replay(states, records));
    assert_eq!(findings.len(), expected.len());
    findings.iter().zip(&expected).for_each(|(ours, clean)| assert_eq!(ours, clean));

    let calm = Site::new(0);
    for (number, resources) in states.iter().enumerate() {
        calm.write(&number.to_string(), 1, resources);
    }
    calm.tick();
    assert!(site.index() == calm.index(), "the index is not that of the states");

    let (messages, posted, crashed) =
        (locked(&site.cloud.messages), locked(&site.cloud.posted), site.weather().crashed.clone());
    // How often each alert was sent, and how often by a worker that lived to cross it off.
    let (mut sent, mut last) = (BTreeMap::<_, [usize; 2]>::new(), BTreeMap::new());
    for (message, finding) in
        messages.iter().flat_map(|it| it.findings.iter().map(move |finding| (it, finding)))
    {
        let counts = sent.entry((message.sink.to_owned(), alert_id(finding))).or_default();
        *counts = [counts[0] + 1, counts[1] + usize::from(!crashed.contains(&message.worker))];
        last.insert((message.sink, &finding.id), finding);
    }
    assert!(sent.keys().eq(posted.keys()), "an alert was lost, or made up");
    for (alert, [all, by_survivors]) in &sent {
        assert!(
            (by_survivors..=all).contains(&&posted[alert]),
            "{alert:?} was lost, or repeated without a crash"
        );
    }
    for (finding, (sink, _)) in findings.iter().flat_map(|it| SINKS.map(|sink| (it, sink))) {
        let believed = last
            .get(&(sink, &finding.id))
            .filter(|it| it.status == Status::Open)
            .map(|it| &it.actual);
        assert_eq!(
            believed,
            (finding.status == Status::Open).then_some(&finding.actual),
            "{sink}: {finding:?}"
        );
    }
    let alerts = posted.values().sum();
    (alerts, sent.values().map(|counts| counts[0]).sum::<usize>() - alerts)
}

#[test]
fn ten_thousand_events_in_foul_weather() {
    let seed = std::env::var("SIMULATION_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (site, mut dice) = (Site::new(seed), Dice::new(!seed));
    let mut states: Vec<_> = (0..STATES).map(|number| stack(number, 1)).collect();
    for (number, resources) in states.iter().enumerate() {
        site.write(&number.to_string(), 1, resources);
    }
    let mut weather = site.weather();
    (weather.throttle_odds, weather.crash_odds) = (100, 1000);
    drop(weather);

    // Messages by when they arrive. Some come twice, and some never.
    let (mut records, mut queue, mut dropped) = (Vec::new(), Vec::new(), 0);
    for round in 1.. {
        let now = site.wait(10).cloud.now().duration_since(time(0)).as_secs();
        for _ in 0..100.min(EVENTS - records.len()) {
            let record = event(&mut dice, now - records.len() as i64 % 100 / 10);
            let copies = [0, 2, 2].get(dice.below(20)).copied().unwrap_or(1);
            dropped += usize::from(copies == 0);
            queue.extend((0..copies).map(|_| (now + dice.below(60) as i64, record.clone())));
            locked(&site.cloud.history)
                .push((record["eventTime"].as_str().unwrap().parse().unwrap(), record.clone()));
            records.push(record);
        }
        locked(&site.cloud.history).sort_by_key(|(time, _)| *time);
        if records.len() == EVENTS && queue.is_empty() {
            break;
        }
        let number = dice.below(STATES);
        states[number] = stack(number, round + 1);
        site.write(&number.to_string(), round as u64 + 1, &states[number]);
        if round % 10 == 0 {
            site.weather().down =
                SINKS.iter().map(|sink| sink.0).filter(|_| dice.one_in(4)).collect();
        }

        let due: Vec<_> =
            queue.extract_if(.., |(at, _)| *at <= now).map(|(_, record)| record).collect();
        for (wave, due) in due.chunks(10 * WORKERS).enumerate() {
            let mut jobs: Vec<_> = due.chunks(10).map(|batch| Job::Receive(batch.into())).collect();
            jobs.extend((wave == 0 && round % 6 == 0).then_some(Job::Tick));
            queue.extend(
                site.run(jobs).into_iter().flat_map(|done| done.failed).map(|it| (now + 30, it)),
            );
        }
    }
    let mut weather = site.weather();
    (weather.throttle_odds, weather.crash_odds, weather.down) = Default::default();
    drop(weather);
    site.pass(20);

    let (alerts, repeats) = check(&site, &states, &records);
    let (findings, crashes) = (site.findings().len(), site.weather().crashed.len());
    println!(
        "{EVENTS} events, {dropped} dropped, {crashes} crashes: {findings} findings, {alerts} alerts, {repeats} repeats"
    );
    assert!(dropped > 100 && crashes > 20 && repeats > 0);
}

/// Indexing, alerting, a change of state, an undo and a catch-up, cut off before and after each write in turn.
#[test]
fn a_crash_at_every_write() {
    let states = [stack(0, 2)[..8].to_vec()];
    let records = [
        authorize(61, 8080, WORLD, "sgr-9"),
        resize(62, "large"),
        resize(63, "small"),
        untag(64, "i-1", "Role"),
    ];
    let records = records.map(|record| numbered(0, record));
    let mut repeats = 0;
    for moment in 1.. {
        let site = Site::new(0);
        site.weather().crash_at = Some(moment);
        let receive = |records: &[Value]| {
            let mut left = records.to_vec();
            while !left.is_empty() {
                left = site.run(vec![Job::Receive(left)]).remove(0).failed;
            }
        };
        locked(&site.cloud.history).push((time(64), records[3].clone()));
        site.write("0", 1, &stack(0, 1)[..12]).pass(1);
        receive(&records[..2]);
        site.write("0", 2, &states[0]).pass(1);
        receive(&records[2..3]);
        site.pass(4);
        site.weather().crash_at = None;
        site.pass(12);

        repeats += check(&site, &states, &records).1;
        if site.weather().crashed.is_empty() {
            println!("{} crashes, {repeats} repeats", moment - 1);
            assert!(moment > 80 && repeats > 0);
            break;
        }
    }
}
