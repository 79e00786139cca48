//! `driftwire doctor --deployment`, on resources in the emulator that mimic the Terraform module's.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::moto::{post, put};
use crate::run::{Folder, lines};

const NAME: &str = "doctored";
const STREAM: &str = "123456789012/us-east-1";

fn queue_url(queue: &str) -> String {
    format!("{}/123456789012/{NAME}-{queue}", std::env::var("AWS_ENDPOINT_URL").unwrap())
}

fn sqs(action: &str, body: Value) {
    post("sqs", &format!("AmazonSQS.{action}"), body);
}

fn events(action: &str, body: Value) {
    post("events", &format!("AWSEvents.{action}"), body);
}

fn trail(action: &str, body: Value) {
    post("cloudtrail", &format!("CloudTrail_20131101.{action}"), body);
}

fn table(action: &str, mut body: Value) {
    body["TableName"] = NAME.into();
    post("dynamodb", &format!("DynamoDB_20120810.{action}"), body);
}

/// Writes a row to the deployment's row store.
fn put_row(group: &str, name: &str, data: Value) {
    let body = json!({"format": 1, "data": data}).to_string();
    table("PutItem", json!({"Item": {"pk": {"S": group}, "sk": {"S": name}, "body": {"S": body}}}));
}

/// Sets a queue's policy so that only this EventBridge rule may send to it.
fn allow_rule(queue: &str, rule: &str) {
    let policy = json!({"Statement": [{
        "Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": "sqs:SendMessage",
        "Condition": {"ArnEquals": {"aws:SourceArn": [format!("arn:aws:events:us-east-1:123456789012:rule/{rule}")]}},
    }]});
    sqs(
        "SetQueueAttributes",
        json!({"QueueUrl": queue_url(queue), "Attributes": {"Policy": policy.to_string()}}),
    );
}

fn set_target(rule: &str, arn: &str) {
    events(
        "PutTargets",
        json!({"Rule": format!("{NAME}-{rule}"), "Targets": [{"Id": "1", "Arn": arn}]}),
    );
}

/// Writes the description of the deployment, as the Terraform module does.
fn put_deployment(accounts: Value) {
    let events = queue_url("events");
    let dead_letters = queue_url("dead-letters");
    let data = json!({"accounts": accounts, "sinks": [], "event_queue": events, "dead_letter_queue": dead_letters});
    put_row("service", "deployment", data);
}

/// Creates the table, the queues and the trail's bucket.
fn create() {
    let keys = |hash, range| json!([{"AttributeName": hash, "KeyType": "HASH"}, {"AttributeName": range, "KeyType": "RANGE"}]);
    let attributes = [("pk", "S"), ("sk", "S"), ("watched", "S"), ("attention", "N")]
        .map(|(name, kind)| json!({"AttributeName": name, "AttributeType": kind}));
    let index = json!({"IndexName": "attention", "KeySchema": keys("watched", "attention"), "Projection": {"ProjectionType": "KEYS_ONLY"}});
    table(
        "CreateTable",
        json!({
            "BillingMode": "PAY_PER_REQUEST", "AttributeDefinitions": attributes, "KeySchema": keys("pk", "sk"),
            "GlobalSecondaryIndexes": [index],
        }),
    );
    for queue in ["events", "dead-letters"] {
        sqs("CreateQueue", json!({"QueueName": format!("{NAME}-{queue}")}));
    }
    put(NAME, "");
}

/// Makes the deployment healthy, whichever fault it had.
fn repair() {
    put_deployment(json!([{"id": "123456789012", "regions": ["us-east-1"]}]));
    put_row("service", "summary", json!({"is_ready": true, "last_tick": Timestamp::now()}));
    put_row("states", "s3://states/a", json!({"state": {"lineage": "a", "serial": 1}}));
    put_row("cursors", STREAM, json!({}));
    put_row("cursors", "999999999999/no-longer-watched", json!({"has_failed": true}));
    table("DeleteItem", json!({"Key": {"pk": {"S": "stuck"}, "sk": {"S": "dossier"}}}));
    ["events", "dead-letters"].iter().for_each(|queue| allow_rule(queue, "doctored-writes"));
    let pattern = json!({"detail-type": ["AWS API Call via CloudTrail"]}).to_string();
    events(
        "PutRule",
        json!({"Name": "doctored-writes", "EventPattern": pattern, "State": "ENABLED"}),
    );
    events(
        "PutRule",
        json!({"Name": "doctored-tick", "ScheduleExpression": "rate(1 minute)", "State": "ENABLED"}),
    );
    set_target("writes", "arn:aws:sqs:us-east-1:123456789012:doctored-events");
    set_target("tick", "arn:aws:lambda:us-east-1:123456789012:function:doctored");
    trail("StartLogging", json!({"Name": NAME}));
    select_events("WriteOnly");
}

