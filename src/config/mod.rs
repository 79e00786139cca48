//! `driftwire.toml`: the settings that the CLI and the Lambda share.

mod rules;
pub mod sinks;
mod sources;

use std::ops::Range;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use toml::Spanned;

use self::rules::Rule;
use self::sources::Source;
use crate::model::StateLocation;
use crate::model::{Finding, Severity};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Files, folders and `s3://` prefixes.
    pub states: Vec<String>,
    source: Vec<Spanned<Source>>,
    /// ARNs, with `*` and `?`, of the roles and users that run Terraform. When there are none,
    /// the user agent decides.
    pub terraform_principals: Vec<String>,
    /// How long a call waits for a state to account for it.
    pub settle_minutes: u32,
    /// The longest wait, however long an apply holds its lock.
    pub settle_cap_minutes: u32,
    /// The least severity at which what no state holds is alerted. All of it is recorded.
    pub alert_unmanaged_from: Severity,
    /// Alerts are logged, and not sent.
    pub record_only: bool,
    pub bucket: Vec<Bucket>,
    /// The folder of the policies over findings.
    pub finding_policies: Option<String>,
    ignore: Vec<Spanned<Rule>>,
    severity: Vec<Spanned<Rule>>,
}

/// What a state bucket needs beyond its name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bucket {
    pub name: String,
    /// The role to read it as.
    pub role: Option<String>,
    /// The name or ARN of the DynamoDB table that holds its locks.
    pub lock_table: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        let (states, source, terraform_principals, ignore, severity) = Default::default();
        Self {
            states,
            source,
            terraform_principals,
            settle_minutes: 15,
            settle_cap_minutes: 120,
            alert_unmanaged_from: Severity::High,
            record_only: false,
            bucket: Vec::new(),
            finding_policies: None,
            ignore,
            severity,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ConfigError {
    line: usize,
    cause: String,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let at = |span: Range<usize>, cause| ConfigError {
            line: text.get(..span.start).unwrap_or_default().matches('\n').count() + 1,
            cause,
        };
        let config: Self = toml::from_str(text)
            .map_err(|error| at(error.span().unwrap_or_default(), suggest(error.message())))?;
        config.fault(text).map_or(Ok(config), |(span, cause)| Err(at(span, cause)))
    }

    /// The first setting that is well-formed but cannot be what was meant.
    fn fault(&self, text: &str) -> Option<(Range<usize>, String)> {
        let misspelt = |it: &&String| !it.starts_with("arn:") && !it.starts_with('*');
        let principal = self.terraform_principals.iter().find(misspelt).map(|pattern| {
            let start = text.find("terraform_principals").unwrap_or_default();
            (start..start, format!("{pattern:?} is not an ARN; write arn:aws:iam::*:role/NAME"))
        });
        let source = self.source.iter().find_map(|source| {
            let number = source.as_ref().dangling()?;
            Some((source.span(), format!("`dir` has ${number}, but `state` has no such `*`")))
        });
        let ignores = self.ignore.iter().map(|rule| (rule, true));
        let rule = ignores.chain(self.severity.iter().map(|rule| (rule, false))).find_map(
            |(spanned, ignores)| {
                let rule = spanned.as_ref();
                let cause = match (ignores, rule.level, rule.reason.as_deref().map(str::trim)) {
                    (true, _, None | Some("")) => "this rule needs a `reason`",
                    (true, Some(_), _) => "`level` belongs in a [[severity]] rule",
                    (false, None, _) => "this rule needs a `level`: low, medium, high or critical",
                    _ if rule.selects_anything() => {
                        "this rule would match every finding; give it a selector, such as `address`"
                    }
                    _ => return None,
                };
                Some((spanned.span(), cause.into()))
            },
        );
        principal.or(source).or(rule)
    }

    /// Makes relative paths relative to `folder`, where the file is.
    pub fn rebase(&mut self, folder: &Path) {
        let rebase = |path: &mut String| *path = folder.join(&*path).display().to_string();
        self.finding_policies.iter_mut().for_each(rebase);
        let mut states: Vec<_> = self.states.iter_mut().collect();
        for source in self.source.iter_mut().map(Spanned::get_mut) {
            rebase(&mut source.dir);
            states.push(&mut source.state);
        }
        states
            .into_iter()
            .filter(|state| StateLocation::parse(state).is_file() && !state.starts_with('*'))
            .for_each(rebase);
    }

    /// Drops the rules that have expired, and returns a warning for each.
    pub fn expire(&mut self, now: Timestamp) -> Vec<String> {
        let expired = [&mut self.ignore, &mut self.severity].into_iter().flat_map(|rules| {
            rules.extract_if(.., |rule| rule.as_ref().has_expired(now)).collect::<Vec<_>>()
        });
        let warning = |rule: Rule| {
            let (reason, last) =
                (rule.reason.unwrap_or_default(), rule.expires.unwrap_or_default());
            format!("a rule expired after {last} and no longer applies: {reason}")
        };
        expired.map(|rule| warning(rule.into_inner())).collect()
    }

    pub fn has_sources(&self) -> bool {
        !self.source.is_empty()
    }

    pub fn without_sources(self) -> Self {
        Self { source: Vec::new(), ..self }
    }

    /// The folder of the code for the state at `location`.
    pub fn source_for(&self, location: &str) -> Option<String> {
        self.source.iter().find_map(|source| source.as_ref().dir_for(location))
    }

    pub fn severity_of(&self, finding: &Finding) -> Option<Severity> {
        first(&self.severity, finding)?.level
    }

    pub fn reason_to_ignore(&self, finding: &Finding) -> Option<&str> {
        first(&self.ignore, finding)?.reason.as_deref()
    }

    pub fn settle(&self) -> SignedDuration {
        SignedDuration::from_mins(self.settle_minutes.into())
    }

    pub fn settle_cap(&self) -> SignedDuration {
        SignedDuration::from_mins(self.settle_cap_minutes.into()).max(self.settle())
    }
}

fn first<'a>(rules: &'a [Spanned<Rule>], finding: &Finding) -> Option<&'a Rule> {
    rules.iter().map(Spanned::get_ref).find(|rule| rule.applies_to(finding))
}

/// Serde lists every name that it would have taken, in backquotes. This keeps the nearest.
fn suggest(message: &str) -> String {
    let names: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let Some((given, known)) = names.split_first().filter(|_| message.starts_with("unknown "))
    else {
        return message.into();
    };
    let likeness = |name: &str| strsim::jaro_winkler(&given.to_lowercase(), name);
    let what = if message.starts_with("unknown field") { "key" } else { "value" };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("unknown {what} `{given}`; the nearest is `{nearest}`"),
        None => message.into(),
    }
}

#[cfg(test)]
mod tests;
