//! CloudTrail as CloudWatch Logs, Logs Insights and Athena export it gives the same findings as the
//! plain records.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, read::GzEncoder};
use serde_json::{Map, Value, json};

use crate::run::{FRIDAY, Folder, gzip, lines};

const TIME: &str = "2026-12-18T19:05:00.000Z";
#[rustfmt::skip]
const COLUMNS: [&str; 13] = [
    "eventVersion", "userIdentity", "eventTime", "eventSource", "eventName", "awsRegion", "userAgent",
    "errorCode", "requestParameters", "responseElements", "eventID", "readOnly", "recipientAccountId",
];

/// Friday's records. One has a source identity, and a copy of another failed.
fn records() -> Vec<Value> {
    let mut records: Vec<_> = lines(FRIDAY).iter().map(|event| event["detail"].clone()).collect();
    records[0]["userIdentity"]["sessionContext"]["sourceIdentity"] = "cn=alice,ou=ops".into();
    let mut failed = records[0].clone();
    failed["eventID"] = "failed".into();
    failed["errorCode"] = "Client.UnauthorizedOperation".into();
    records.push(failed);
    records
}

fn each<T>(export: impl Fn(&Value) -> T) -> Vec<T> {
    records().iter().map(export).collect()
}

#[track_caller]
fn assert_same_findings(exports: Vec<(&str, Vec<u8>)>) {
    let folder = Folder::new();
    folder.write("plain", json!(records()).to_string());
    let expected = folder.replay("plain");
    assert_eq!(lines(&expected.stdout)[0]["actor"]["person"], "cn=alice,ou=ops");
    for (name, content) in exports {
        folder.write("export", content);
        let run = folder.replay("export");
        assert_eq!((&run.stderr, &run.stdout), (&expected.stderr, &expected.stdout), "{name}");
    }
}

fn pretty(json: Value) -> Vec<u8> {
    format!("{json:#}").into()
}

