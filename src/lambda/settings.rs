//! The environment that the Terraform module gives the function.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;

use super::handler::Handler;
use crate::aws::{Aws, DynamoLedger, QueueSink, S3Store, Secret, StateKeys};
use crate::config::Config;
use crate::responder::ports::{Error, Result, Sink, Store};
use crate::responder::watcher::{Reader, Watcher};
use crate::sinks::SlackSink;
use crate::text;

/// Builds the handler, with no network call.
pub async fn configure() -> Result<Handler> {
    let required = |name| setting(name).ok_or_else(|| Error::at(name, "this variable is not set"));
    let (config, aws) = (config()?, Aws::shared().await);
    let secret = |name| setting(name).map(|secret| Secret::new(aws, &secret));

    let store = |url: &String| Ok(Box::new(S3Store::new(aws, url)?) as Box<dyn Store>);
    let keys = Box::new(StateKeys(secret("DRIFTWIRE_STATE_PASSPHRASE_FROM")));
    let reader = Reader { keys, source: None, sources: None };
    let watcher = Watcher::new(config.states.iter().map(store).collect::<Result<_>>()?, reader);
    let ledger = DynamoLedger::new(aws, &required("DRIFTWIRE_LEDGER_TABLE")?);
    let mut sinks: Vec<Box<dyn Sink>> =
        vec![Box::new(QueueSink::new(aws, &required("DRIFTWIRE_ALERT_QUEUE")?))];
    if let Some(secret) = secret("DRIFTWIRE_SLACK_WEBHOOK_FROM") {
        sinks.push(Box::new(SlackSink::new(secret)));
    }
    Ok(Handler::new(config, watcher, Box::new(ledger), sinks))
}

/// `driftwire.toml`, under the module's own variables. It comes gzipped, because Lambda allows
/// 4 KB of environment.
fn config() -> Result<Config> {
    let failure = |cause: &dyn std::fmt::Display| Error::at("the module's `config`", cause);
    let mut toml = Vec::new();
    if let Some(packed) = setting("DRIFTWIRE_CONFIG") {
        let zipped = BASE64_STANDARD.decode(packed).map_err(|cause| failure(&cause))?;
        GzDecoder::new(&zipped[..]).read_to_end(&mut toml).map_err(|cause| failure(&cause))?;
    }
    let mut config =
        Config::parse(&String::from_utf8_lossy(&text::to_utf8(toml))).map_err(|it| failure(&it))?;
    // States on disk are for the CLI.
    config.states.retain(|state| state.starts_with("s3://"));
    if config.states.is_empty() {
        overlay("DRIFTWIRE_STATES", &mut config.states)?;
    }
    overlay("DRIFTWIRE_TERRAFORM_PRINCIPALS", &mut config.terraform_principals)?;
    overlay("DRIFTWIRE_SETTLE_MINUTES", &mut config.settle_minutes)?;
    overlay("DRIFTWIRE_SETTLE_CAP_MINUTES", &mut config.settle_cap_minutes)?;
    Ok(config)
}

fn overlay<T: DeserializeOwned>(name: &str, value: &mut T) -> Result<()> {
    if let Some(json) = setting(name) {
        *value = serde_json::from_str(&json)
            .map_err(|error| Error::at(name, text::json_fault(&error)))?;
    }
    Ok(())
}

pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
