//! Recognizes the calls that run, use or copy a resource without changing its configuration.
//!
//! If the fallback reports a harmless call as a `touched` finding, add the call to these lists.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use wildmatch::WildMatch;

use super::words;
use crate::catalog::Exchange;
use crate::catalog::names::Arn;

/// A call that begins with one of these verbs is operational.
#[rustfmt::skip]
const VERBS: [&str; 66] = [
    "abort", "acknowledge", "analyze", "assume", "cancel", "check", "classify", "complete", "confirm",
    "converse", "copy", "count", "decrypt", "describe", "detect", "discover", "download", "encrypt",
    "estimate", "evaluate", "execute", "export", "failover", "filter", "flush", "generate", "get",
    "initiate", "invoke", "issue", "list", "notify", "poll", "post", "preview", "publish", "purge",
    "query", "reboot", "receive", "record", "redrive", "refresh", "renew", "report", "resend",
    "respond", "restart", "restore", "retrieve", "retry", "run", "scan", "search", "select", "send",
    "sign", "signal", "simulate", "start", "stop", "submit", "test", "upload", "validate", "verify",
];

/// Other operational calls, as `SERVICE:EVENT` patterns.
#[rustfmt::skip]
const CALLS: &[&str] = &[
    // Copies, runs and sessions, in any service.
    "*:Create*Snapshot", "*:Create*Backup", "*:Create*Export*", "*:Create*Invalidation*", "*:Create*Token*",
    "*:Create*Presigned*", "*:Create*Session", "*:Create*Deployment", "*:Create*Upload*", "*:Create*Report",
    "*:Create*ChangeSet", "*:Delete*ChangeSet", "*:Create*Version", "*:*Heartbeat", "*:TerminateSession",
    "*:ResumeSession", "*:TerminateJob*", "*:BatchGet*", "*:BatchCheck*",
    // Signing in.
    "sts:*", "signin:*", "sso-oauth:*", "sso:Authenticate", "sso:Federate", "sso:Logout",
    "iam:ChangePassword", "iam:*MFADevice", "cognito-identity:*Identit*y", "cognito-idp:Admin*",
    "cognito-idp:*Password", "cognito-idp:*SignOut", "cognito-idp:*UserAttribute*", "cognito-idp:*Token",
    "cognito-idp:SignUp", "cognito-idp:*Device*", "cognito-idp:SetUser*Preference",
    // Data, and what agents report.
    "logs:*LogStream", "logs:PutLogEvents", "logs:*QueryDefinition", "cloudwatch:PutMetricData",
    "cloudwatch:SetAlarmState", "ecr*:PutImage", "ecr*:BatchDeleteImage", "ecr*:BatchImport*",
    "events:PutEvents", "kinesis:PutRecord*", "firehose:PutRecord*", "s3:*Object", "s3:*Objects",
    "s3:*ObjectAcl", "sqs:*Message*", "glue:*Partition", "glue:*Bookmark", "glue:*ColumnStatistics*",
    "glue:*TableVersion", "codebuild:*Builds", "codecommit:*PullRequest*", "codecommit:*Branch*",
    "codecommit:*Commit*", "codecommit:*File", "codecommit:GitPush", "codepipeline:Put*Result",
    "codepipeline:PutActionRevision", "codeartifact:*Package*", "config:PutEvaluations",
    "securityhub:Batch*Findings*", "guardduty:*Findings*", "ssm:UpdateInstance*",
    "ssm:UpdateAssociationStatus", "ssm:PutInventory", "ssm:PutComplianceItems", "ssm:*Channel",
    "ssm:*LabelParameterVersion", "ssm:UnlabelParameterVersion", "ssm:*OpsItem*", "sns:*Endpoint*",
    "kms:ReEncrypt", "kms:RetireGrant", "kms:RotateKeyOnDemand", "kms:DeriveSharedSecret",
    "kms:*capsulate", "kms:ReplicateKey", "route53:ChangeCidrCollection", "servicediscovery:*Instance*",
    "dynamodb:*Item*", "dynamodb:*Statement", "events:PutPartnerEvents", "kinesis:SubscribeToShard",
    "kinesis:RegisterStreamConsumer", "lambda:*DurableExecution*", "config:Deliver*", "config:PutExternalEvaluation",
    // Housekeeping, and the comings and goings of instances and tasks.
    "iam:DeletePolicyVersion", "backup:*RecoveryPoint*", "rds:Backtrack*", "rds:Switchover*",
    "*:ApplyPendingMaintenanceAction", "secretsmanager:UpdateSecretVersionStage",
    "autoscaling:*Instance", "autoscaling:*Instances", "autoscaling:*Standby", "autoscaling:SetInstance*",
    "autoscaling:TerminateInstance*", "autoscaling:*InstanceRefresh", "ecs:*ContainerInstance*",
    "ecs:*ContainerAgent", "ecs:*Attributes", "ecs:*TaskSet", "ecs:UpdateTaskProtection",
    "ecs:*ServiceDeployment", "codepipeline:OverrideStageCondition", "codepipeline:RollbackStage",
    "elasticache:Batch*UpdateAction", "ecs:RegisterTaskDefinition", "elasticloadbalancing:*Instances*LoadBalancer",
];

