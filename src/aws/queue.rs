//! Sends work to one of the deployment's own SQS queues.

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use jiff::SignedDuration;

use super::{Aws, failure};
use crate::ports::{Result, WorkQueue};

pub struct SqsQueue {
    client: Client,
    url: String,
}

impl SqsQueue {
    pub fn new(aws: &Aws, url: String) -> Self {
        Self { client: Client::new(&aws.0), url }
    }
}

#[async_trait]
impl WorkQueue for SqsQueue {
    async fn send(&self, body: String, delay: SignedDuration) -> Result<()> {
        let request = self.client.send_message().queue_url(&self.url).message_body(body);
        let sent = request.set_delay_seconds(delay.as_secs().try_into().ok()).send().await;
        sent.map(drop).map_err(|error| failure(&self.url, "sending", &error))
    }
}
