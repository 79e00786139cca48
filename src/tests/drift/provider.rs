//! Which reads close a `touched` finding, with a provider whose answers the test chooses.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::catalog::{Origin, ParsedState, StateChunk};
use crate::drift::reads::Occasion;
use crate::ports::{Clock, Error, Ledger, Provider, Result, Scope, WholeStates};
use crate::refresh::{Planned, Schema, Shape};
use crate::responder::inspect::Inspector;
use crate::terraform::state::State;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::{World, finish};

/// A state, and a provider for which every attribute is an optional argument.
struct Account {
    resources: Vec<Value>,
    /// By type, the attributes that differ in AWS, or the error of a read.
    answers: BTreeMap<&'static str, Result<Value>>,
    world: World,
}

struct FakeProvider<'a> {
    resources: &'a [Value],
    answers: &'a BTreeMap<&'static str, Result<Value>>,
}

impl Account {
    fn new(resources: Vec<Value>) -> Self {
        Self { world: World::new(&resources, ""), resources, answers: BTreeMap::new() }
    }

    /// Sends a record, and then reads as the reader function does.
    fn send(&self, record: Value) -> &World {
        self.world.send(&[record]);
        let fake = FakeProvider { resources: &self.resources, answers: &self.answers };
        let inspector = Inspector { provider: &fake, states: &fake, trusts_states: true };
        for key in finish(self.world.ledger.keys(None)).unwrap() {
            let (entry, _) = finish(self.world.ledger.load(&key)).unwrap().unwrap();
            self.world.respond(|responder| {
                let read = responder.inspect(inspector, &fake, &entry.object, Occasion::Event);
                if let Some(inspection) = finish(read).unwrap() {
                    finish(responder.record_inspection(&inspection)).unwrap();
                }
            });
        }
        &self.world
    }
}

#[async_trait]
impl Clock for FakeProvider<'_> {
    fn now(&self) -> Timestamp {
        time(10)
    }

    async fn sleep(&self, _: SignedDuration) {}
}

#[async_trait(?Send)]
impl WholeStates for FakeProvider<'_> {
    async fn state(&self, location: &str) -> Result<Arc<ParsedState>> {
        let text =
            json!({"version": 4, "lineage": "main", "serial": 1, "resources": self.resources});
        let chunk = StateChunk::new(&State::parse(text.to_string().as_bytes()).unwrap());
        let origin = Origin { location: location.into(), written: None, facts: None };
        Ok(ParsedState::new(vec![chunk], origin).into())
    }
}

#[async_trait]
impl Provider for FakeProvider<'_> {
    async fn schema(&self, kind: &str) -> Result<Arc<Schema>> {
        let resource = self.resources.iter().find(|resource| resource["type"] == kind).unwrap();
        let attributes = resource["instances"][0]["attributes"].as_object().unwrap();
        let type_of = |value: &Value| {
            if value.is_object() { json!(["map", "string"]) } else { json!("string") }
        };
        let fields: Value = attributes.iter().map(|(name, value)| (name, type_of(value))).collect();
        Ok(Schema { version: 0, shape: Shape::of_type(&json!(["object", fields])) }.into())
    }

    async fn upgrade(&self, _: Scope<'_>, _: u64, attributes: &Value) -> Result<Value> {
        Ok(attributes.clone())
    }

    async fn read(&self, scope: Scope<'_>, stored: &Value) -> Result<Value> {
        let changes = self.answers.get(scope.kind).cloned().unwrap_or(Ok(json!({})))?;
        Ok(with(stored.clone(), changes))
    }

    async fn plan(&self, _: Scope<'_>, _: &Value, proposal: &Value, _: &Value) -> Result<Planned> {
        Ok(Planned { values: proposal.clone(), replace_paths: Vec::new() })
    }

    async fn import(&self, _: Scope<'_>, _: &str) -> Result<Value> {
        Err(Error::new("these tests import nothing"))
    }

    async fn generate_configuration(&self, _: Scope<'_>, _: &Value) -> Result<Value> {
        Err(Error::new("these tests import nothing"))
    }
}

fn job() -> Account {
    let attributes = json!({"name": "etl", "timeout": 10, "default_arguments": {"--a": "b"}});
    Account::new(vec![taggable("aws_glue_job", "etl", arn("glue", "job/etl"), attributes)])
}

