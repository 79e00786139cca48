//! Moves dead letters back. SQS's own redrive takes only those that came from a queue, and not
//! those that EventBridge could not deliver.

use aws_sdk_sqs::Client;

use super::{Aws, failure};
use crate::ports::Result;

pub struct DeadLetters {
    client: Client,
    from: String,
    to: String,
}

impl DeadLetters {
    pub fn new(aws: &Aws, from: &str, to: &str) -> Self {
        Self { client: Client::new(&aws.near(from).0), from: from.into(), to: to.into() }
    }

    /// Moves a few, and returns how many. Each is deleted only after it was sent.
    pub async fn move_some(&self) -> Result<usize> {
        let Self { client, from, to } = self;
        // A long poll asks every server, so an empty answer means an empty queue.
        let request = client
            .receive_message()
            .queue_url(from)
            .max_number_of_messages(10)
            .wait_time_seconds(2);
        let output = request.send().await.map_err(|error| failure(from, "receiving", &error))?;
        for message in output.messages() {
            let send = client.send_message().queue_url(to).set_message_body(message.body.clone());
            send.send().await.map_err(|error| failure(to, "sending", &error))?;
            let delete = client
                .delete_message()
                .queue_url(from)
                .set_receipt_handle(message.receipt_handle.clone());
            delete.send().await.map_err(|error| failure(from, "deleting", &error))?;
        }
        Ok(output.messages().len())
    }
}
