//! Alerts to SQS, SNS and EventBridge, each the JSON of one finding.

use async_trait::async_trait;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_sdk_sns::types::MessageAttributeValue;

use super::{Aws, failure};
use crate::model::Finding;
use crate::ports::{Error, Result, Sink, SinkClass, SinkError};
use crate::render;

/// The least of the three services' limits, with room for what goes beside the message.
const MAX_BYTES: usize = 250_000;

pub enum AwsSink {
    Queue(aws_sdk_sqs::Client, String),
    Topic(aws_sdk_sns::Client, String),
    Bus(aws_sdk_eventbridge::Client, String),
}

impl AwsSink {
    pub fn queue(aws: &Aws, url: &str) -> Self {
        Self::Queue(aws_sdk_sqs::Client::new(&aws.near(url).0), url.into())
    }

    pub fn topic(aws: &Aws, arn: &str) -> Self {
        Self::Topic(aws_sdk_sns::Client::new(&aws.near(arn).0), arn.into())
    }

    pub fn bus(aws: &Aws, arn: &str) -> Self {
        Self::Bus(aws_sdk_eventbridge::Client::new(&aws.near(arn).0), arn.into())
    }

    async fn send_one(&self, finding: &Finding) -> Result<()> {
        let body = render::json_within(finding, MAX_BYTES);
        let (Self::Queue(_, target) | Self::Topic(_, target) | Self::Bus(_, target)) = self;
        // FIFO keeps each finding's alerts in order, and drops a repeat of one.
        let fifo = |value: &String| target.ends_with(".fifo").then(|| value.clone());
        let (group, once) = (fifo(&finding.id), fifo(&render::alert_id(finding)));
        match self {
            Self::Queue(client, url) => {
                let request = client.send_message().queue_url(url).message_body(body);
                let request =
                    request.set_message_group_id(group).set_message_deduplication_id(once);
                request.send().await.map(drop).map_err(|error| failure(url, "sending", &error))
            }
            Self::Topic(client, arn) => {
                let mut request =
                    client.publish().topic_arn(arn).subject(render::subject(finding)).message(body);
                // These are for subscriptions' filter policies.
                for (name, value) in [
                    ("severity", render::name(finding.severity)),
                    ("status", render::name(finding.status)),
                ] {
                    let value =
                        MessageAttributeValue::builder().data_type("String").string_value(value);
                    request = request.message_attributes(
                        name,
                        value.build().map_err(|cause| Error::at(arn, cause))?,
                    );
                }
                let request =
                    request.set_message_group_id(group).set_message_deduplication_id(once);
                request.send().await.map(drop).map_err(|error| failure(arn, "publishing", &error))
            }
            Self::Bus(client, arn) => {
                let entry =
                    PutEventsRequestEntry::builder().event_bus_name(arn).source("driftwire");
                let request = client
                    .put_events()
                    .entries(entry.detail_type("Drift Finding").detail(body).build());
                let output = request
                    .send()
                    .await
                    .map_err(|error| failure(arn, "putting an event", &error))?;
                // The call succeeds, and lists what it refused.
                let refusal = output.entries().iter().find_map(|entry| entry.error_code());
                refusal.map_or(Ok(()), |code| {
                    Err(Error::at(arn, format!("putting an event failed: {code}")))
                })
            }
        }
    }
}

#[async_trait]
impl Sink for AwsSink {
    fn class(&self) -> SinkClass {
        SinkClass::Queue
    }

    async fn send(&self, findings: &[Finding]) -> Result<(), SinkError> {
        for finding in findings {
            self.send_one(finding).await?;
        }
        Ok(())
    }
}