fn update_job(second: i64, person: &str) -> Value {
    let identity =
        json!({"type": "IAMUser", "arn": format!("arn:aws:iam::123456789012:user/{person}")});
    with(
        api(second, "glue:UpdateJob", json!({"jobName": "etl"})),
        json!({"userIdentity": identity}),
    )
}

/// A REST API with this many models in it.
fn rest_api(models: usize) -> Account {
    let arn = "arn:aws:apigateway:us-east-1::/restapis/a1b2c3".into();
    let model = |number| {
        let name = format!("m{number}");
        let attributes = json!({"id": format!("id{number}"), "rest_api_id": "a1b2c3", "name": name, "content_type": "text/csv"});
        resource("aws_api_gateway_model", &name, attributes)
    };
    let api = taggable("aws_api_gateway_rest_api", "a1b2c3", arn, json!({"name": "shop"}));
    Account::new([api].into_iter().chain((0..models).map(model)).collect())
}

fn overwrite_api() -> Value {
    api(1, "apigateway:PutRestApi", json!({"restApiId": "a1b2c3", "mode": "overwrite"}))
}

#[test]
fn a_call_that_overwrites_an_api_has_its_contents_read() {
    rest_api(1).send(overwrite_api()).expect(&[]);

    let mut account = rest_api(1);
    account.answers.insert("aws_api_gateway_model", Ok(json!({"content_type": "text/html"})));
    account
        .send(overwrite_api())
        .expect(&["m0: changed content_type text/csv > text/html; open medium reverts"]);
}

#[test]
fn a_finding_stands_unless_all_that_the_call_may_have_changed_was_read() {
    let mut crashing = rest_api(1);
    crashing.answers.insert("aws_api_gateway_model", Err(Error::new("the provider crashed")));
    for (account, reason) in [(crashing, "crashed"), (rest_api(17), "too many resources")] {
        let world = account.send(overwrite_api());
        world.expect(&["api: touched _ _ > _; open low unknown"]);
        assert!(world.only().notes.concat().contains(reason), "{:?}", world.only().notes);
    }
}

#[test]
fn a_person_whose_call_could_not_be_read_is_named_by_the_next_read() {
    let mut account = job();
    account.answers.insert("aws_glue_job", Err(Error::new("denied")));
    account.send(update_job(1, "ann"));
    account.answers.insert("aws_glue_job", Ok(json!({"timeout": 20})));
    let world = account.send(update_job(2, "bob"));
    world.expect(&["job: changed timeout 10 > 20; open medium reverts"]);
    let finding = world.findings().into_iter().find(|finding| finding.actual.is_some()).unwrap();
    let people =
        finding.other_actors.iter().chain([&finding.actor]).map(|actor| json!(actor.person));
    assert_eq!(people.collect::<Vec<_>>(), ["ann", "bob"]);
}

#[test]
fn a_key_with_an_empty_value_is_drift_until_it_is_removed() {
    let mut account = job();
    let arguments = json!({"default_arguments": {"--a": "b", "--enable-metrics": ""}});
    account.answers.insert("aws_glue_job", Ok(arguments));
    account
        .send(update_job(1, "ann"))
        .expect(&["job: added default_arguments _ > --enable-metrics; open medium reverts"]);
    account.answers.clear();
    account.send(update_job(2, "ann")).expect(&[]);
}

#[test]
fn a_defence_that_is_switched_off_is_high_whatever_its_argument_is_called() {
    let arn = arn("guardduty", "detector/d1");
    let detector = taggable("aws_guardduty_detector", "d1", arn, json!({"enable": true}));
    let mut account = Account::new(vec![detector]);
    account.answers.insert("aws_guardduty_detector", Ok(json!({"enable": false})));
    account
        .send(api(1, "guardduty:UpdateDetector", json!({"detectorId": "d1", "enable": false})))
        .expect(&["detector: changed enable true > false; open high reverts"]);
}

#[test]
fn only_a_real_secret_in_a_request_keeps_its_finding_after_a_clean_read() {
    for (update, is_kept) in [
        (json!({"password": "HIDDEN_DUE_TO_SECURITY_REASONS"}), true),
        (json!({"credentials": "arn:aws:iam::123456789012:role/etl"}), false),
        (json!({"tokenValidityUnits": {"accessToken": "minutes"}}), false),
    ] {
        let call = api(1, "glue:UpdateJob", json!({"jobName": "etl", "jobUpdate": update}));
        assert_eq!(job().send(call).unresolved().len(), usize::from(is_kept), "{update}");
    }
}

