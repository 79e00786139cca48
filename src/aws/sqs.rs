//! Alerts to a queue, each the JSON of one finding.

use async_trait::async_trait;
use aws_sdk_sqs::Client;

use super::{Aws, failure};
use crate::drift::finding::Finding;
use crate::responder::ports::{Sink, SinkError};

pub struct QueueSink {
    client: Client,
    url: String,
}

impl QueueSink {
    pub fn new(aws: &Aws, url: &str) -> Self {
        Self { client: Client::new(&aws.0), url: url.into() }
    }
}

#[async_trait]
impl Sink for QueueSink {
    fn name(&self) -> &'static str {
        "sqs"
    }

    async fn send(&self, finding: &Finding) -> Result<(), SinkError> {
        let request = self
            .client
            .send_message()
            .queue_url(&self.url)
            .message_body(crate::render::json(finding));
        request.send().await.map_err(|error| failure(&self.url, "sending", &error))?;
        Ok(())
    }
}
