//! Who made a call, and with what.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Actor {
    /// The user's name, or the role session's, which for SSO is the person's login.
    pub person: String,
    pub arn: Option<String>,
    /// The assumed role; `SSO NAME` for a permission set.
    pub role: Option<String>,
    pub via: Via,
    /// The service or tool that made the call: `cloudformation`, `Pulumi`.
    pub tool: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    Console,
    Cli,
    Sdk,
    Terraform,
    Service,
    /// No call was seen, only its effect.
    Unknown,
}

impl Actor {
    pub(crate) fn unknown(source: &str) -> Self {
        let tool = Some(source.into());
        Self { person: "unknown".into(), arn: None, role: None, via: Via::Unknown, tool }
    }

    pub(crate) fn is_terraform(&self) -> bool {
        self.via == Via::Terraform
    }

    /// An AWS service going about its own work, as against one that acts for a person.
    pub(crate) fn is_aws(&self) -> bool {
        let own_role = self.role.as_ref().is_some_and(|role| role.starts_with("AWSServiceRole"));
        // Records of 2016 and 2017 show services as the root user.
        own_role || self.via == Via::Service && (self.arn.is_none() || self.person == "root")
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Via::Unknown, Some(source)) = (self.via, &self.tool) {
            return write!(f, "someone, as {source} found");
        }
        f.write_str(&self.person)?;
        if let Some(role) = &self.role {
            write!(f, " ({role})")?;
        }
        match (self.via, &self.tool) {
            (_, Some(tool)) => write!(f, " through {tool}"),
            (Via::Console, _) => f.write_str(" in the console"),
            (Via::Cli, _) => f.write_str(" with the AWS CLI"),
            (Via::Terraform, _) => f.write_str(" as Terraform"),
            (Via::Sdk | Via::Service | Via::Unknown, _) => f.write_str(" through the API"),
        }
    }
}
