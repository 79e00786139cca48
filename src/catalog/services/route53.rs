//! Route 53. A record is a member of its zone, identified by its name, type and set identifier.

use serde_json::{Value as Json, json};

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "route53:hostedzone",
    key: &["hostedZoneId|id|response.hostedZone.id"],
    types: &[
        primary("aws_route53_zone"),
        separate("aws_route53_record", &["zone_id"], &[Declares::Member("record", &[
            "records", "ttl", "alias", "weighted_routing_policy", "failover_routing_policy", "health_check_id",
        ])]),
        separate("aws_route53_records_exclusive", &["zone_id"], &[Exclusive("record", "resource_record_set")]),
    ],
    rows: &[
        row("CreateHostedZone", Create, &[]),
        row("DeleteHostedZone", Delete, &[]),
        row("UpdateHostedZoneComment", Put, &[text("comment", "comment")]),
        row("ChangeResourceRecordSets", Edit, &[
            adds("changeBatch.put", "record").of(record),
            removes("changeBatch.deleted", "record").of(record),
        ]).reshaped(net_effect),
    ],
    tags: &["ChangeTagsForResource"],
}];

/// Sorts a batch into the records that it puts and those that it deletes. A batch may replace a
/// record by deleting and creating it, so only the last action on each record counts.
fn net_effect(request: &mut Json) {
    let mut last = std::collections::BTreeMap::new();
    for change in Node::new(request).all("changeBatch.changes|changeBatch.changes.change") {
        let Some(set) = change.field("resourceRecordSet") else { return };
        last.insert(key(set), (change.text("action").as_deref() == Some("DELETE"), set.json()));
    }
    let sets = |deleted| {
        last.values()
            .filter(|(is_deleted, _)| *is_deleted == deleted)
            .map(|(_, set)| *set)
            .collect::<Vec<_>>()
    };
    if !last.is_empty() {
        request["changeBatch"] = json!({"put": sets(false), "deleted": sets(true)});
    }
}

/// What identifies a record in its zone, such as `www.example.com A`.
fn key(node: Node) -> Option<String> {
    let key = format!("{} {}", domain(&node.given("fqdn|name")?), node.given("type")?);
    Some(node.given("setIdentifier").map_or(key.clone(), |id| format!("{key} {id}")))
}

/// Normalizes a domain name. Route 53 escapes `*` as `\052`.
fn domain(name: &str) -> String {
    name.trim_end_matches('.').replace("\\052", "*").to_lowercase()
}

/// Reads a record from a call or from Terraform, with its values and routing policy as one line.
fn record(node: Node) -> Option<Vec<Member>> {
    #[rustfmt::skip]
    const PARTS: &[Part] = &[
        Part("ttl", "ttl", "0"),
        Part("evaluate_health", "aliasTarget.evaluateTargetHealth|alias.evaluateTargetHealth", "false"),
        Part("weight", "weight|weightedRoutingPolicy.weight", ""),
        Part("failover", "failover|failoverRoutingPolicy.type", ""),
        Part("continent", "geoLocation.continentCode|geolocationRoutingPolicy.continent", ""),
        Part("country", "geoLocation.countryCode|geolocationRoutingPolicy.country", ""),
        Part("subdivision", "geoLocation.subdivisionCode|geolocationRoutingPolicy.subdivision", ""),
        Part("region", "region|latencyRoutingPolicy.region", ""),
        Part("near", "geoProximityLocation.awsRegion|geoproximityRoutingPolicy.awsRegion", ""),
        Part("bias", "geoProximityLocation.bias|geoproximityRoutingPolicy.bias", "0"),
        Part("location", "cidrRoutingConfig.locationName|cidrRoutingPolicy.locationName", ""),
        Part("multivalue", "multiValueAnswer|multivalueAnswerRoutingPolicy", "false"),
        Part("health_check", "healthCheckId", ""),
    ];
    // Calls quote a TXT value, and split a long one. Terraform's argument has no outer quotes.
    let unquoted = |value: String| {
        value
            .replace("\" \"", "")
            .replace("\"\"", "")
            .trim_matches('"')
            .trim_end_matches('.')
            .to_owned()
    };
    let values = node.texts("resourceRecords.value|records").into_iter().map(unquoted);
    let alias =
        node.given("aliasTarget.dnsName|alias.name").map(|name| format!("alias {}", domain(&name)));
    let description = format!(
        "{} {}",
        read::sorted(values.chain(alias).collect(), ", "),
        read::summary(node, PARTS)
    );
    read::member(key(node)?, description.trim())
}
