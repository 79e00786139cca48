//! What a state marks sensitive is compared, but never stored or shown.

use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

/// Marks the attribute at `path` as sensitive.
fn marked(mut resource: Value, path: Value) -> Value {
    resource["instances"][0]["sensitive_attributes"] = json!([path]);
    resource
}

#[track_caller]
fn assert_not_stored(world: &World, secrets: &[&str]) {
    let stored = world.stored().concat();
    assert!(secrets.iter().all(|secret| !stored.contains(secret)), "{stored}");
}

#[test]
fn a_sensitive_tag_and_whatever_replaces_it_stay_secret() {
    let tags = json!({"Token": "hunter2", "Role": "app"});
    let path = json!([{"type": "get_attr", "value": "tags"}, {"type": "index", "value": {"value": "Token", "type": "string"}}]);
    let world = World::new(&[marked(instance(json!({"tags": tags, "tags_all": tags})), path)], "");
    world.send(&[tag(1, "i-1", "Token", "hunter3"), tag(2, "i-1", "Role", "x")]).expect(&[
        "host: changed tags.Role app > x; open low reverts",
        "host: changed tags.Token (sensitive) > (sensitive); open low reverts",
    ]);
    world.send(&[tag(3, "i-1", "Token", "hunter2"), tag(4, "i-1", "Role", "app")]).expect(&[]);
    assert_not_stored(&world, &["hunter"]);
    assert!(!format!("{:?}", world.states).contains("hunter"));
}

#[test]
fn a_sensitive_address_range_stays_secret_even_where_a_mirror_copied_it_unmarked() {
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
    assert_not_stored(&world, &["198.51.100"]);
}

#[test]
fn user_data_stays_secret_even_where_nothing_masks_or_marks_it() {
    let world = World::new(
        &[instance(json!({"user_data": "hunter2"}))],
        &instance_code("user_data = \"hunter2\""),
    );
    world
        .send(&[modify(1, json!({"userData": {"value": "hunter3"}}))])
        .expect(&["host: touched user_data _ > _; open low unknown"]);
    assert_not_stored(&world, &["hunter"]);
    assert!(!format!("{:?}", world.states).contains("hunter"));
}

#[test]
fn a_sensitive_policy_in_any_spelling_and_a_sensitive_tag_in_a_whole_set_stay_secret() {
    let policy = |id: &str| json!({"Statement": {"Effect": "Allow", "Principal": {"AWS": [id]}}});
    let tags = json!({"tags": {"Token": "hunter2"}});
    let attribute = |name| json!([{"type": "get_attr", "value": name}]);
    let state = [
        marked(taggable("aws_s3_bucket", "b", "arn:aws:s3:::b".into(), tags), attribute("tags")),
        marked(
            resource(
                "aws_s3_bucket_policy",
                "policy",
                json!({"bucket": "b", "policy": policy("hunter2").to_string()}),
            ),
            attribute("policy"),
        ),
    ];
    let put = |second, id| {
        api(second, "s3:PutBucketPolicy", json!({"bucketName": "b", "bucketPolicy": policy(id)}))
    };
    let tagging = json!({"bucketName": "b", "Tagging": {"TagSet": {"Tag": {"Key": "Token", "Value": "hunter2"}}}});
    let world = World::new(&state, "");
    world.send(&[put(1, "hunter2"), api(1, "s3:PutBucketTagging", tagging)]).expect(&[]);
    world
        .send(&[put(2, "hunter3")])
        .expect(&["policy: changed policy (sensitive) > (sensitive); open high reverts"]);
    assert_not_stored(&world, &["hunter"]);
    assert!(!format!("{:?}", world.states).contains("hunter"));
}

#[test]
fn a_sensitive_part_of_a_record_or_a_route_stays_secret() {
    let attribute = |name| json!([{"type": "get_attr", "value": name}]);
    let record = json!({"zone_id": "Z1", "fqdn": "a.example.com", "type": "TXT", "ttl": 60, "records": ["hunter2"]});
    let route = json!({"route_table_id": "rtb-1", "destination_cidr_block": "198.51.100.0/24", "gateway_id": "igw-1"});
    let state = [
        marked(resource("aws_route53_record", "record", record), attribute("records")),
        marked(resource("aws_route", "route", route), attribute("destination_cidr_block")),
    ];
    let set = json!({"name": "a.example.com.", "type": "TXT", "tTL": 1, "resourceRecords": [{"value": "\"hunter2\""}]});
    let batch = json!({"hostedZoneId": "Z1", "changeBatch": {"changes": [{"action": "UPSERT", "resourceRecordSet": set}]}});
    let world = World::new(&state, "");
    world.send(&[
        api(1, "route53:ChangeResourceRecordSets", batch),
        call(
            1,
            "DeleteRoute",
            json!({"routeTableId": "rtb-1", "destinationCidrBlock": "198.51.100.0/24"}),
        ),
    ]);
    assert_eq!(world.unresolved().len(), 2);
    assert_not_stored(&world, &["hunter", "198.51.100"]);
}
