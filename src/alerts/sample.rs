//! Sends a made-up finding, so that a user can check that the sinks work.

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::json;

use super::RoutedSink;
use crate::model::{Finding, SCHEMA};
use crate::ports::{Error, Result};

/// Sends the sample finding to every sink, whatever its route. Returns each sink's name and result.
pub async fn send_test_alert(sinks: &[RoutedSink], now: Timestamp) -> Vec<(String, Result<()>)> {
    let send = async |routed: &RoutedSink| {
        let finding = sample(now).map_err(|cause| Error::at("the sample", cause))?;
        routed.sink.send(&[finding]).await.map_err(|error| Error::new(error.to_string()))
    };
    join_all(sinks.iter().map(async |routed| (routed.name.clone(), send(routed).await))).await
}

fn sample(now: Timestamp) -> serde_json::Result<Finding> {
    let rule = "tcp 8080 from 0.0.0.0/0";
    serde_json::from_value(json!({
        "schema": SCHEMA, "id": "alert-test", "kind": "added", "status": "open", "severity": "low",
        "address": "aws_security_group.alert_test", "state": "alert-test.tfstate",
        "attribute": "ingress", "item": rule, "actual": rule,
        "plan": "blind", "plan_basis": "source", "plan_reason": "the group's rules are separate resources",
        "actor": {"person": "alert-test", "via": "cli"}, "event": "AuthorizeSecurityGroupIngress",
        "account": "123456789012", "region": "us-east-1", "resource_id": "sg-00000000",
        "first_seen": now, "last_seen": now, "event_ids": [],
        "notes": ["This is a test. Nothing was changed."],
    }))
}
