//! Metrics in CloudWatch's embedded format: a line in the log, and no API call.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::settings::setting;
use crate::ports::{Metric, Metrics};
use crate::render::name;

pub fn publish(metrics: &Metrics) {
    let all = metrics.all();
    let unit = |metric| if metric == Metric::CatchUpLag { "Seconds" } else { "Count" };
    let definitions: Vec<_> =
        all.keys().map(|it| json!({"Name": name(it), "Unit": unit(*it)})).collect();
    let directive =
        json!({"Namespace": "driftwire", "Dimensions": [["FunctionName"]], "Metrics": definitions});
    let mut line: Value = all.iter().map(|(metric, value)| (name(metric), *value)).collect();
    line["FunctionName"] = setting("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_default().into();
    line["_aws"] =
        json!({"Timestamp": Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive]});
    if !all.is_empty() {
        println!("{line}");
    }
}
