//! Reads write events from CloudTrail's event history, with `LookupEvents`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_cloudtrail::primitives::DateTime;
use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use super::retry::with_retries_until;
use super::{Aws, failure};
use crate::ports::{Error, History, Page, Result, Stream, later};

/// How long one page is tried again while it is throttled. The whole account shares the two calls a
/// second, so another tool can take all of them for a while.
const MAX_THROTTLED: SignedDuration = SignedDuration::from_mins(5);

/// The event history of every watched account and region.
pub struct CloudTrail {
    aws: Aws,
    /// The session of each assumed role, so that one serves all of an account's regions.
    sessions: Mutex<BTreeMap<String, Aws>>,
}

impl CloudTrail {
    pub fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone(), sessions: Mutex::default() }
    }

    async fn session(&self, role: &str) -> Aws {
        let mut sessions = self.sessions.lock().await;
        if !sessions.contains_key(role) {
            sessions.insert(role.into(), self.aws.as_role(role).await);
        }
        sessions[role].clone()
    }
}

#[async_trait]
impl History for CloudTrail {
    async fn page(
        &self,
        stream: &Stream,
        span: [Timestamp; 2],
        token: Option<String>,
        deadline: Timestamp,
    ) -> Result<Page> {
        let aws = match &stream.role {
            Some(role) => self.session(role).await,
            None => self.aws.clone(),
        };
        let writes = LookupAttribute::builder()
            .attribute_key(LookupAttributeKey::ReadOnly)
            .attribute_value("false");
        let [from, until] = span.map(|time| DateTime::from_secs(time.as_second()));
        let client = aws_sdk_cloudtrail::Client::new(&aws.in_region(&stream.region).0);
        let request = client
            .lookup_events()
            .lookup_attributes(writes.build().map_err(|cause| Error::at("CloudTrail", cause))?)
            .start_time(from)
            .end_time(until)
            .max_results(50)
            .set_next_token(token);
        let look_up = || async {
            let output = request.clone().send().await;
            output.map_err(|error| failure("CloudTrail", "looking up events", &error))
        };
        let deadline = deadline.min(later(Timestamp::now(), MAX_THROTTLED));
        let output = with_retries_until(deadline, look_up).await?;
        let records =
            output.events.into_iter().flatten().filter_map(|event| event.cloud_trail_event);
        Ok(Page { records: records.collect(), next: output.next_token })
    }
}
