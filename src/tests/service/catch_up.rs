//! The catch-up finds the events that EventBridge drops.

use jiff::SignedDuration;
use serde_json::Value;

use super::site::Site;
use crate::model::Status::Open;
use crate::ports::{Clock, Metric};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::util::threads::locked;

fn current_second(site: &Site) -> i64 {
    site.aws.now().duration_since(time(0)).as_secs()
}

/// Puts a record in CloudTrail's event history, without delivering it.
fn add_to_history(site: &Site, record: Value) {
    let mut history = locked(&site.aws.history);
    history.push((record["eventTime"].as_str().unwrap().parse().unwrap(), record));
    history.sort_by_key(|(time, _)| *time);
}

#[test]
fn a_dropped_event_is_alerted_once_even_if_history_shows_it_late() {
    let site = Site::with(&sized("small"));
    let dropped = resize(current_second(&site), "large");
    add_to_history(site.run_minutes(15), dropped);
    assert_eq!(site.run_minutes(40).received("queue"), [[Open]]);
}

#[test]
fn a_stream_is_silent_until_eventbridge_delivers_an_event_again() {
    let site = Site::with(&sized("small"));
    let silent = || site.run_minutes(8).tick().metrics[&Metric::SilentStreams];
    let edit = |key: &str| tag(current_second(&site), "i-1", key, "x");
    add_to_history(&site, edit("a"));
    assert_eq!(silent(), 0);
    ["b", "c"].iter().for_each(|key| add_to_history(&site, edit(key)));
    assert_eq!(silent(), 1);
    add_to_history(site.send(&[edit("d")]), edit("d"));
    assert_eq!(silent(), 0);
    site.conditions().down.insert("look up");
    assert_eq!(silent(), 1);
}

#[test]
fn a_long_outage_is_caught_up_across_ticks_at_two_requests_a_current_second() {
    let site = Site::with(&sized("small"));
    add_to_history(&site, resize(61, "large"));
    for second in 100..6100 {
        locked(&site.aws.history)
            .push((time(second), call(second, "RebootInstances", Value::Null)));
    }
    site.wait(7000).conditions().latency = SignedDuration::from_millis(100);
    site.tick();
    assert_eq!(site.received("queue").len(), 0);
    assert_eq!(site.run_minutes(2).received("queue"), [[Open]]);

    let times = locked(&site.aws.look_ups);
    assert!((120..130).contains(&times.len()), "{}", times.len());
    assert!(
        times
            .windows(3)
            .all(|window| window[2].duration_since(window[0]) >= SignedDuration::from_secs(1))
    );
}
