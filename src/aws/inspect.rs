//! Reads a deployment's trails, EventBridge rules and queues for `driftwire doctor`, with the
//! caller's credentials.

use aws_sdk_cloudtrail::operation::get_event_selectors::GetEventSelectorsOutput;
use aws_sdk_cloudtrail::types::{AdvancedFieldSelector, EventSelector, ReadWriteType};
use aws_sdk_eventbridge::types::RuleState;
use aws_sdk_sqs::types::QueueAttributeName as Attribute;

use super::{Aws, failure};
use crate::doctor::deployment::{Queue, Rule, Trail};
use crate::ports::Result;

/// The trails that cover a region, including multi-region and organisation trails that were created
/// elsewhere.
pub async fn trails(aws: &Aws, region: &str) -> Result<Vec<Trail>> {
    let client = aws_sdk_cloudtrail::Client::new(&aws.in_region(region).0);
    let listed = client.describe_trails().include_shadow_trails(true).send().await;
    let listed = listed.map_err(|error| failure(region, "listing trails", &error))?;
    let mut trails = Vec::new();
    for trail in listed.trail_list() {
        let name = trail.trail_arn().or(trail.name()).unwrap_or_default();
        let client = aws_sdk_cloudtrail::Client::new(&aws.in_region_of(name).0);
        let status = client.get_trail_status().name(name).send().await;
        let status = status.map_err(|error| failure(name, "reading the status", &error))?;
        let logs_writes = match client.get_event_selectors().trail_name(name).send().await {
            Ok(selectors) => logs_writes(&selectors),
            // A member account may not be allowed to read an organisation trail's selectors.
            Err(_) if trail.is_organization_trail() == Some(true) => true,
            Err(error) => return Err(failure(name, "reading the selectors", &error)),
        };
        trails.push(Trail {
            name: name.into(),
            is_logging: status.is_logging() == Some(true),
            logs_writes,
        });
    }
    Ok(trails)
}

/// Whether a trail logs management write events. One with no selectors logs all management events.
fn logs_writes(selectors: &GetEventSelectorsOutput) -> bool {
    let basic = selectors.event_selectors();
    let advanced = selectors.advanced_event_selectors();
    let logs_writes = |selector: &EventSelector| {
        selector.include_management_events() != Some(false)
            && selector.read_write_type() != Some(&ReadWriteType::ReadOnly)
    };
    let allows = |selector: &AdvancedFieldSelector| match selector.field() {
        "eventCategory" => selector.equals().iter().any(|category| category == "Management"),
        "readOnly" => selector.equals() != ["true"],
        _ => true,
    };
    basic.is_empty() && advanced.is_empty()
        || basic.iter().any(logs_writes)
        || advanced.iter().any(|selector| selector.field_selectors().iter().all(allows))
}

/// Reads an EventBridge rule and its targets. Returns `None` if there is no such rule or bus.
pub async fn rule(aws: &Aws, bus: &str, name: &str) -> Result<Option<Rule>> {
    let client = aws_sdk_eventbridge::Client::new(&aws.in_region_of(bus).0);
    let rule = match client.describe_rule().event_bus_name(bus).name(name).send().await {
        Err(error)
            if error
                .as_service_error()
                .is_some_and(|error| error.is_resource_not_found_exception()) =>
        {
            return Ok(None);
        }
        rule => rule.map_err(|error| failure(name, "reading the rule", &error))?,
    };
    let targets = client.list_targets_by_rule().event_bus_name(bus).rule(name).send().await;
    let targets = targets.map_err(|error| failure(name, "listing the targets", &error))?;
    Ok(Some(Rule {
        is_enabled: rule.state() != Some(&RuleState::Disabled),
        arn: rule.arn.unwrap_or_default(),
        targets: targets.targets().iter().map(|target| target.arn().into()).collect(),
    }))
}

pub async fn queue(aws: &Aws, url: &str) -> Result<Queue> {
    let request =
        aws_sdk_sqs::Client::new(&aws.in_region_of(url).0).get_queue_attributes().queue_url(url);
    let output = request.attribute_names(Attribute::All).send().await;
    let output = output.map_err(|error| failure(url, "reading the queue", &error))?;
    let mut attributes = output.attributes.unwrap_or_default();
    let messages = attributes.remove(&Attribute::ApproximateNumberOfMessages);
    Ok(Queue {
        url: url.into(),
        arn: attributes.remove(&Attribute::QueueArn).unwrap_or_default(),
        policy: attributes.remove(&Attribute::Policy),
        messages: messages.and_then(|count| count.parse().ok()).unwrap_or_default(),
    })
}
