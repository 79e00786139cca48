//! `driftwire.toml`: the settings that the CLI and the Lambda share.

use jiff::SignedDuration;
use serde::Deserialize;
use wildmatch::WildMatch;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// ARNs, with `*` and `?`, of the roles and users that run Terraform. When there are none,
    /// the user agent decides.
    pub terraform_principals: Vec<String>,
    /// How long a call waits for a state to account for it.
    pub settle_minutes: u32,
    /// The longest wait, however long an apply holds its lock.
    pub settle_cap_minutes: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { terraform_principals: Vec::new(), settle_minutes: 15, settle_cap_minutes: 120 }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Config {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            ConfigError(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
        })?;
        let misspelt =
            |pattern: &&String| !pattern.starts_with("arn:") && !pattern.starts_with('*');
        match config.terraform_principals.iter().find(misspelt) {
            Some(pattern) => Err(ConfigError(format!(
                "terraform_principals: {pattern:?} is not an ARN; write arn:aws:iam::*:role/NAME"
            ))),
            None => Ok(config),
        }
    }

    pub(crate) fn settle(&self) -> SignedDuration {
        SignedDuration::from_mins(self.settle_minutes.into())
    }

    pub(crate) fn settle_cap(&self) -> SignedDuration {
        SignedDuration::from_mins(self.settle_cap_minutes.into()).max(self.settle())
    }

    pub(crate) fn is_terraform_principal(&self, arn: &str) -> bool {
        self.terraform_principals.iter().any(|pattern| WildMatch::new(pattern).matches(arn))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_key_is_refused_with_its_line() {
        let error = Config::parse("settle_minutes = 5\nsetle = 1\n").unwrap_err().to_string();
        assert!(error.starts_with("line 2: unknown field `setle`"), "{error}");
    }

    #[test]
    fn a_bare_role_name_is_refused_because_it_would_match_nothing() {
        assert!(Config::parse("terraform_principals = ['deploy']").is_err());
    }

    #[test]
    fn the_cap_is_never_below_the_settle_time() {
        let config = Config::parse("settle_minutes = 300").unwrap();
        assert_eq!(config.settle_cap(), SignedDuration::from_mins(300));
    }
}