#[test]
fn a_tag_that_another_kind_of_call_sets_is_found() {
    for (tags, update, expected) in [
        (json!({"Team": "b"}), json!({}), &["job: changed tags.Team a > b; open low reverts"][..]),
        (json!({"Team": "a", "New": "c"}), json!({}), &[]),
        (
            json!({"Team": "a", "New": "c"}),
            json!({"tags": {"New": "c"}}),
            &["job: added tags.New _ > c; open low reverts"],
        ),
    ] {
        let old = json!({"name": "etl", "tags": {"Team": "a"}, "tags_all": {"Team": "a"}});
        let mut account =
            Account::new(vec![taggable("aws_glue_job", "etl", arn("glue", "job/etl"), old)]);
        account.answers.insert("aws_glue_job", Ok(json!({"tags": tags, "tags_all": tags})));
        let call = api(1, "glue:UpdateJob", json!({"jobName": "etl", "jobUpdate": update}));
        account.send(call).expect(expected);
    }
}

#[test]
fn a_read_says_whether_a_deletion_or_a_creation_in_the_same_second_came_last() {
    let mut account = job();
    account.answers.insert("aws_glue_job", Ok(json!({"timeout": 20})));
    account.world.send(&[api(1, "glue:DeleteJob", json!({"jobName": "etl"}))]);
    account
        .send(api(1, "glue:CreateJob", json!({"name": "etl"})))
        .expect(&["job: changed timeout 10 > 20; open medium reverts"]);
}

#[test]
fn a_value_is_not_put_down_to_a_later_call_that_made_a_child() {
    let arn = arn("cognito-idp", "userpool/p1");
    let attributes = json!({"deletion_protection": "ACTIVE"});
    let mut account = Account::new(vec![taggable("aws_cognito_user_pool", "p1", arn, attributes)]);
    account.answers.insert("aws_cognito_user_pool", Ok(json!({"deletion_protection": "INACTIVE"})));
    account.world.send(&[api(1, "cognito-idp:UpdateUserPool", json!({"userPoolId": "p1"}))]);
    let group =
        api(2, "cognito-idp:CreateGroup", json!({"userPoolId": "p1", "groupName": "admins"}));
    let findings = account.send(group).findings();
    let changed = findings.iter().find(|finding| finding.actual.is_some()).unwrap();
    assert_eq!(changed.event, "UpdateUserPool");
    let child = findings.iter().find(|finding| finding.event == "CreateGroup").unwrap();
    assert_eq!(
        child.adopt.as_deref(),
        Some("declare it in an aws_cognito_user_group, and import it")
    );
}

#[test]
fn a_call_that_stops_a_defence_is_high_before_any_read() {
    let arn = arn("kinesis", "stream/clicks");
    World::new(&[taggable("aws_kinesis_stream", &arn, arn.clone(), json!({"name": "clicks"}))], "")
        .send(&[api(1, "kinesis:StopStreamEncryption", json!({"streamName": "clicks"}))])
        .expect(&["stream: touched _ _ > _; open high unknown"]);
}

#[test]
fn another_resource_of_a_type_that_is_known_by_its_parent_is_not_taken_for_the_declared_one() {
    let attributes = json!({"id": "tg-1/10.0.0.1/80", "target_group_identifier": "tg-1"});
    let account =
        Account::new(vec![resource("aws_vpclattice_target_group_attachment", "web", attributes)]);
    let call = |second, event, target| {
        api(
            second,
            event,
            json!({"targetGroupIdentifier": "tg-1", "targets": [{"id": target, "port": 80}]}),
        )
    };
    account
        .send(call(1, "vpc-lattice:RegisterTargets", "10.0.0.2"))
        .expect(&["web: touched _ _ > _; open low blind"]);
    account.send(call(2, "vpc-lattice:DeregisterTargets", "10.0.0.2")).expect(&[]);
    account.world.send(&[call(3, "vpc-lattice:DeregisterTargets", "10.0.0.1")]);
    assert!(account.world.unresolved()[0].starts_with("web: deleted"));
}
