//! Makes the sinks that a deployment names.

mod http;

use self::http::{HttpSink, Voice};
use crate::alerts::RoutedSink;
use crate::aws::{Aws, AwsSink, Secret};
use crate::config::sinks::{Destination, Kind};
use crate::ports::Sink;
use crate::render::chat;

/// It makes no network call.
pub fn routed_sink(
    aws: &Aws,
    Destination { name, kind, target, route }: Destination,
) -> RoutedSink {
    let http = |voice| Box::new(HttpSink::new(voice, Secret::new(aws, &target)));
    let sink: Box<dyn Sink> = match kind {
        Kind::Slack => http(Voice::Chat(chat::slack)),
        Kind::Teams => http(Voice::Chat(chat::teams)),
        Kind::GoogleChat => http(Voice::Chat(chat::google)),
        Kind::Discord => http(Voice::Discord),
        Kind::Webhook => http(Voice::Signed),
        Kind::Sqs => Box::new(AwsSink::queue(aws, &target)),
        Kind::Sns => Box::new(AwsSink::topic(aws, &target)),
        Kind::Eventbridge => Box::new(AwsSink::bus(aws, &target)),
    };
    RoutedSink { name, route, sink }
}
