//! EventBridge rules and their targets.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[Table {
    kind: "events:rule",
    key: &["eventBusName", "name|rule"],
    types: &[
        primary("aws_cloudwatch_event_rule").named(&["event_bus_name", "name"]).refined(older_switch, &[]),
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
            // They count only when the rule is new.
            quiet("tags"),
        ]),
        row("PutTargets", Edit, &[adds("targets", "target").of(target)]).amended(unless_refused),
        row("RemoveTargets", Edit, &[removes("ids", "target").of(target), quiet("force")]).amended(unless_refused),
    ],
    tags: &["TagResource", "UntagResource"],
}];

/// Code may still say with `is_enabled` what `state` now does.
fn older_switch(declarer: &Declarer, mut rule: Declaration) -> Vec<Declaration> {
    let states = rule.settings.iter_mut().filter(|it| it.attribute == "state");
    for state in states.filter(|_| declarer.argument("is_enabled").is_some()) {
        state.plan = declarer.argument_plan("is_enabled");
    }
    vec![rule]
}

/// The call succeeds, and lists the targets that it refused.
fn unless_refused(exchange: &Exchange, changes: &mut Vec<Change>) {
    let refused = exchange.response.texts("failedEntries.targetId");
    changes.retain(|change| change.op.item().is_none_or(|it| !refused.contains(&it.describe(""))));
}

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
    // A payload may hold a secret, so it is compared and not shown.
    let input = node.all("input|inputTransformer.inputTemplate");
    let input = read::json(&input).or_else(|| read::text(&input)).filter(|it| !it.is_empty());
    let input = input.map(|it| format!(" input=#{}", &crate::util::text::digest([it])[..4]));
    read::member(
        node.given("targetId|id")?,
        read::summary(node, PARTS) + &input.unwrap_or_default(),
    )
}
