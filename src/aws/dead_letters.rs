//! Moves messages from the dead-letter queue back to the event queue. SQS's own redrive moves only
//! messages that came from a queue, and not those that EventBridge could not deliver.

use aws_sdk_sqs::Client;

use super::{Aws, failure};
use crate::ports::Result;

/// Moves messages between the queues at the URLs `from` and `to`.
pub struct DeadLetters {
    client: Client,
    from: String,
    to: String,
}

impl DeadLetters {
    pub fn new(aws: &Aws, from: &str, to: &str) -> Self {
        Self { client: Client::new(&aws.in_region_of(from).0), from: from.into(), to: to.into() }
    }

    /// Moves up to ten messages, and returns how many. Each is deleted only after it has been sent.
    pub async fn move_some(&self) -> Result<usize> {
        let Self { client, from, to } = self;
        // A long poll asks every SQS server, so an empty response means an empty queue.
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
