//! The retry policy for what the SDK does not retry by itself: calls made without it, and the items
//! that DynamoDB leaves out of a batch.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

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
}
