//! EventBridge rules and their targets.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "events:rule",
    key: &["eventBusName", "name|rule"],
    types: &[
        primary("aws_cloudwatch_event_rule").named(&["event_bus_name", "name"]).refined(deprecated_is_enabled, &[]),
        separate("aws_cloudwatch_event_target", &["event_bus_name", "rule"], &[Declares::Member("target", &[
            "arn", "role_arn", "input", "input_path", "input_transformer", "dead_letter_config", "ecs_target",
        ])]),
    ],
    rows: &[
        row("DeleteRule", Delete, &[]),
        row("EnableRule", Edit, &[constant("state", "ENABLED")]),
        row("DisableRule", Edit, &[constant("state", "DISABLED")]),
        row("PutRule", Upsert, &[
            text("state", "state").or("ENABLED").only_where_set(),
            text("scheduleExpression", "schedule_expression"),
            json("eventPattern", "event_pattern"),
            text("description", "description"),
            text("roleArn", "role_arn"),
            // AWS ignores these tags unless the rule is new.
            quiet("tags"),
        ]),
        row("PutTargets", Edit, &[adds("targets", "target").of(target)]).amended(drop_failed_targets),
        row("RemoveTargets", Edit, &[removes("ids", "target").of(target), quiet("force")]).amended(drop_failed_targets),
    ],
    tags: &["TagResource", "UntagResource"],
}];

/// Takes the verdict for `state` from the deprecated `is_enabled`, if the code sets that.
fn deprecated_is_enabled(declarer: &Declarer, mut rule: Declaration) -> Vec<Declaration> {
    let states = rule.settings.iter_mut().filter(|setting| setting.attribute == "state");
    for state in states.filter(|_| declarer.argument("is_enabled").is_some()) {
        state.plan = declarer.argument_plan("is_enabled");
    }
    vec![rule]
}

/// Drops the targets that the call failed on. It still succeeds, and lists them.
fn drop_failed_targets(exchange: &Exchange, changes: &mut Vec<Change>) {
    let failed = exchange.response.texts("failedEntries.targetId");
    changes.retain(|change| {
        change.op.item().is_none_or(|target| !failed.contains(&target.describe("")))
    });
}

/// Reads a target, keyed by its id. `RemoveTargets` gives only the id.
fn target(node: Node) -> Option<Vec<Member>> {
    const PARTS: &[Part] = &[
        Part("arn", "arn", ""),
        Part("role", "roleArn", ""),
        Part("input_path", "inputPath", ""),
        Part("dead_letters", "deadLetterConfig.arn", ""),
        Part("retries", "retryPolicy.maximumRetryAttempts", "0"),
        Part("retry_seconds", "retryPolicy.maximumEventAgeInSeconds", "0"),
        Part("task", "ecsParameters.taskDefinitionArn|ecsTarget.taskDefinitionArn", ""),
        Part("tasks", "ecsParameters.taskCount|ecsTarget.taskCount", "1"),
        Part("job", "batchParameters.jobDefinition|batchTarget.jobDefinition", ""),
        Part("group", "sqsParameters.messageGroupId|sqsTarget.messageGroupId", ""),
        Part("partition", "kinesisParameters.partitionKeyPath|kinesisTarget.partitionKeyPath", ""),
    ];
    if let Some(id) = node.json().as_str() {
        return read::member(id.into(), "");
    }
    // The input may contain a secret, so only a short hash of it is compared and shown.
    let input = node.all("input|inputTransformer.inputTemplate");
    let input = read::json(&input).or_else(|| read::text(&input)).filter(|text| !text.is_empty());
    let input = input.map(|text| format!(" input=#{}", &crate::util::text::digest([text])[..4]));
    read::member(
        node.given("targetId|id")?,
        read::summary(node, PARTS) + &input.unwrap_or_default(),
    )
}
