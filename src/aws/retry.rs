//! The retry policy for what the SDK does not retry by itself, or not for long enough: calls made
//! without it, the items that DynamoDB leaves out of a batch, and CloudTrail's event history.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use jiff::Timestamp;

use crate::ports::{ErrorKind, Result};

/// Six retries, after 50 ms and then twice as long each time. Jitter can double each wait, so they
/// take from 3 to 6 seconds in all.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_times(6)
    .with_jitter();

/// Makes a call, and repeats it while it fails with [`ErrorKind::Transient`].
pub async fn with_retries<T, F: Future<Output = Result<T>>>(call: impl FnMut() -> F) -> Result<T> {
    call.retry(BACKOFF).when(|error| error.kind() == ErrorKind::Transient).await
}

/// Like [`with_retries`], for a rate limit that other callers may use up for minutes. The waits
/// grow to between 8 and 16 seconds, and none of them ends after the deadline.
pub async fn with_retries_until<T, F: Future<Output = Result<T>>>(
    deadline: Timestamp,
    call: impl FnMut() -> F,
) -> Result<T> {
    let backoff = BACKOFF
        .with_min_delay(Duration::from_millis(500))
        .with_max_delay(Duration::from_secs(8))
        .without_max_times();
    let ends_in_time = |wait: &Duration| Timestamp::now() + *wait < deadline;
    (call.retry(backoff).when(|error| error.kind() == ErrorKind::Transient))
        .adjust(|_, wait| wait.filter(ends_in_time))
        .await
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;
    use crate::ports::Error;

    #[tokio::test]
    async fn only_a_transient_error_is_retried() {
        let mut kinds = [ErrorKind::Transient, ErrorKind::Denied, ErrorKind::Other].into_iter();
        let fail = || ready(Err::<(), _>(Error::new("no").with_kind(kinds.next().unwrap())));
        assert_eq!(with_retries(fail).await.unwrap_err().kind(), ErrorKind::Denied);
    }

    #[tokio::test]
    async fn no_retry_is_made_after_the_deadline() {
        for (deadline, expected) in
            [(Timestamp::MAX, ErrorKind::Denied), (Timestamp::now(), ErrorKind::Transient)]
        {
            let mut kinds = [ErrorKind::Transient, ErrorKind::Denied].into_iter();
            let fail = || ready(Err::<(), _>(Error::new("no").with_kind(kinds.next().unwrap())));
            assert_eq!(with_retries_until(deadline, fail).await.unwrap_err().kind(), expected);
        }
    }
}
