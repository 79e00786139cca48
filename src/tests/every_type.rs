//! Has the real provider upgrade and read a generated instance of every resource type, and plants a
//! change in each of its arguments. `make every-type` runs this, since it takes minutes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Map, Value, json};

use super::states::resource;
use crate::catalog::{Origin, ParsedState, StateChunk, provider_calls, refreshed, services};
use crate::model::Role;
use crate::plugin::Plugin;
use crate::ports::{AccessKeys, Accounts, Provider, Result, Scope};
use crate::refresh::{Difference, Plans, Reading, Refresh, Schema, Shape};
use crate::terraform::state::State;

const ACCOUNT: &str = "123456789012";
/// The provider has the recorder as its proxy, so that it can put a prefix before this host.
const ENDPOINT: &str = "http://aws.test";

/// Starts a server that refuses every call but the one for the caller's identity, and counts them.
fn recorder() -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let count = Arc::new(AtomicUsize::new(0));
    let refused = count.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(std::io::Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let body =
                std::io::read_to_string(reader.take(length.unwrap_or(0))).unwrap_or_default();
            let (status, answer) = if body.contains("GetCallerIdentity") {
                let identity =
                    format!("<Account>{ACCOUNT}</Account><Arn>arn:aws:iam::{ACCOUNT}:user/a</Arn>");
                (
                    200,
                    format!(
                        "<GetCallerIdentityResponse><GetCallerIdentityResult>{identity}</GetCallerIdentityResult></GetCallerIdentityResponse>"
                    ),
                )
            } else {
                refused.fetch_add(1, Ordering::SeqCst);
                (403, String::new())
            };
            let length = answer.len();
            let _ = write!(
                &stream,
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{answer}"
            );
        }
    });
    (port, count)
}

struct DummyKeys;

#[async_trait::async_trait]
impl Accounts for DummyKeys {
    async fn keys(&self, _: &str) -> Result<AccessKeys> {
        let endpoint = Some(ENDPOINT.into());
        Ok(AccessKeys {
            id: "testing".into(),
            secret: "testing".into(),
            token: None,
            expires: None,
            endpoint,
        })
    }
}

/// A value for each attribute of a block in `terraform providers schema -json`, and one of each
/// nested block, down to `depth`.
fn block(schema: &Value, depth: usize) -> Value {
    let mut values = Map::new();
    for (name, attribute) in schema["attributes"].as_object().into_iter().flatten() {
        let is_stored = attribute["write_only"] != true;
        values.insert(
            name.clone(),
            if is_stored { value(name, &attribute["type"]) } else { Value::Null },
        );
    }
    for (name, nested) in schema["block_types"].as_object().into_iter().flatten() {
        let value = match nested["nesting_mode"].as_str() {
            Some("list" | "set") if depth > 0 => json!([block(&nested["block"], depth - 1)]),
            Some("list" | "set") => json!([]),
            _ => Value::Null,
        };
        values.insert(name.clone(), value);
    }
    values.into()
}

fn value(name: &str, kind: &Value) -> Value {
    match kind.as_str().or(kind[0].as_str()).unwrap_or_default() {
        "string" if name == "region" => "us-east-1".into(),
        "string" if name.ends_with("account_id") => ACCOUNT.into(),
        "string" if name.contains("arn") => arn(name).into(),
        "string" if name.contains("cidr") => "10.0.0.0/16".into(),
        "string"
            if name.ends_with("policy") || name.contains("document") || name.contains("json") =>
        {
            "{}".into()
        }
        "string" if ["_at", "time", "date", "timestamp"].iter().any(|end| name.ends_with(end)) => {
            "2026-01-01T00:00:00Z".into()
        }
        "string" => name.replace('_', "").into(),
        "number" => 1.into(),
        "bool" => false.into(),
        "list" | "set" => json!([value(name, &kind[1])]),
        "map" => json!({"key": value(name, &kind[1])}),
        "object" => {
            let fields = kind[1].as_object().into_iter().flatten();
            fields.map(|(name, kind)| (name.clone(), value(name, kind))).collect()
        }
        _ => Value::Null,
    }
}

fn arn(name: &str) -> String {
    format!("arn:aws:service:us-east-1:{ACCOUNT}:thing/{name}")
}

/// The provider does not say what form an id has, so these are tried in turn.
fn ids() -> Vec<String> {
    let parts = [ACCOUNT, "b", "c", "d", "e"];
    let joined = (2..=parts.len())
        .flat_map(|count| [",", ":", "/", "|", "_"].map(|between| parts[..count].join(between)));
    ["a".into(), arn("a/b")].into_iter().chain(joined).collect()
}

/// The JSON pointer of every scalar that the code can set, apart from the tags and the region.
fn arguments(shape: &Shape, json: &Value, at: String) -> Vec<String> {
    match shape {
        Shape::Scalar => Vec::from_iter((!json.is_null()).then_some(at)),
        Shape::List(inner) | Shape::Set(inner) => arguments(inner, &json[0], at + "/0"),
        Shape::Map(inner) => arguments(inner, &json["key"], at + "/key"),
        Shape::Object(_) => {
            let is_compared = |name: &str| {
                !at.is_empty() || !["id", "region", "tags", "tags_all"].contains(&name)
            };
            let fields = shape.arguments().filter(|(name, _)| is_compared(name));
            fields
                .flat_map(|(name, field)| {
                    arguments(&field.shape, &json[name], format!("{at}/{name}"))
                })
                .collect()
        }
    }
}

