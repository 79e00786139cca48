//! Tags on EC2 resources, in every way that they can be declared.

use serde_json::json;

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

#[test]
fn a_tag_deleted_with_a_value_goes_only_if_it_has_that_value() {
    let delete = |second, value| {
        tagging(second, "DeleteTags", "i-1", json!([{"key": "Role", "value": value}]))
    };
    let world = World::new(&sized("small"), "");
    world.send(&[delete(1, "other"), delete(2, "")]).expect(&[]);
    world.send(&[tag(3, "i-1", "Role", "other"), delete(4, "other")]);
    world.expect(&["host: removed tags.Role app > _; open low reverts"]);
}

#[test]
fn deleting_no_tags_deletes_them_all() {
    let world = World::new(&sized("small"), "");
    world.send(&[tag(1, "i-1", "Owner", "me"), tagging(2, "DeleteTags", "i-1", json!([]))]);
    world.expect(&["host: removed tags.Role app > _; open low reverts"]);
}

#[test]
fn a_tag_without_a_value_is_empty_and_a_boolean_is_its_text() {
    let world = World::new(&[instance(json!({"tags_all": {"On": "true"}}))], "");
    world.send(&[tagging(
        1,
        "CreateTags",
        "i-1",
        json!([{"key": "On", "value": true}, {"key": "Bare"}]),
    )]);
    world.expect(&["host: added tags.Bare _ > ; open low reverts"]);
}

#[test]
fn a_type_whose_id_is_a_name_is_found_by_its_ec2_id() {
    let key = object("aws_key_pair", "key", "deployer", json!({"key_pair_id": "key-1"}));
    World::new(&[key], "")
        .send(&[tag(1, "key-1", "a", "b")])
        .expect(&["key: added tags.a _ > b; open low reverts"]);
}

#[test]
fn a_separate_tag_resource_manages_only_its_own_key() {
    let separate = resource(
        "aws_ec2_tag",
        "one",
        json!({"resource_id": "vpc-1", "key": "Role", "value": "app"}),
    );
    let world = World::new(&[separate], "");
    world.send(&[untag(1, "vpc-1", "Role"), tag(2, "vpc-1", "Other", "x")]);
    world.expect(&["one: removed tags.Role app > _; open low reverts"]);
}

#[test]
fn a_volume_is_reported_on_its_instance_unless_it_has_its_own_resource() {
    let host = instance(
        json!({"volume_tags": {"Role": "app"}, "ebs_block_device": [{"volume_id": "vol-2"}]}),
    );
    let world = World::new(&[host, object("aws_ebs_volume", "disk", "vol-2", json!({}))], "");
    world.send(&[tag(1, "vol-1", "a", "b"), tag(2, "vol-2", "a", "b")]);
    world.expect(&[
        "disk: added tags.a _ > b; open low reverts",
        "host: added tags.a _ > b; open low reverts",
    ]);
    world.send(&[terminate(3)]);
    world.expect(&[
        "disk: added tags.a _ > b; open low reverts",
        "host: deleted _ i-1 > _; open high reverts",
    ]);
}

#[test]
fn ignore_tags_that_cannot_be_evaluated_makes_a_new_tag_unknown() {
    let code = instance_code("")
        + "variable \"keys\" {}\nprovider \"aws\" {\nignore_tags { keys = var.keys }\n}";
    let world = World::new(&sized("small"), &code);
    world.send(&[tag(1, "i-1", "New", "x"), tag(2, "i-1", "Role", "x")]);
    world.expect(&[
        "host: added tags.New _ > x; open low unknown",
        "host: changed tags.Role app > x; open low reverts",
    ]);
}

#[test]
fn ignoring_tags_does_not_cover_removing_a_default_tag_even_after_a_refresh() {
    let code = instance_code("lifecycle { ignore_changes = [tags] }");
    let mut world =
        World::new(&[instance(json!({"tags_all": {"Role": "app", "Team": "core"}}))], &code);
    world
        .send(&[untag(1, "i-1", "Team")])
        .expect(&["host: removed tags.Team core > _; open low reverts"]);
    world.write("main", &sized("small"), &code);
    world.expect(&["host: removed tags.Team core > _; absorbed low reverts"]);
}

#[test]
fn sending_the_same_value_again_does_not_change_the_actor() {
    let other = json!({"userIdentity": {"userName": "someone-else"}});
    let world = World::new(&sized("small"), "");
    world.send(&[tag(1, "i-1", "Role", "x"), with(tag(2, "i-1", "Role", "x"), other)]);
    let finding = world.only();
    assert_eq!((finding.actor.person.as_str(), finding.event_ids.len()), ("oncall", 2));
    assert_eq!((finding.first_seen, finding.last_seen), (time(1), time(2)));
}