/// Exceptions to both lists. These calls switch a safeguard on or off, or change something that
/// Terraform declares.
#[rustfmt::skip]
const CONFIGURING: &[&str] = &[
    "*:St*Recorder", "*:St*Logging", "*:St*Encryption", "*:St*Ingestion", "*:St*Schedule",
    "*:St*MonitoringMembers", "*:St*ActivityStream", "*:St*BackupsReplication", "*:Cancel*Deletion",
    "*:Upload*Certificate", "*:Upload*Key", "*:St*MetricStreams", "*:Restore*From*", "*:Restore*ToPointInTime",
    "cloudformation:ExecuteChangeSet", "cloudfront:PublishFunction", "secretsmanager:CancelRotateSecret",
    "iam:DeactivateMFADevice", "glue:St*Trigger", "pipes:St*Pipe", "secretsmanager:StopReplicationToReplica",
];

/// Whether the call leaves every resource's configuration as it was.
pub fn is_operational(exchange: &Exchange) -> bool {
    /// `CALLS` and `CONFIGURING` by service. A pattern whose service has a wildcard is under the
    /// empty name.
    static PATTERNS: LazyLock<[BTreeMap<&str, Vec<WildMatch>>; 2]> = LazyLock::new(|| {
        [CALLS, CONFIGURING].map(|patterns| {
            let mut by_service = BTreeMap::<_, Vec<_>>::new();
            for pattern in patterns {
                let service = pattern.split(':').next().filter(|service| !service.contains('*'));
                by_service
                    .entry(service.unwrap_or_default())
                    .or_default()
                    .push(WildMatch::new(pattern));
            }
            by_service
        })
    });
    let Exchange { service, event, request, account, .. } = exchange;
    let call = format!("{service}:{event}");
    let [listed, configuring] = &*PATTERNS;
    let is_in = |by_service: &BTreeMap<&str, Vec<WildMatch>>| {
        let mut patterns =
            [*service, ""].into_iter().filter_map(|name| by_service.get(name)).flatten();
        patterns.any(|pattern| pattern.matches(&call))
    };
    let by_verb = || words(event).first().is_some_and(|verb| VERBS.contains(&verb.as_str()));
    let by_parameters = match call.as_str() {
        // Without these parameters, the call rotates the secret once and configures nothing.
        "secretsmanager:RotateSecret" => request.find("rotationRules|rotationLambdaARN").is_none(),
        // Using a key often needs a grant, but a grant to another account gives access away.
        "kms:CreateGrant" => request.text("granteePrincipal").is_some_and(|grantee| {
            grantee.ends_with(".amazonaws.com")
                || Arn::parse(&grantee).is_some_and(|arn| arn.account == *account)
        }),
        _ => false,
    };
    (by_parameters || is_in(listed) || by_verb()) && !is_in(configuring)
}
