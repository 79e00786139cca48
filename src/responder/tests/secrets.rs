//! What a state marks sensitive is compared, but never kept or shown.

use serde_json::{Value, json};

use super::calls::*;
use super::states::*;
use super::world::World;

fn marked(mut resource: Value, path: Value) -> Value {
    resource["instances"][0]["sensitive_attributes"] = json!([path]);
    resource
}

#[track_caller]
fn assert_not_kept(world: &World, secrets: &[&str]) {
    let kept = world.stored().concat();
    assert!(secrets.iter().all(|secret| !kept.contains(secret)), "{kept}");
}

#[test]
fn a_sensitive_tag_and_whatever_replaces_it() {
    let tags = json!({"Token": "hunter2", "Role": "app"});
    let path = json!([{"type": "get_attr", "value": "tags"}, {"type": "index", "value": {"value": "Token", "type": "string"}}]);
    let world = World::new(&[marked(instance(json!({"tags": tags, "tags_all": tags})), path)], "");
    world.send(&[tag(1, "i-1", "Token", "hunter3"), tag(2, "i-1", "Role", "x")]).expect(&[
        "host: changed tags.Role app > x; open low reverts",
        "host: changed tags.Token (sensitive) > (sensitive); open low reverts",
    ]);
    world.send(&[tag(3, "i-1", "Token", "hunter2"), tag(4, "i-1", "Role", "app")]).expect(&[]);
    assert_not_kept(&world, &["hunter"]);
    assert!(!format!("{:?}", world.states).contains("hunter"));
}

#[test]
fn a_sensitive_address_range_even_where_a_mirror_copied_it_unmarked() {
    let office = "198.51.100.7/32";
    let secret = marked(
        rule("ssh", "sgr-1", 22, office),
        json!([{"type": "get_attr", "value": "cidr_ipv4"}]),
    );
    let mut world = World::new(&[], "").at(1);
    world.send(&[terraform(authorize(1, 22, office, "sgr-1"))]);
    world.write("main", &[group(&[block(22, office)]), secret], "");
    world
        .send(&[revoke(2, 22, office)])
        .expect(&["ssh: removed ingress tcp 22 from (sensitive) > _; open medium reverts"]);
    assert_not_kept(&world, &["198.51.100"]);
}

#[test]
fn user_data_even_where_nothing_masks_or_marks_it() {
    let world = World::new(
        &[instance(json!({"user_data": "hunter2"}))],
        &instance_code("user_data = \"hunter2\""),
    );
    world
        .send(&[modify(1, json!({"userData": {"value": "hunter3"}}))])
        .expect(&["host: touched user_data _ > _; open low unknown"]);
    assert_not_kept(&world, &["hunter"]);
    assert!(!format!("{:?}", world.states).contains("hunter"));
}
