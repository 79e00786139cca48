//! Builds the sinks that a deployment is configured with.

mod http;

use self::http::{HttpSink, PayloadFormat};
use crate::alerts::RoutedSink;
use crate::aws::{Aws, AwsSink, Secret};
use crate::config::sinks::{Destination, Kind};
use crate::ports::Sink;
use crate::render::chat;

/// Builds the sink for one destination. It makes no network call.
pub fn routed_sink(
    aws: &Aws,
    Destination { name, kind, target, route }: Destination,
) -> RoutedSink {
    let http = |format| Box::new(HttpSink::new(format, Secret::new(aws, &target)));
    let sink: Box<dyn Sink> = match kind {
        Kind::Slack => http(PayloadFormat::Chat(chat::slack)),
        Kind::Teams => http(PayloadFormat::Chat(chat::teams)),
        Kind::GoogleChat => http(PayloadFormat::Chat(chat::google)),
        Kind::Discord => http(PayloadFormat::Discord),
        Kind::Webhook => http(PayloadFormat::Signed),
        Kind::Sqs => Box::new(AwsSink::queue(aws, &target)),
        Kind::Sns => Box::new(AwsSink::topic(aws, &target)),
        Kind::Eventbridge => Box::new(AwsSink::bus(aws, &target)),
    };
    RoutedSink { name, route, sink }
}
