//! CloudWatch alarms and log groups.

use super::prelude::*;

#[rustfmt::skip]
pub const TABLES: &[Table] = &[
    Table {
        kind: "cloudwatch:alarm",
        key: &["alarmName|alarmNames"],
        types: &[primary("aws_cloudwatch_metric_alarm"), primary("aws_cloudwatch_composite_alarm")],
        rows: &[
            row("DeleteAlarms", Delete, &[]),
            row("EnableAlarmActions", Edit, &[constant("actions_enabled", "true")]),
            row("DisableAlarmActions", Edit, &[constant("actions_enabled", "false")]),
            row("PutMetricAlarm", Upsert, &[
                flag("actionsEnabled", "actions_enabled").or("true"),
                text("alarmDescription", "alarm_description"),
                ids("alarmActions", "alarm_actions"),
                ids("oKActions", "ok_actions"),
                ids("insufficientDataActions", "insufficient_data_actions"),
                text("namespace", "namespace"),
                text("metricName", "metric_name"),
                value("dimensions", "dimensions", read::pairs),
                value("metrics", "metric_query", queries).owned(),
                text("statistic", "statistic"),
                text("extendedStatistic", "extended_statistic"),
                text("unit", "unit"),
                number("period", "period"),
                number("evaluationPeriods", "evaluation_periods"),
                number("datapointsToAlarm", "datapoints_to_alarm"),
                text("comparisonOperator", "comparison_operator"),
                number("threshold", "threshold"),
                text("thresholdMetricId", "threshold_metric_id"),
                text("treatMissingData", "treat_missing_data").or("missing"),
                text("evaluateLowSampleCountPercentile", "evaluate_low_sample_count_percentiles"),
                // AWS ignores these tags unless the alarm is new.
                quiet("tags"),
            ]),
        ],
        tags: &["TagResource", "UntagResource"],
    },
    Table {
        kind: "logs:loggroup",
        key: &["logGroupName|resourceIdentifier"],
        types: &[primary("aws_cloudwatch_log_group")],
        rows: &[
            row("CreateLogGroup", Create, &[]),
            row("DeleteLogGroup", Delete, &[]),
            row("PutRetentionPolicy", Edit, RETENTION),
            row("DeleteRetentionPolicy", Clear, RETENTION),
            row("AssociateKmsKey", Edit, KEY),
            row("DisassociateKmsKey", Clear, KEY),
        ],
        tags: &["TagResource", "UntagResource", "TagLogGroup", "UntagLogGroup"],
    },
];

const RETENTION: &[Field] = &[number("retentionInDays", "retention_in_days")];
const KEY: &[Field] = &[text("kmsKeyId", "kms_key_id")];

/// Summarizes an alarm's metric queries.
fn queries(nodes: &[Node]) -> Option<String> {
    const PARTS: &[Part] = &[
        Part("id", "id", ""),
        Part("expression", "expression", ""),
        Part("namespace", "metricStat.metric.namespace|metric.namespace", ""),
        Part("metric", "metricStat.metric.metricName|metric.metricName", ""),
        Part("stat", "metricStat.stat|metric.stat", ""),
        Part("period", "metricStat.period|metric.period", ""),
        Part("unit", "metricStat.unit|metric.unit", ""),
        Part("account", "accountId", ""),
        Part("label", "label", ""),
    ];
    let query = |node: &Node| {
        let dimensions = read::pairs(&node.all("metricStat.metric.dimensions|metric.dimensions"))?;
        Some(format!("{} {dimensions}", read::summary(*node, PARTS)).trim().to_owned())
    };
    Some(read::sorted(nodes.iter().map(query).collect::<Option<_>>()?, "; "))
}
