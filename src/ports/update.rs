//! The compare-and-swap loop. Many instances of the function run at once and take no locks, so each
//! write names the revision that it read, and starts again if another write got in first.

use std::fmt::Display;

use super::{Error, ErrorKind, Result};

/// An attempt is lost only when another worker succeeds, so this many in a row means a fault.
const MAX_ATTEMPTS: usize = 20;

/// The outcome of one attempt to read, change and write something.
pub enum Attempt<T> {
    Done(T),
    /// What was read is out of date, so nothing was written.
    Retry,
}

impl<T> Attempt<T> {
    pub fn done_if(is_saved: bool, result: T) -> Self {
        if is_saved { Self::Done(result) } else { Self::Retry }
    }
}

/// Repeats `attempt` until it is done. If other workers always get in first, the error is of the
/// kind [`ErrorKind::Contended`] and names `key`.
pub async fn compare_and_swap<T>(
    key: impl Display,
    mut attempt: impl AsyncFnMut() -> Result<Attempt<T>>,
) -> Result<T> {
    for _ in 0..MAX_ATTEMPTS {
        if let Attempt::Done(result) = attempt().await? {
            return Ok(result);
        }
    }
    let cause = "the ledger entry keeps changing under this write";
    Err(Error::at(key, cause).with_kind(ErrorKind::Contended))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_conflict_is_retried_but_not_for_ever() {
        let succeed_at = async |wanted| {
            let mut count = 0;
            let attempt = async || {
                count += 1;
                Ok(Attempt::done_if(count == wanted, count))
            };
            compare_and_swap("key", attempt).await.map_err(|error| error.kind())
        };
        assert_eq!(succeed_at(MAX_ATTEMPTS).await, Ok(MAX_ATTEMPTS));
        assert_eq!(succeed_at(MAX_ATTEMPTS + 1).await, Err(ErrorKind::Contended));
    }
}
