//! Adapters for AWS. The SDK's types stop here.

mod dynamodb;
mod keys;
mod s3;
mod secret;
mod sqs;

use std::time::Duration;

use aws_config::meta::region::RegionProviderChain;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_sdk_s3::error::ProvideErrorMetadata;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use tokio::sync::OnceCell;

pub use self::dynamodb::DynamoLedger;
pub use self::keys::StateKeys;
pub use self::s3::S3Store;
pub use self::secret::Secret;
pub use self::sqs::QueueSink;
use crate::responder::ports::Error;

/// Credentials, region and endpoints, from the usual places.
pub struct Aws(SdkConfig);

impl Aws {
    /// Loaded on first use, so that a run that names nothing in AWS looks for no credentials.
    pub async fn shared() -> &'static Self {
        static AWS: OnceCell<Aws> = OnceCell::const_new();
        AWS.get_or_init(Self::from_environment).await
    }

    async fn from_environment() -> Self {
        let http = aws_smithy_http_client::Builder::new()
            .tls_provider(Provider::Rustls(CryptoMode::Ring))
            .build_https();
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(15));
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .http_client(http)
            .timeout_config(timeouts.build());
        let config = loader.load().await;
        // A bucket says which region it is in, so reading states needs none to be set.
        let region = RegionProviderChain::first_try(config.region().cloned()).or_else("us-east-1");
        Self(config.into_builder().region(region.region().await).build())
    }
}

/// The service's own code and message, or else the deepest cause. The SDK's display of an error
/// says only "service error", and its debug form holds the whole response.
fn failure<E: ProvideErrorMetadata + std::error::Error>(
    place: &str,
    action: &str,
    error: &E,
) -> Error {
    let cause = match (error.code(), error.message()) {
        (Some(code), Some(message)) => format!("{code}: {message}"),
        (Some(code), None) => code.into(),
        (None, _) => root_cause(error),
    };
    Error::at(place, format!("{action} failed: {cause}"))
}

pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