/// Changes each argument in turn. Returns how many there are, and those whose change is not found.
fn plant_changes(kind: &str, schema: &Schema, stored: &Value) -> (usize, Vec<String>) {
    let text = json!({"version": 4, "serial": 1, "lineage": "a", "resources": [resource(kind, "it", stored.clone())]}).to_string();
    let chunk = StateChunk::new(&State::parse(text.as_bytes()).unwrap());
    let state = ParsedState::new(
        vec![chunk],
        Origin { location: "state".into(), written: None, facts: None },
    );
    let resource = state.resource(&format!("{kind}.it")).unwrap();
    let refresh = |live| Refresh::new(&state, &resource, schema, [stored.clone(), live]);
    // A resource such as `aws_ec2_tag` is compared as a tag of the object that it names.
    let has_other_tags = |live| {
        let Reading { stored, live, .. } = refresh(live).finish(Vec::new(), &Plans::default());
        stored.iter().filter(|old| old.role == Role::Separate).any(|old| {
            !refreshed::differences(old, live.iter().find(|new| new.is_version_of(old))).is_empty()
        })
    };
    assert!(
        refresh(stored.clone()).differences().is_empty() && !has_other_tags(stored.clone()),
        "{kind}"
    );

    let all = arguments(&schema.shape, stored, String::new());
    let is_missed = |pointer: &&String| {
        let mut live = stored.clone();
        let value = live.pointer_mut(pointer).unwrap();
        *value = match value {
            Value::Bool(flag) => (!*flag).into(),
            Value::Number(_) => 7.into(),
            _ => "planted".into(),
        };
        let is_planted =
            |found: &Difference| Some(found.steps[0].as_str()) == pointer.split('/').nth(1);
        !refresh(live.clone()).differences().iter().any(is_planted) && !has_other_tags(live)
    };
    (all.len(), all.iter().filter(is_missed).map(|pointer| format!("{kind}{pointer}")).collect())
}

/// The instance with only the attributes that may name it. Many newer types refuse an enum or a
/// duration that they do not know.
fn names_only(full: &Value) -> Value {
    let endings = ["id", "arn", "name", "identifier", "region", "bucket"];
    let keep = |(name, value): (&String, &Value)| match value {
        Value::String(_) if endings.iter().any(|end| name.ends_with(end)) => {
            Some((name.clone(), value.clone()))
        }
        _ => None,
    };
    full.as_object().into_iter().flatten().filter_map(keep).collect()
}

/// Tries versions of an instance until the provider sends a read for one, and returns it upgraded.
async fn first_that_is_read(
    plugin: &Plugin,
    scope: Scope<'_>,
    full: &Value,
    requests: &AtomicUsize,
) -> Option<Value> {
    let version = plugin.schema(scope.kind).await.unwrap().version;
    for mut attributes in [full.clone(), names_only(full)] {
        let has_id = attributes.get("id").is_some();
        for id in ids().into_iter().take(if has_id { usize::MAX } else { 1 }) {
            attributes.get_mut("id").into_iter().for_each(|own| *own = id.as_str().into());
            let Ok(stored) = plugin.upgrade(scope, version, &attributes).await else { break };
            let before = requests.load(Ordering::SeqCst);
            let answer = plugin.read(scope, &stored).await;
            if requests.load(Ordering::SeqCst) > before {
                // The whole instance has more arguments in which to plant a change.
                return Some(plugin.upgrade(scope, version, full).await.unwrap_or(stored));
            } else if answer.is_err_and(|error| error.to_string().contains("crashed")) {
                break;
            }
        }
    }
    None
}

#[tokio::test]
#[ignore = "`make every-type` runs it"]
async fn the_provider_reads_nearly_every_type_and_each_planted_change_is_found() {
    let setting = |name| std::env::var(name).expect("run `make every-type`");
    let schemas: Value =
        serde_json::from_slice(&std::fs::read(setting("RESOURCE_SCHEMAS")).unwrap()).unwrap();
    // The comparison leaves the catalogue's arguments to it. No other test runs beside this one.
    services::switch_off();
    let (port, requests) = recorder();
    let folder = tempfile::tempdir().unwrap();
    let launcher = folder.path().join("provider");
    let proxy = format!("http://127.0.0.1:{port}");
    let script = format!(
        "#!/bin/sh\nHTTP_PROXY={proxy} HTTPS_PROXY={proxy} exec '{}'\n",
        setting("PROVIDER")
    );
    std::fs::write(&launcher, script).unwrap();
    std::fs::set_permissions(&launcher, PermissionsExt::from_mode(0o700)).unwrap();
    let plugin = Plugin::new(Ok(launcher), None, Arc::new(DummyKeys)).unwrap();

    let [mut excluded, mut read, mut planted] = [0; 3];
    let [mut unread, mut unplanted, mut missed] = [const { Vec::<String>::new() }; 3];
    for (kind, generated) in schemas.as_object().unwrap() {
        if provider_calls::exclusion(kind).is_some() {
            excluded += 1;
            continue;
        }
        let schema = plugin.schema(kind).await.unwrap();
        let scope = Scope { account: ACCOUNT, region: "us-east-1", kind };
        let full = block(&generated["block"], 3);
        let Some(stored) = first_that_is_read(&plugin, scope, &full, &requests).await else {
            unread.push(kind.clone());
            continue;
        };
        read += 1;
        let (count, not_found) = plant_changes(kind, &schema, &stored);
        planted += count;
        unplanted.extend((count == 0).then(|| kind.clone()));
        missed.extend(not_found);
    }
    println!(
        "{read} types sent a read, {excluded} are excluded, and {} sent none: {unread:?}",
        unread.len()
    );
    println!(
        "{planted} changes were planted. These types have no argument but tags: {unplanted:?}"
    );
    assert_eq!(missed, [""; 0]);
    assert!(read - unplanted.len() >= 1550);
}
