//! Alerts to a Slack incoming webhook. Its address is a secret, and is kept out of every error.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Client, Response, StatusCode, Url, header, redirect};
use tokio::sync::Mutex;

use crate::aws::{Secret, root_cause};
use crate::drift::finding::Finding;
use crate::render;
use crate::responder::ports::{Error, Result, Sink, SinkError};

const TIMEOUT: Duration = Duration::from_secs(5);
/// A longer wait than this is left to the next tick.
const MAX_RETRY_AFTER: u64 = 3;

pub struct SlackSink {
    secret: Secret,
    /// Made on first use, and forgotten on failure so that a rotated address is picked up.
    webhook: Mutex<Option<(Client, Url)>>,
}

impl SlackSink {
    pub fn new(secret: Secret) -> Self {
        Self { secret, webhook: Mutex::new(None) }
    }

    async fn connect(&self) -> Result<(Client, Url)> {
        let url = address(&self.secret.read().await?).ok_or_else(|| {
            Error::at(&self.secret.name, "it does not hold an https:// webhook address")
        })?;
        // This fails only if a provider is installed already.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the SDK shares it"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).build();
        Ok((client.map_err(unreachable)?, url))
    }
}

#[async_trait]
impl Sink for SlackSink {
    fn name(&self) -> &'static str {
        "slack"
    }

    async fn send(&self, finding: &Finding) -> Result<(), SinkError> {
        let mut webhook = self.webhook.lock().await;
        let (client, url) = match webhook.take() {
            Some(webhook) => webhook,
            None => self.connect().await?,
        };
        let message = render::slack(finding);
        let post = || client.post(url.clone()).json(&message).send();
        let mut response = post().await.map_err(unreachable)?;
        if let Some(seconds) = retry_after(&response).filter(|seconds| *seconds <= MAX_RETRY_AFTER)
        {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            response = post().await.map_err(unreachable)?;
        }
        let error = Error::new(format!("Slack answered {}", response.status()));
        match response.status() {
            status if status.is_success() => {
                *webhook = Some((client, url));
                Ok(())
            }
            StatusCode::BAD_REQUEST => Err(SinkError::Refused(error)),
            _ => Err(SinkError::Down(error)),
        }
    }
}

fn retry_after(response: &Response) -> Option<u64> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (response.status() == StatusCode::TOO_MANY_REQUESTS).then_some(seconds)
}

fn unreachable(error: reqwest::Error) -> Error {
    Error::at("Slack cannot be reached", root_cause(&error.without_url()))
}

/// The secret is the address, or a JSON object with it, as the Secrets Manager console writes.
/// Plain HTTP would give the address away, so it is accepted only on loopback.
fn address(secret: &str) -> Option<Url> {
    let safe = |text: &str| {
        let url = Url::parse(text.trim()).ok()?;
        let local = matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        (url.scheme() == "https" || url.scheme() == "http" && local).then_some(url)
    };
    match serde_json::from_str::<serde_json::Map<_, _>>(secret) {
        Ok(fields) => fields.values().find_map(|value| safe(value.as_str()?)),
        Err(_) => safe(secret),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_is_found_and_must_be_private() {
        let hook = "https://hooks.example.com/T0/B0";
        for secret in [format!("{hook}\n"), format!(r#"{{"channel": "ops", "url": "{hook}"}}"#)] {
            assert_eq!(address(&secret).unwrap().as_str(), hook);
        }
        assert_eq!(address("http://hooks.example.com/T0/B0"), None);
        assert_eq!(address("xoxb-token"), None);
    }
}
