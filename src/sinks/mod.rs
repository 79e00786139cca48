//! Sinks outside AWS.

mod slack;

pub use slack::SlackSink;
