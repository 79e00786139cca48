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

/// The program or AWS service that made a call. The field `Actor.tool` is its name, which is what the
/// ledger stores and the finding shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool<'a> {
    Crossplane,
    Pulumi,
    LoadBalancerController,
    ClusterAutoscaler,
    Karpenter,
    ExternalDns,
    VpcCni,
    EbsCsiDriver,
    /// Terraform's user agent, from a principal that is not in `terraform_principals`.
    UnlistedTerraform,
    /// An AWS service such as `cloudformation`, or whatever made a live read.
    Other(&'a str),
}

impl<'a> Tool<'a> {
    /// These names are stored, and users' ignore rules match them, so they never change.
    const NAMES: [(Tool<'static>, &'static str); 9] = [
        (Tool::Crossplane, "Crossplane"),
        (Tool::Pulumi, "Pulumi"),
        (Tool::LoadBalancerController, "the load balancer controller"),
        (Tool::ClusterAutoscaler, "the cluster autoscaler"),
        (Tool::Karpenter, "Karpenter"),
        (Tool::ExternalDns, "ExternalDNS"),
        (Tool::VpcCni, "the VPC CNI"),
        (Tool::EbsCsiDriver, "the EBS CSI driver"),
        (Tool::UnlistedTerraform, "Terraform, as a principal that is not listed"),
    ];

    pub fn name(self) -> &'a str {
        match self {
            Self::Other(name) => name,
            _ => Self::NAMES.iter().find(|(tool, _)| *tool == self).map_or("", |(_, name)| name),
        }
    }

    fn named(name: &'a str) -> Self {
        let known = Self::NAMES.iter().find(|(_, known)| *known == name);
        known.map_or(Self::Other(name), |(tool, _)| *tool)
    }
}

impl Actor {
    pub(crate) fn tool(&self) -> Option<Tool<'_>> {
        self.tool.as_deref().map(Tool::named)
    }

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