fn csv(delimiter: u8, header: &[impl AsRef<[u8]>], rows: Vec<Vec<String>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(header).unwrap();
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

fn log_event(record: &Value) -> Value {
    json!({"timestamp": 1, "message": record.to_string()})
}

fn subscription(record: &Value) -> String {
    format!(r#"{{"messageType":"DATA_MESSAGE","logEvents":[{}]}}"#, log_event(record))
}

fn firehose() -> Vec<u8> {
    each(|record| gzip(&subscription(record))).concat()
}

/// A value as Athena prints it in a struct.
fn printed(value: &Value) -> String {
    let field = |(name, value): (&String, _)| format!("{}={}", name.to_lowercase(), printed(value));
    match value {
        Value::Object(fields) => {
            format!("{{{}, unused=null}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.as_str().map_or(other.to_string(), Into::into),
    }
}

fn athena_row(record: &Value) -> Vec<String> {
    let cell = |name| match &record[name] {
        Value::Null => String::new(),
        value if value.is_object() && name != "userIdentity" => value.to_string(),
        value => printed(value),
    };
    COLUMNS.map(cell).into()
}

fn athena_csv(delimiter: u8) -> Vec<u8> {
    csv(delimiter, &COLUMNS.map(str::to_lowercase), each(athena_row))
}

fn in_lower_case(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    fields.iter().map(|(name, value)| (name.to_lowercase(), in_lower_case(value))).collect()
}

#[test]
fn cloudwatch_logs() {
    let events = each(log_event);
    let log = |line: fn(&Value) -> String| each(line).concat();
    let mut twice = Vec::new();
    GzEncoder::new(&firehose()[..], Compression::fast()).read_to_end(&mut twice).unwrap();
    let data = |record: &Value| BASE64_STANDARD.encode(gzip(&subscription(record)));
    let kinesis = |record: &Value| json!({"eventSource": "aws:kinesis", "eventName": "aws:kinesis:record", "kinesis": {"data": data(record)}});
    assert_same_findings(vec![
        ("filter-log-events", pretty(json!({"events": events, "searchedLogStreams": []}))),
        ("get-log-events", pretty(json!({"backwardToken": "b/1", "events": events}))),
        ("--query events", pretty(json!(events))),
        ("export to S3", gzip(&log(|record| format!("{TIME} {record}\n")))),
        ("tail", log(|record| format!("{TIME} 1_CloudTrail_us-east-1 {record}\r\n")).into()),
        ("tail --format json", log(|record| format!("{TIME} stream \n{record:#}\n")).into()),
        ("Firehose", firehose()),
        ("Firehose, gzipped again", twice),
        ("Lambda", pretty(json!(each(|record| json!({"awslogs": {"data": data(record)}}))))),
        ("Kinesis", pretty(json!({"Records": each(|record| json!({"Data": data(record)}))}))),
        ("Kinesis to Lambda", pretty(json!({"Records": each(kinesis)}))),
        (
            "the log viewer",
            csv(
                b',',
                &["timestamp", "message"],
                each(|record| vec!["1".into(), record.to_string()]),
            ),
        ),
    ]);
}

#[test]
fn logs_insights() {
    let cells = each(
        |record| json!([{"field": "@timestamp", "value": TIME}, {"field": "@message", "value": record.to_string()}]),
    );
    let rows = each(|record| vec!["2026-12-18 19:05:00.000".into(), format!("{record:#}")]);
    let row = |record: &Value| json!({"@timestamp": TIME, "eventName": record["eventName"], "@message": record});
    assert_same_findings(vec![
        ("the console's JSON", pretty(json!(each(row)))),
        ("the console's CSV", csv(b',', &["@timestamp", "@message"], rows)),
        ("get-query-results", pretty(json!({"results": cells, "status": "Complete"}))),
        ("--query results", pretty(json!(cells))),
    ]);
}

#[test]
fn athena() {
    let names = COLUMNS.map(str::to_lowercase);
    let object = |record: &Value| -> Map<_, _> {
        names.iter().cloned().zip(athena_row(record).into_iter().map(Value::from)).collect()
    };
    let unloaded = |record: &Value| {
        let mut row = object(record);
        row["useridentity"] = in_lower_case(&record["userIdentity"]);
        format!("{}\n", Value::from(row))
    };
    let data = |row: &Vec<String>| {
        let cell =
            |text: &String| if text.is_empty() { json!({}) } else { json!({"VarCharValue": text}) };
        json!({"Data": row.iter().map(cell).collect::<Value>()})
    };
    let rows: Vec<_> = [names.to_vec()].iter().chain(&each(athena_row)).map(data).collect();
    let metadata = json!({"ColumnInfo": names.clone().map(|name| json!({"Name": name}))});
    let results =
        |rows| pretty(json!({"ResultSet": {"Rows": rows, "ResultSetMetadata": metadata}}));
    assert_same_findings(vec![
        ("CSV", athena_csv(b',')),
        ("CSV from a spreadsheet", ["\u{feff}".into(), athena_csv(b';')].concat()),
        ("JSON", pretty(json!(each(object)))),
        ("UNLOAD", gzip(&each(unloaded).concat())),
        ("get-query-results", results(&rows[..])),
        ("a later page", results(&rows[1..])),
    ]);
}

#[test]
fn exports_are_found_in_a_folder_and_other_files_are_passed_over() {
    let folder = Folder::new();
    folder.write("out/results.csv", athena_csv(b','));
    folder.write("out/2026/12/18/trail-1-2026-12-18-19-05-00-0a1b", firehose());
    folder.write("out/results.csv.metadata", [0, 1]);
    folder.write("out/costs.csv", "service,cost\nec2,1\n");
    folder.write("out/aws-logs-write-test", "Permission Check Successful");
    folder.replay("out").says(2, "passed over 3 files").says(2, "14 records");
}

#[test]
fn an_export_that_lacks_what_is_needed_is_refused_in_one_line() {
    let folder = Folder::new();
    let console =
        "User name,AWS access key,Event time,Event source,Event name\na,,b,c,d\na,,b,c,d\n";
    let cells = json!([{"field": "eventName", "value": "CreateTags"}]);
    for (content, cause) in [
        (console.into(), "the console's CSV lacks each call's request"),
        ("eventtime,eventsource,eventname\na,b,c\n".into(), "lack requestparameters; query"),
        ("@timestamp,eventName\na,b\na,b\n".into(), "query `fields @message`"),
        (json!({"results": [cells, cells]}).to_string(), "query `fields @message`"),
        (json!({"results": [], "status": "Running"}).to_string(), "is not complete"),
        (FRIDAY.chars().flat_map(|letter| [letter, '\0']).collect(), "UTF-16"),
    ] {
        folder.write("export", content);
        let run = folder.replay("export");
        assert_eq!(run.says(1, cause).stderr.matches("error: export:1: ").count(), 1, "{cause}");
    }
}

#[test]
fn insights_results_that_were_cut_at_the_limit_are_judged_but_are_an_error() {
    let row = json!([{"field": "@message", "value": FRIDAY.lines().next().unwrap()}]);
    let results =
        json!({"results": [row], "statistics": {"recordsMatched": 25000.0}, "status": "Complete"});
    let folder = Folder::new();
    folder.write("results.json", results.to_string());
    folder
        .replay("results.json")
        .says(1, "matched more events than it returned")
        .says(1, "2 records");
}
