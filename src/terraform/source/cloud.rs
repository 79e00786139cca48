//! Decides which attributes of resources and data sources follow the cloud.
//!
//! `task_definition = data.aws_ecs_task_definition.live.arn` declares nothing: after a deployment
//! by hand, the next plan reads the new revision and agrees with it. But `vpc_id =
//! data.aws_vpc.main.id` stays the same whatever is done to the resource that uses it.

use super::arguments::Arguments;

/// The data sources whose result is computed from their arguments, or from something that no edit
/// in AWS changes.
#[rustfmt::skip]
const FIXED: [&str; 22] = [
    "archive_file", "aws_arn", "aws_availability_zone", "aws_availability_zones",
    "aws_billing_service_account", "aws_caller_identity", "aws_canonical_user_id",
    "aws_cloudtrail_service_account", "aws_default_tags", "aws_elb_hosted_zone_id",
    "aws_elb_service_account", "aws_iam_policy_document", "aws_iam_session_context",
    "aws_partition", "aws_region", "aws_service_principal", "cloudinit_config", "local_file",
    "template_cloudinit_config", "template_file", "terraform_remote_state", "tfe_outputs",
];

/// The data sources that find the latest version of something, so that even their ids move.
#[rustfmt::skip]
const LATEST: [&str; 8] = [
    "aws_ami", "aws_ecr_image", "aws_ecs_task_definition", "aws_lambda_layer_version",
    "aws_rds_engine_version", "aws_rds_orderable_db_instance", "aws_secretsmanager_secret_version",
    "aws_sagemaker_prebuilt_ecr_image",
];

/// The arguments with which any other block asks for the latest version.
const ASKS_FOR_LATEST: [&str; 3] = ["latest", "most_recent", "track_latest"];

/// The attributes that say which object something is, and last as long as it does.
#[rustfmt::skip]
const IDENTITY: [&str; 22] = [
    "account_id", "arn", "availability_zone", "bucket", "cidr_block", "cluster_identifier",
    "dns_name", "domain_name", "family", "function_name", "hosted_zone_id", "id", "identifier",
    "ipv6_cidr_block", "key_id", "name", "owner_id", "repository_url", "target_key_arn", "url",
    "vpc_id", "zone_id",
];

/// The endings of the other attributes that AWS assigns once, when it creates a resource.
#[rustfmt::skip]
const ASSIGNED_ONCE: [&str; 15] = [
    "_arn", "_id", "_ip", "_name", "_record_type", "_record_value", "_url", "address", "arn_suffix",
    "endpoint", "fqdn", "issuer", "name_servers", "port", "revision",
];

/// How the attributes of one resource or data source behave.
#[derive(Clone, Copy, PartialEq)]
pub enum Behaviour {
    /// None of them follows the cloud.
    Fixed,
    /// A managed resource. What its code does not set follows the cloud, unless it is assigned
    /// once.
    Managed,
    /// A data source that reads one object. All but that object's identity follows the cloud.
    Lookup,
    /// All of them follow the cloud.
    Moving,
}

impl Behaviour {
    pub fn of(is_data: bool, kind: &str, arguments: &Arguments) -> Self {
        let is_on =
            |name: &&str| arguments.get(*name).is_some_and(|value| value.to_bool() != Ok(false));
        match (is_data, kind.starts_with("aws_") || kind.starts_with("awscc_")) {
            (true, _) if FIXED.contains(&kind) => Self::Fixed,
            (false, false) => Self::Fixed,
            _ if ASKS_FOR_LATEST.iter().any(is_on) => Self::Moving,
            (false, true) => Self::Managed,
            (true, true) if !LATEST.contains(&kind) => Self::Lookup,
            (true, _) => Self::Moving,
        }
    }

    /// Whether an attribute that the code does not set follows the cloud.
    pub fn follows_cloud(self, attribute: &str) -> bool {
        // These name the latest version of a function, an object or a secret.
        let is_version = attribute.starts_with("qualified_") || attribute == "version_id";
        let is_assigned_once = ASSIGNED_ONCE.iter().any(|ending| attribute.ends_with(ending));
        match self {
            Self::Fixed => false,
            Self::Managed => is_version || !is_identity(attribute) && !is_assigned_once,
            Self::Lookup => !is_identity(attribute),
            Self::Moving => true,
        }
    }
}

/// Whether the attribute changes when its resource is stopped and started.
pub fn changes_on_restart(kind: &str, attribute: &str) -> bool {
    kind.ends_with("_instance") && attribute.starts_with("public_")
}

pub fn is_identity(attribute: &str) -> bool {
    IDENTITY.contains(&attribute)
}
