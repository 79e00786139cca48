//! Alerts: when they are sent, and that none is lost.

use std::sync::atomic::Ordering;

use crate::model::Status::{Open, Resolved};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

#[test]
fn an_outage_delays_alerts_and_keeps_their_order() {
    let mut world = World::new(&sized("small"), "").at(2);
    world.sink.down.store(true, Ordering::Relaxed);
    world.send(&[resize(1, "large"), resize(2, "small")]);
    world.sink.down.store(false, Ordering::Relaxed);
    world.wait_until(60);
    world.wait_until(120);
    assert_eq!(world.alerts(), [Open, Resolved]);
}

#[test]
fn no_alert_is_sent_for_an_edit_whose_undo_arrived_first() {
    let world = World::new(&sized("small"), "").at(2);
    world.send(&[resize(2, "small"), resize(1, "large")]);
    assert_eq!((world.only().status, world.alerts()), (Resolved, vec![]));
}

#[test]
fn an_ignored_finding_is_recorded_and_not_sent() {
    let world =
        World::new(&sized("small"), &instance_code("lifecycle { ignore_changes = all }")).at(1);
    world
        .send(&[resize(1, "large")])
        .expect(&["host: changed instance_type small > large; ignored medium ignored"]);
    assert_eq!(world.alerts(), []);
}

#[test]
fn a_finding_that_a_late_event_explains_is_alerted_as_resolved() {
    let world = World::new(&[group(&[block(22, LAN)])], "").at(3);
    world.send(&[revoke_id(2, "sgr-9"), authorize(1, 8080, WORLD, "sgr-9")]).expect(&[]);
    assert_eq!(world.alerts(), [Open, Resolved]);
}
