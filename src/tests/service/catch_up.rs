//! Events that EventBridge drops.

use jiff::SignedDuration;
use serde_json::Value;

use super::site::Site;
use crate::model::Status::Open;
use crate::ports::{Clock, Metric};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::util::threads::locked;

fn second(site: &Site) -> i64 {
    site.cloud.now().duration_since(time(0)).as_secs()
}

fn log(site: &Site, record: Value) {
    let mut history = locked(&site.cloud.history);
    history.push((record["eventTime"].as_str().unwrap().parse().unwrap(), record));
    history.sort_by_key(|(time, _)| *time);
}

#[test]
fn a_dropped_event_is_alerted_once_even_if_history_shows_it_late() {
    let site = Site::with(&sized("small"));
    let dropped = resize(second(&site), "large");
    log(site.pass(15), dropped);
    assert_eq!(site.pass(40).heard("queue"), [[Open]]);
}

#[test]
fn a_stream_is_silent_until_an_event_arrives_by_itself_again() {
    let site = Site::with(&sized("small"));
    let silent = || site.pass(8).tick().metrics[&Metric::SilentStreams];
    let edit = |key: &str| tag(second(&site), "i-1", key, "x");
    log(&site, edit("a"));
    assert_eq!(silent(), 0);
    ["b", "c"].iter().for_each(|key| log(&site, edit(key)));
    assert_eq!(silent(), 1);
    log(site.send(&[edit("d")]), edit("d"));
    assert_eq!(silent(), 0);
    site.weather().down.insert("look up");
    assert_eq!(silent(), 1);
}

#[test]
fn a_long_outage_is_made_up_across_ticks_at_two_requests_a_second() {
    let site = Site::with(&sized("small"));
    log(&site, resize(61, "large"));
    (100..6100).for_each(|at| {
        locked(&site.cloud.history).push((time(at), call(at, "RebootInstances", Value::Null)))
    });
    site.wait(7000).weather().latency = SignedDuration::from_millis(100);
    site.tick();
    assert_eq!(site.heard("queue").len(), 0);
    assert_eq!(site.pass(2).heard("queue"), [[Open]]);

    let times = locked(&site.cloud.look_ups);
    assert!((120..130).contains(&times.len()), "{}", times.len());
    assert!(times.windows(3).all(|it| it[2].duration_since(it[0]) >= SignedDuration::from_secs(1)));
}