fn select_events(kind: &str) {
    let selector = json!({"ReadWriteType": kind, "IncludeManagementEvents": true});
    trail("PutEventSelectors", json!({"TrailName": NAME, "EventSelectors": [selector]}));
}

fn leave_an_alert_unsent() {
    let mut finding = lines(&Folder::new().replay("friday.jsonl").stdout).remove(0);
    finding["last_seen"] = "2020-01-01T00:00:00Z".into();
    let body = json!({
        "format": 1, "object": {"account": "", "region": "", "kind": "ec2", "id": "sg-1"}, "log": [],
        "entries": {}, "ids": {}, "serials": {}, "outbox": {"deliveries": [{"sink": "oncall", "finding": finding}]},
    });
    table(
        "PutItem",
        json!({"Item": {
            "pk": {"S": "stuck"}, "sk": {"S": "dossier"}, "body": {"S": body.to_string()},
            "watched": {"S": "dossier"}, "attention": {"N": "0"},
        }}),
    );
}

#[test]
fn a_healthy_deployment_has_no_problems_and_each_fault_causes_one() {
    let folder = Folder::new();
    let doctor = || folder.run("doctor --deployment dynamodb://doctored --format json");
    create();
    doctor().says(1, "the table does not describe a deployment");
    put_deployment(json!([{"id": "123456789012", "regions": ["us-east-1"]}]));
    let bare = doctor();
    assert_eq!(bare.says(2, "4 problems").field("check"), ["rule", "rule", "tick", "trail"]);
    trail("CreateTrail", json!({"Name": NAME, "S3BucketName": NAME}));
    repair();
    doctor().says(0, "0 problems in dynamodb://doctored");

    fn make_state_unreadable(cause: &str) {
        let status =
            json!({"state": {"lineage": "a", "serial": 1}, "fault": cause, "is_unreadable": true});
        put_row("states", "s3://states/a", status);
    }
    #[rustfmt::skip]
    let faults: [(fn(), &str, &str); 17] = [
        (|| trail("StopLogging", json!({"Name": NAME})), "trail", "is not logging"),
        (|| select_events("ReadOnly"), "trail", "takes management writes"),
        (|| events("DisableRule", json!({"Name": "doctored-writes"})), "rule", "is disabled, so no event arrives"),
        (|| set_target("writes", "arn:aws:sqs:us-east-1:123456789012:other"), "rule", "does not send to the event queue"),
        (|| events("RemoveTargets", json!({"Rule": "doctored-tick", "Ids": ["1"]})), "rule", "never ticks"),
        (|| put_deployment(json!([{"id": "2", "regions": ["a", "b"], "role": "r"}])), "rule", "does not exist"),
        (|| allow_rule("events", "other"), "permissions", "does not let"),
        (|| allow_rule("dead-letters", "other"), "permissions", "does not let"),
        (|| make_state_unreadable("reading failed: AccessDenied"), "permissions", "AccessDenied"),
        (|| put_row("cursors", STREAM, json!({"has_failed": true})), "permissions", "CloudTrail's history"),
        (leave_an_alert_unsent, "permissions", "yet to take 1 old alert"),
        (|| make_state_unreadable("the JSON is cut short"), "states", "cut short"),
        (|| put_row("states", "s3://states/a", json!({})), "states", "No state is indexed"),
        (|| put_row("service", "summary", json!({"incomplete": true, "last_tick": Timestamp::now()})), "states", "cannot be listed"),
        (|| put_row("cursors", STREAM, json!({"missed_in_a_row": 3})), "events", "only by catching up"),
        (|| put_row("service", "summary", json!({"last_tick": "2020-01-01T00:00:00Z"})), "tick", "2020-01-01 00:00:00 UTC"),
        (|| sqs("SendMessage", json!({"QueueUrl": queue_url("dead-letters"), "MessageBody": "{}"})), "dead-letters", "1 event"),
    ];
    for (inject_fault, check, message) in faults {
        repair();
        inject_fault();
        let run = doctor();
        assert_eq!(run.says(2, "1 problem in").field("check"), [check], "{}", run.stdout);
        assert!(run.field("message")[0].contains(message), "{}", run.stdout);
    }

    sqs("DeleteQueue", json!({"QueueUrl": queue_url("events")}));
    assert_eq!(
        doctor().says(1, "doctored-events: reading the queue failed").field("check"),
        ["dead-letters"]
    );
}
