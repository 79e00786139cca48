//! Alerts to a webhook. Its address is a secret, and is kept out of every error.

use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{SignedDuration, Timestamp};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, header};
use ring::hmac;
use serde_json::Value as Json;
use tokio::sync::Mutex;

use crate::aws::{Secret, http_client, root_cause};
use crate::model::Finding;
use crate::ports::{Error, Result, Sink, SinkClass, SinkError};
use crate::render;

const TIMEOUT: Duration = Duration::from_secs(5);
/// For a 429 that does not say how long.
const USUAL_PAUSE: SignedDuration = SignedDuration::from_secs(30);
const MAX_BYTES: usize = 250_000;

#[derive(Clone, Copy)]
pub enum Voice {
    Chat(fn(&[Finding]) -> Json),
    Discord,
    /// One finding's JSON, signed as the Standard Webhooks specification has it.
    Signed,
}

pub struct HttpSink {
    voice: Voice,
    secret: Secret,
    /// Made on first use, and forgotten on failure so that a rotated address is picked up.
    hook: Mutex<Option<Hook>>,
}

#[derive(Clone)]
struct Hook {
    client: Client,
    url: Url,
    key: Option<hmac::Key>,
}

impl HttpSink {
    pub fn new(voice: Voice, secret: Secret) -> Self {
        Self { voice, secret, hook: Mutex::new(None) }
    }

    async fn hook(&self) -> Result<Hook> {
        let mut kept = self.hook.lock().await;
        if let Some(hook) = kept.as_ref() {
            return Ok(hook.clone());
        }
        let secret = self.secret.read().await?;
        let fault = |cause| Error::at(&self.secret.name, cause);
        let url = address(&secret)
            .ok_or_else(|| fault("it does not hold an https:// webhook address"))?;
        let client = http_client(TIMEOUT);
        Ok(kept
            .insert(Hook { client: client.map_err(unreachable)?, url, key: signing_key(&secret) })
            .clone())
    }

    fn request(
        &self,
        Hook { client, mut url, key }: Hook,
        findings: &[Finding],
    ) -> Result<RequestBuilder> {
        match (self.voice, findings) {
            (Voice::Chat(message), _) => Ok(client.post(url).json(&message(findings))),
            (Voice::Discord, _) => {
                // Without this, Discord answers before it knows whether the message was kept.
                url.query_pairs_mut().append_pair("wait", "true");
                Ok(client.post(url).json(&render::chat::discord(findings)))
            }
            (Voice::Signed, [finding]) => {
                let needs = r#"it must hold {"url": "https://...", "secret": "..."}"#;
                let key = key.ok_or_else(|| Error::at(&self.secret.name, needs))?;
                let (id, time) = (render::alert_id(finding), Timestamp::now().as_second());
                let body = render::json_within(finding, MAX_BYTES);
                let request = (client.post(url).header(header::CONTENT_TYPE, "application/json"))
                    .header("webhook-signature", signature(&key, &id, time, &body))
                    .header("webhook-id", id)
                    .header("webhook-timestamp", time);
                Ok(request.body(body))
            }
            (Voice::Signed, _) => Err(Error::new("a webhook takes one finding at a time")),
        }
    }

    async fn post(&self, findings: &[Finding]) -> Result<(), SinkError> {
        let response =
            self.request(self.hook().await?, findings)?.send().await.map_err(unreachable)?;
        let error = Error::new(format!("the webhook answered {}", response.status()));
        match (response.status(), retry_after(&response)) {
            (status, _) if status.is_success() => Ok(()),
            (StatusCode::TOO_MANY_REQUESTS, pause) => {
                Err(SinkError::Busy(pause.unwrap_or(USUAL_PAUSE)))
            }
            (StatusCode::SERVICE_UNAVAILABLE, Some(pause)) => Err(SinkError::Busy(pause)),
            (
                StatusCode::BAD_REQUEST
                | StatusCode::PAYLOAD_TOO_LARGE
                | StatusCode::UNPROCESSABLE_ENTITY,
                _,
            ) => Err(SinkError::Refused(error)),
            _ => Err(SinkError::Down(error)),
        }
    }
}

#[async_trait]
impl Sink for HttpSink {
    fn class(&self) -> SinkClass {
        if matches!(self.voice, Voice::Signed) { SinkClass::Webhook } else { SinkClass::Chat }
    }

    async fn send(&self, findings: &[Finding]) -> Result<(), SinkError> {
        let sent = self.post(findings).await;
        if matches!(sent, Err(SinkError::Down(_))) {
            *self.hook.lock().await = None;
        }
        sent
    }
}

fn retry_after(response: &Response) -> Option<SignedDuration> {
    pause(response.headers().get(header::RETRY_AFTER)?.to_str().ok()?, Timestamp::now())
}

/// Seconds, which Discord gives with a fraction, or a date.
fn pause(header: &str, now: Timestamp) -> Option<SignedDuration> {
    let pause = match header.trim().parse() {
        Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok()?,
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header)
            .ok()?
            .duration_since(now),
    };
    Some(pause.max(SignedDuration::ZERO))
}

fn unreachable(error: reqwest::Error) -> Error {
    Error::at("the webhook cannot be reached", root_cause(&error.without_url()))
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

/// After `whsec_` a key is in base64. Any other text is the key itself.
fn signing_key(secret: &str) -> Option<hmac::Key> {
    let fields: Json = serde_json::from_str(secret).ok()?;
    let text = fields["secret"].as_str().filter(|it| !it.is_empty())?;
    let bytes = text
        .strip_prefix("whsec_")
        .map_or(Some(text.into()), |it| BASE64_STANDARD.decode(it).ok())?;
    Some(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

fn signature(key: &hmac::Key, id: &str, time: i64, body: &str) -> String {
    format!(
        "v1,{}",
        BASE64_STANDARD.encode(hmac::sign(key, format!("{id}.{time}.{body}").as_bytes()))
    )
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

    #[test]
    fn a_pause_is_given_in_seconds_or_as_a_date() {
        let now = "2026-12-18T19:00:00Z".parse().unwrap();
        let millis = |header| pause(header, now).map(|it| it.as_millis());
        assert_eq!(millis("2"), Some(2000));
        assert_eq!(millis("0.25"), Some(250));
        assert_eq!(millis("Fri, 18 Dec 2026 19:01:00 GMT"), Some(60_000));
        assert_eq!(millis("Fri, 18 Dec 2026 18:00:00 GMT"), Some(0));
        assert_eq!([millis("soon"), millis("NaN"), millis("1e99")], [None; 3]);
    }
}
