//! Reads a secret from SSM Parameter Store or Secrets Manager.

use super::{Aws, failure};
use crate::ports::{Error, Result};

/// A reference to a secret. Its value is fetched on every [`read`](Self::read).
pub struct Secret {
    /// The ARN of a Secrets Manager secret, or the name or ARN of an SSM parameter.
    pub name: String,
    config: aws_config::SdkConfig,
}

impl Secret {
    pub fn new(aws: &Aws, name: &str) -> Self {
        Self { name: name.into(), config: aws.in_region_of(name).0 }
    }

    pub async fn read(&self) -> Result<String> {
        let name = &self.name;
        let value = if name.split(':').nth(2) == Some("secretsmanager") {
            let request = aws_sdk_secretsmanager::Client::new(&self.config)
                .get_secret_value()
                .secret_id(name);
            request.send().await.map_err(|error| failure(name, "reading", &error))?.secret_string
        } else {
            let request = aws_sdk_ssm::Client::new(&self.config)
                .get_parameter()
                .name(name)
                .with_decryption(true);
            let output = request.send().await.map_err(|error| failure(name, "reading", &error))?;
            output.parameter.and_then(|parameter| parameter.value)
        };
        value.ok_or_else(|| Error::at(name, "it holds no text"))
    }
}
