//! Lambda. An alias is named `FUNCTION/ALIAS`, and can have permissions and a URL just as a
//! function can.

use super::prelude::*;
use crate::catalog::access::LambdaPermission;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "lambda:function",
        key: &["functionName", "qualifier"],
        types: &[
            primary("aws_lambda_function"),
            primary("aws_lambda_alias"),
            separate("aws_lambda_permission", QUALIFIED, &[Declares::Member("permission", &[
                "principal", "action", "source_arn", "source_account", "principal_org_id", "function_url_auth_type",
            ])]),
            separate("aws_lambda_function_url", QUALIFIED, &[As("authorization_type", "authorization_type"), As("invoke_mode", "invoke_mode")]),
        ],
        rows: &[
            row("CreateFunction", Create, &[]),
            row("DeleteFunction", Delete, &[]),
            row("UpdateFunctionConfiguration", Edit, &[
                text("role", "role"),
                text("runtime", "runtime"),
                text("handler", "handler"),
                text("description", "description"),
                text("timeout", "timeout"),
                text("memorySize", "memory_size"),
                text("ephemeralStorage.size", "ephemeral_storage.size"),
                text("kMSKeyArn", "kms_key_arn"),
                value("layers", "layers", read::list),
                ids("vpcConfig.subnetIds", "vpc_config.subnet_ids").owned(),
                ids("vpcConfig.securityGroupIds", "vpc_config.security_group_ids").owned(),
                flag("vpcConfig.ipv6AllowedForDualStack", "vpc_config.ipv6_allowed_for_dual_stack").owned(),
                text("deadLetterConfig.targetArn", "dead_letter_config.target_arn").owned(),
                value("fileSystemConfigs", "file_system_config", file_systems).owned(),
                value("imageConfig.command", "image_config.command", read::list).owned(),
                value("imageConfig.entryPoint", "image_config.entry_point", read::list).owned(),
                text("imageConfig.workingDirectory", "image_config.working_directory").owned(),
                text("snapStart.applyOn", "snap_start.apply_on").or("None").owned(),
                text("tracingConfig.mode", "tracing_config.mode"),
                text("loggingConfig.logFormat", "logging_config.log_format"),
                text("loggingConfig.logGroup", "logging_config.log_group"),
                text("loggingConfig.applicationLogLevel", "logging_config.application_log_level"),
                text("loggingConfig.systemLogLevel", "logging_config.system_log_level"),
                // CloudTrail logs this as `{}`, whatever the variables are.
                hidden("environment", "environment").owned(),
            ]),
            row("UpdateFunctionCode", Edit, &[
                text("imageUri", "image_uri"),
                text("response.codeSha256", "code_sha256"),
                value("architectures", "architectures", read::list),
                quiet("zipFile|s3Bucket|s3Key|s3ObjectVersion|publish|fullyQualifiedArn"),
            ]).amended(report_new_code),
            row("PutFunctionConcurrency", Edit, CONCURRENCY),
            row("DeleteFunctionConcurrency", Clear, CONCURRENCY),
            row("AddPermission", Edit, &[adds("", "permission").of(permission)]),
            row("RemovePermission", Edit, &[removes("", "permission").of(permission)]),
            row("CreateFunctionUrlConfig", Edit, URL),
            row("UpdateFunctionUrlConfig", Edit, URL),
            row("DeleteFunctionUrlConfig", Clear, URL),
            row("CreateAlias", Create, &[]).on(ALIAS),
            row("DeleteAlias", Delete, &[]).on(ALIAS),
            row("UpdateAlias", Edit, &[
                text("functionVersion", "function_version"),
                text("description", "description"),
                value("routingConfig.additionalVersionWeights", "routing_config.additional_version_weights", read::pairs).owned(),
            ]).on(ALIAS),
        ],
        tags: &["TagResource", "UntagResource"],
    },
    Table {
        kind: "lambda:eventsourcemapping",
        key: &["uUID|response.uUID"],
        types: &[primary("aws_lambda_event_source_mapping").named(&["id"])],
        rows: &[
            row("CreateEventSourceMapping", Create, &[]),
            row("DeleteEventSourceMapping", Delete, &[]),
            row("UpdateEventSourceMapping", Edit, &[
                flag("enabled", "enabled"),
                value("functionName", "function_name", function),
                text("batchSize", "batch_size"),
                number("maximumBatchingWindowInSeconds", "maximum_batching_window_in_seconds"),
                number("maximumRetryAttempts", "maximum_retry_attempts"),
                number("maximumRecordAgeInSeconds", "maximum_record_age_in_seconds"),
                number("parallelizationFactor", "parallelization_factor"),
                flag("bisectBatchOnFunctionError", "bisect_batch_on_function_error"),
                ids("functionResponseTypes", "function_response_types"),
                number("scalingConfig.maximumConcurrency", "scaling_config.maximum_concurrency").owned(),
            ]),
        ],
        tags: &[],
    },
];

const QUALIFIED: &[&str] = &["function_name", "qualifier"];
const ALIAS: &[&str] = &["functionName", "name"];
const CONCURRENCY: &[Field] =
    &[text("reservedConcurrentExecutions", "reserved_concurrent_executions").or("-1")];
const URL: &[Field] =
    &[text("authType", "authorization_type"), text("invokeMode", "invoke_mode").or("BUFFERED")];

/// Reports new code once: by its image URI if it has one, or else by its digest. If the record has
/// neither, the code has still changed, so `code_sha256` is touched. A dry run changes nothing.
fn report_new_code(exchange: &Exchange, changes: &mut Vec<Change>) {
    let is_digest = |change: &Change| change.op.attribute() == Some("code_sha256");
    if exchange.request.is_true("dryRun") {
        changes.clear();
    } else if exchange.request.given("imageUri").is_some() {
        changes.retain(|change| !is_digest(change));
    } else if !changes.iter().any(is_digest) {
        let function = exchange.request.text("functionName").unwrap_or_default();
        let function = crate::catalog::names::name("lambda:function", &function);
        changes.retain(|change| change.op.attribute().is_some());
        changes.push(Change::new(&function, Op::Touch { attribute: Some("code_sha256".into()) }));
    }
}

/// Reads a function's name, whether it is given bare or as an ARN.
fn function(nodes: &[Node]) -> Option<String> {
    Some(crate::catalog::names::name("lambda:function", &read::text(nodes)?).id)
}

fn file_systems(nodes: &[Node]) -> Option<String> {
    Some(read::summaries(nodes, &[Part("arn", "arn", ""), Part("path", "localMountPath", "")]))
}

/// Reads a statement of the function's policy, keyed by its statement id.
fn permission(node: Node) -> Option<Vec<Member>> {
    let field = |path| read::sorted(node.texts(path), ",");
    // AWS returns an account id as the ARN of the account's root user.
    let principal = node.text("principal").unwrap_or_default();
    let account = principal.strip_suffix(":root").and_then(|arn| arn.rsplit(':').next());
    let permission = LambdaPermission {
        principal: account.unwrap_or(&principal).into(),
        action: field("action"),
        source_arn: field("sourceArn"),
        source_account: field("sourceAccount"),
        organization: field("principalOrgId"),
        url_auth_type: field("functionUrlAuthType"),
    };
    read::member(node.given("statementId")?, permission.to_string())
}
