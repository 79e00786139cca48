//! Sends the alerts in the ledger's outboxes to the sinks, within each sink's rate limit.

mod dispatcher;
mod rate_limit;
mod sample;

pub use self::dispatcher::{Dispatcher, RoutedSink};
pub use self::sample::send_test_alert;
