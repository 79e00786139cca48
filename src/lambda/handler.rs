//! Handles one invocation: a batch from SQS, an event straight from EventBridge, the tick, or a
//! test alert.

use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{metrics, policies};
use crate::alerts::send_test_alert;
use crate::ports::{Error, Result, later};
use crate::responder::service::{Invocation, Message, Service};

/// No new work is started this close to the function's timeout.
const TIMEOUT_MARGIN: SignedDuration = SignedDuration::from_secs(20);

/// The fields that show what kind of invocation this is.
#[derive(Default, Deserialize)]
struct Payload {
    #[serde(rename = "Records")]
    messages: Option<Vec<Message>>,
    #[serde(rename = "detail-type")]
    detail_type: Option<String>,
}

/// Handles an invocation's JSON payload, publishes its metrics, and returns its response.
pub async fn handle(service: &mut Service, payload: &str, deadline: SystemTime) -> Result<Value> {
    for warning in service.config.expire(Timestamp::now()) {
        tracing::warn!(warning, "rule expired");
    }
    policies::load(service).await?;
    let Payload { messages, detail_type } = serde_json::from_str(payload).unwrap_or_default();
    let invocation =
        service.invocation(later(deadline.try_into().unwrap_or(Timestamp::MAX), -TIMEOUT_MARGIN));
    let response = match (detail_type.as_deref(), messages) {
        (Some("Scheduled Event"), _) => tick(&invocation).await,
        (Some("Alert Test"), _) => {
            let describe = |result: Result<()>| {
                result.map_or_else(|error| error.to_string(), |()| "sent".into())
            };
            let results = send_test_alert(&service.sinks, Timestamp::now()).await;
            Ok(results.into_iter().map(|(sink, result)| (sink, describe(result))).collect())
        }
        // SQS delivers the failed messages again, and eventually moves them to the dead-letter
        // queue.
        (_, Some(messages)) => {
            let failed = invocation.receive(&messages).await;
            let failed: Vec<_> = failed.keys().map(|id| json!({"itemIdentifier": id})).collect();
            Ok(json!({"batchItemFailures": failed}))
        }
        (_, None) => {
            let event = Message { id: "the event".into(), body: payload.into() };
            invocation.receive(&[event]).await.into_values().next().map_or(Ok(json!({})), Err)
        }
    };
    metrics::publish(&invocation.metrics);
    response
}

/// Runs the tick. Any error fails the invocation, so that it shows in the function's `Errors`
/// metric.
async fn tick(invocation: &Invocation<'_>) -> Result<Value> {
    const MAX_REPORTED: usize = 5;
    let errors: Vec<_> = invocation.tick().await?.iter().map(Error::to_string).collect();
    tracing::info!(errors = errors.len(), "tick");
    match errors.len() {
        0 => Ok(json!({})),
        count => Err(Error::new(errors[..count.min(MAX_REPORTED)].join("; "))),
    }
}
