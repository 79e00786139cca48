//! Settings that have a resource of their own, and calls that name an association by its id.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn subnet() -> Value {
    object("aws_subnet", "subnet", "subnet-1", json!({}))
}

fn associate(second: i64, id: &str) -> Value {
    let request = json!({"subnetId": "subnet-1", "routeTableId": "rtb-2"});
    with_response(call(second, "AssociateRouteTable", request), json!({"associationId": id}))
}

fn replace(second: i64, old: &str, table: &str, new: &str) -> Value {
    let request = json!({"associationId": old, "routeTableId": table});
    with_response(
        call(second, "ReplaceRouteTableAssociation", request),
        json!({"newAssociationId": new}),
    )
}

#[test]
fn an_association_made_by_hand_is_followed_through_its_ids_in_any_order() {
    let calls = [
        associate(1, "a1"),
        replace(2, "a1", "rtb-3", "a2"),
        call(3, "DisassociateRouteTable", json!({"associationId": "a2"})),
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let send = |last| {
            let world = World::new(&[subnet()], "");
            let sent = order.iter().filter(|step| **step <= last).map(|step| calls[*step].clone());
            world.send(&sent.collect::<Vec<_>>());
            world
        };
        send(1).expect(&["subnet: changed route_table_id _ > rtb-3; open medium blind"]);
        send(2).expect(&[]);
    }
}

#[test]
fn a_declared_association_is_replaced_and_put_back() {
    let declared = json!({"id": "a1", "subnet_id": "subnet-1", "route_table_id": "rtb-1"});
    let world =
        World::new(&[subnet(), resource("aws_route_table_association", "link", declared)], "");
    world
        .send(&[replace(1, "a1", "rtb-2", "a2")])
        .expect(&["link: changed route_table_id rtb-1 > rtb-2; open medium reverts"]);
    world.send(&[replace(2, "a2", "rtb-1", "a3")]).expect(&[]);
}

#[test]
fn a_cycle_of_aliases_is_not_followed_forever() {
    World::new(&[subnet()], "")
        .send(&[replace(1, "a1", "rtb-1", "a2"), replace(2, "a2", "rtb-1", "a1")])
        .expect(&[]);
}

#[test]
fn deleting_a_settings_resource_is_one_finding_that_outlasts_a_refresh() {
    let bucket = taggable("aws_s3_bucket", "b", "arn:aws:s3:::b".into(), json!({}));
    let flags = json!({"bucket": "b", "block_public_acls": true, "block_public_policy": true});
    let state = [bucket, resource("aws_s3_bucket_public_access_block", "block", flags)];
    let delete = api(1, "s3:DeleteBucketPublicAccessBlock", json!({"bucketName": "b"}));
    let finding =
        ["block: deleted _ aws_s3_bucket_public_access_block.block > _; open high reverts"];

    let mut world = World::new(&state, "").at(1);
    world.send(std::slice::from_ref(&delete)).expect(&finding);
    world.write("main", &state[..1], "");
    world.expect(&finding);

    World::new(&state[..1], "").send(&[terraform(delete)]).expect(&[]);
}
