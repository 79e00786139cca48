//! Manual changes to resources that are in no watched state.

use serde_json::json;

use crate::config::Config;
use crate::model::Status;
use crate::tests::calls::*;
use crate::tests::world::World;

fn world() -> World {
    World::new(&[], "").at(10_000)
}

#[test]
fn a_resource_of_any_type_made_by_hand_is_recorded_until_it_is_deleted() {
    let activity = json!({"activityArn": arn("states", "activity:a")});
    #[rustfmt::skip]
    let lifecycles = [
        (api(1, "glue:CreateJob", json!({"name": "a"})), api(2, "glue:DeleteJob", json!({"jobName": "a"}))),
        (with_response(api(1, "states:CreateActivity", json!({"name": "a"})), activity.clone()), api(2, "states:DeleteActivity", activity)),
        (api(1, "s3:CreateBucket", json!({"bucketName": "a"})), api(2, "s3:DeleteBucket", json!({"bucketName": "a"}))),
    ];
    for (create, delete) in lifecycles {
        let world = world();
        world.send(&[terraform(create.clone())]).expect(&[]);
        world.send(&[create]).expect(&["_: unmanaged _ _ > a; open low blind"]);
        world.send(&[delete]).expect(&[]);
        assert_eq!(world.alerts(), []);
    }
}

#[test]
fn only_a_risky_edit_is_recorded_and_alerted() {
    let modify = |field: &str| json!({"dBInstanceIdentifier": "db", field: true});
    let world = world();
    world.send(&[api(1, "rds:ModifyDBInstance", modify("multiAZ"))]).expect(&[]);
    world.send(&[
        api(2, "rds:ModifyDBInstance", modify("publiclyAccessible")),
        api(3, "kms:ScheduleKeyDeletion", json!({"keyId": "k"})),
    ]);
    world.expect(&[
        "_: unmanaged _ k > _; open critical blind",
        "_: unmanaged publicly_accessible _ > true; open critical blind",
    ]);
    assert_eq!(world.alerts(), [Status::Open; 2]);
}

#[test]
fn the_configuration_moves_the_threshold_for_alerts() {
    let mut world = world();
    world.config = Config::parse("alert_unmanaged_from = \"low\"").unwrap();
    world.send(&[api(1, "s3:CreateBucket", json!({"bucketName": "a"}))]);
    assert_eq!(world.alerts(), [Status::Open]);
}
