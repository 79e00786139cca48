//! Instances, their interfaces, and the EC2 calls that are not in the catalogue.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn host() -> World {
    World::new(&sized("small"), "")
}

fn on_interface(second: i64, fields: Value) -> Value {
    call(
        second,
        "ModifyNetworkInterfaceAttribute",
        with(json!({"networkInterfaceId": "eni-1"}), fields),
    )
}

fn groups(ids: &[&str]) -> Value {
    json!({"groupSet": {"items": ids.iter().map(|id| json!({"groupId": id})).collect::<Vec<_>>()}})
}

#[test]
fn the_attribute_and_value_form_is_read_unless_it_is_masked() {
    let form = |second, value| {
        modify(second, json!({"attribute": "disableApiTermination", "value": value}))
    };
    let world = host();
    world
        .send(&[form(1, "<sensitiveDataRemoved>")])
        .expect(&["host: touched disable_api_termination false > _; open low unknown"]);
    world
        .send(&[form(2, "true")])
        .expect(&["host: changed disable_api_termination false > true; open medium unknown"]);
    world.send(&[form(3, "false")]).expect(&[]);
}

#[test]
fn what_is_not_understood_is_touched() {
    host()
        .send(&[modify(1, json!({"enaSupport": {"value": true}}))])
        .expect(&["host: touched _ _ > _; open low unknown"]);
}

#[test]
fn groups_changed_through_the_instance_are_undone_through_its_interface() {
    let world = World::new(
        &sized("small"),
        &instance_code("vpc_security_group_ids = [aws_security_group.a.id]"),
    );
    world.send(&[modify(1, groups(&["sg-2"]))]).expect(&[
        "host: added vpc_security_group_ids _ > sg-2; open high reverts",
        "host: removed vpc_security_group_ids sg-1 > _; open medium reverts",
    ]);
    assert!(world.findings().iter().all(|finding| finding.resource_id == "i-1"));
    world.send(&[on_interface(2, groups(&["sg-1"]))]).expect(&[]);
}

#[test]
fn an_interface_with_a_resource_of_its_own_gets_its_own_findings() {
    let attributes = json!({"security_groups": ["sg-1"], "source_dest_check": true});
    let attachment = json!({"network_interface_id": "eni-1", "security_group_id": "sg-2"});
    let world = World::new(
        &[
            instance(json!({})),
            object("aws_network_interface", "nic", "eni-1", attributes),
            resource("aws_network_interface_sg_attachment", "extra", attachment),
        ],
        "",
    );
    world.send(&[
        modify(1, json!({"sourceDestCheck": {"value": false}})),
        on_interface(2, groups(&["sg-1"])),
    ]);
    world.expect(&[
        "extra: removed security_groups sg-2 > _; open medium reverts",
        "nic: changed source_dest_check true > false; open medium reverts",
    ]);
}

#[test]
fn a_spot_request_gets_the_findings_on_its_instance() {
    let attributes = json!({"spot_instance_id": "i-1", "vpc_security_group_ids": ["sg-1"]});
    let world = World::new(&[object("aws_spot_instance_request", "spot", "sir-1", attributes)], "");
    world.send(&[modify(1, groups(&["sg-1", "sg-2"])), tag(2, "i-1", "a", "b")]);
    world.expect(&["spot: added vpc_security_group_ids _ > sg-2; open high unknown"]);
    world.send(&[terminate(3)]).expect(&["spot: deleted _ i-1 > _; open high unknown"]);
}

#[test]
fn a_launch_template_lets_the_code_omit_the_type() {
    let state = [instance(json!({"launch_template": [{"id": "lt-1"}]}))];
    let changed = "host: changed instance_type small > large; open medium";
    World::new(&state, &instance_code(""))
        .send(&[resize(1, "large")])
        .expect(&[&format!("{changed} blind")]);
    World::new(&state, "").send(&[resize(1, "large")]).expect(&[&format!("{changed} unknown")]);
}

#[test]
fn an_uncatalogued_call_touches_what_it_is_about_and_not_what_it_refers_to() {
    let vpc = "vpc-0000000a";
    let table = "rtb-0000000a";
    let subnet = "subnet-0000000a";
    let state = [("aws_vpc", vpc), ("aws_route_table", table), ("aws_subnet", subnet)];
    let state = state.map(|(kind, id)| object(kind, &kind[4..], id, json!({})));
    for (event, request, expected) in [
        (
            "ModifyVpcAttribute",
            json!({"vpcId": vpc}),
            &["vpc: touched _ _ > _; open low unknown"][..],
        ),
        (
            "EnableVgwRoutePropagation",
            json!({"routeTableId": table, "gatewayId": "vgw-0000000a"}),
            &["route_table: touched _ _ > _; open low unknown"],
        ),
        (
            "DeleteRoute",
            json!({"routeTableId": table}),
            &["route_table: touched route _ > _; open low unknown"],
        ),
        (
            "DeleteSubnet",
            json!({"subnetId": subnet}),
            &["subnet: deleted _ subnet-0000000a > _; open high reverts"],
        ),
        ("CreateNetworkInterface", json!({"subnetId": subnet}), &[]),
        (
            "ModifyVpcEndpoint",
            json!({"VpcEndpointId": "vpce-0000000a", "AddSubnetId": {"content": subnet}}),
            &[],
        ),
    ] {
        World::new(&state, "").send(&[call(1, event, request)]).expect(expected);
    }
}

#[test]
fn only_what_a_person_creates_is_unmanaged() {
    let launched =
        json!({"responseElements": {"instancesSet": {"items": [{"instanceId": "i-2"}]}}});
    let launch = with(call(1, "RunInstances", json!({})), launched);
    let scaling = json!({"arn": "arn:aws:sts::123456789012:assumed-role/AWSServiceRoleForAutoScaling/AutoScaling"});
    host().send(&[terraform(launch.clone())]).expect(&[]);
    host().send(&[with(launch.clone(), json!({"userIdentity": scaling}))]).expect(&[]);

    let mut world = host().at(1);
    world.send(&[launch, tag(2, "i-2", "a", "b")]).expect(&[]);
    world.wait_until(901);
    world.expect(&["_: unmanaged _ _ > i-2; open low blind"]);
    assert_eq!(world.alerts(), []);
}
