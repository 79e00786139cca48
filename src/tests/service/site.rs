//! A deployment, and a scheduler that interleaves its invocations at every call.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::fakes::{BUCKET, Bucket, Channel, Cloud, NoKeys, Weather};
use super::live::Groups;
use crate::alerts::RoutedSink;
use crate::config::Config;
use crate::config::sinks::Route;
use crate::model::{Finding, Status};
use crate::ports::stored::encode;
use crate::ports::{Clock, Metric, RowStore, SinkClass, later};
use crate::responder::service::{Message, Service};
use crate::states::{MAX_STATE_BYTES, Reader};
use crate::tests::world::{findings_in, finish, unresolved};
use crate::util::threads::locked;

pub const SINKS: [(&str, SinkClass); 3] =
    [("queue", SinkClass::Queue), ("hook", SinkClass::Webhook), ("chat", SinkClass::Chat)];

pub struct Site {
    pub cloud: Arc<Cloud>,
    pub groups: Arc<Groups>,
    pub service: Service,
}

pub enum Job {
    Tick,
    Receive(Vec<Value>),
}

#[derive(Default)]
pub struct Done {
    pub errors: Vec<String>,
    /// The messages that SQS would bring back.
    pub failed: Vec<Value>,
    pub metrics: BTreeMap<Metric, usize>,
}

impl Site {
    pub fn new(seed: u8) -> Self {
        let cloud = Arc::new(Cloud::new(seed));
        let routed = |(name, class): (&'static str, _)| RoutedSink {
            name: name.into(),
            route: Route::default(),
            sink: Box::new(Channel(cloud.clone(), name, class)),
        };
        let groups = Arc::new(Groups::default());
        let service = Service {
            policies: None,
            config: Config::default(),
            backends: vec![Box::new(Bucket(cloud.clone()))],
            reader: Reader { keys: Box::new(NoKeys), max_bytes: MAX_STATE_BYTES },
            ledger: cloud.clone(),
            row_store: cloud.clone(),
            sinks: SINKS.map(routed).into(),
            history: cloud.clone(),
            clock: cloud.clone(),
            cloud: groups.clone(),
            live_reads: false,
            auto_undo: None,
            build: "first".into(),
        };
        let account = json!({"id": "123456789012", "regions": ["us-east-1"]});
        let deployment =
            json!({"accounts": [account], "sinks": [], "event_queue": "", "dead_letter_queue": ""});
        finish(cloud.row_store.swap("service", "deployment", encode(&deployment), 0)).unwrap();
        Self { cloud, groups, service }
    }

    /// With one state, `main`, indexed a minute ago.
    pub fn with(resources: &[Value]) -> Self {
        let site = Self::new(0);
        site.write("main", 1, resources).tick();
        site.wait(60);
        site
    }

    pub fn weather(&self) -> MutexGuard<'_, Weather> {
        locked(&self.cloud.weather)
    }

    pub fn write(&self, name: &str, serial: u64, resources: &[Value]) -> &Self {
        self.put(&format!("{name}.tfstate"), state(name, serial, resources))
    }

    pub fn put(&self, key: &str, body: impl ToString) -> &Self {
        locked(&self.cloud.objects).insert(format!("{BUCKET}{key}"), body.to_string());
        self
    }

    pub fn delete(&self, key: &str) -> &Self {
        locked(&self.cloud.objects).remove(&format!("{BUCKET}{key}")).unwrap();
        self
    }

    pub fn wait(&self, seconds: i64) -> &Self {
        let mut weather = self.weather();
        weather.now = later(weather.now, SignedDuration::from_secs(seconds));
        self
    }

    /// Ticks once a minute.
    pub fn pass(&self, minutes: usize) -> &Self {
        (0..minutes).for_each(|_| drop(self.wait(60).tick()));
        self
    }

    pub fn tick(&self) -> Done {
        self.run(vec![Job::Tick]).remove(0)
    }

    #[track_caller]
    pub fn send(&self, records: &[Value]) -> &Self {
        assert_eq!(self.run(vec![Job::Receive(records.into())]).remove(0).errors, [""; 0]);
        self
    }

    /// Runs the jobs at once, each in an instance of its own. All of a crashed job's messages fail.
    pub fn run(&self, jobs: Vec<Job>) -> Vec<Done> {
        let first = self.weather().worker + 1;
        let mut running: Vec<(usize, LocalBoxFuture<Done>)> =
            jobs.iter().map(|it| self.invoke(it).boxed_local()).enumerate().collect();
        let mut results: Vec<_> = jobs.iter().map(|_| Done::default()).collect();
        while !running.is_empty() {
            let turn = self.weather().dice.below(running.len());
            let (job, future) = &mut running[turn];
            self.weather().worker = first + *job;
            let polled = future.poll_unpin(&mut Context::from_waker(Waker::noop()));
            results[*job] = match (polled, &jobs[*job]) {
                (Poll::Ready(done), _) => done,
                _ if !self.weather().crashed.contains(&(first + *job)) => continue,
                (_, Job::Tick) => Done::default(),
                (_, Job::Receive(records)) => Done { failed: records.clone(), ..Done::default() },
            };
            drop(running.swap_remove(turn));
        }
        self.weather().worker = first + jobs.len();
        results
    }

    async fn invoke(&self, job: &Job) -> Done {
        let invocation =
            self.service.invocation(later(self.cloud.now(), SignedDuration::from_secs(100)));
        let (errors, failed) = match job {
            Job::Tick => (invocation.tick().await.unwrap_or_else(|error| vec![error]), Vec::new()),
            Job::Receive(records) => {
                let message = |(id, body): (usize, &Value)| Message {
                    id: id.to_string(),
                    body: body.to_string(),
                };
                let failed = invocation
                    .receive(&records.iter().enumerate().map(message).collect::<Vec<_>>())
                    .await;
                failed
                    .into_iter()
                    .map(|(id, error)| (error, records[id.parse::<usize>().unwrap()].clone()))
                    .unzip()
            }
        };
        Done {
            errors: errors.iter().map(ToString::to_string).collect(),
            failed,
            metrics: invocation.metrics.all(),
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        findings_in(&self.cloud.ledger)
    }

    #[track_caller]
    pub fn expect(&self, briefs: &[&str]) -> &Self {
        assert_eq!(unresolved(self.findings()), briefs);
        self
    }

    /// The statuses in each message that a sink has had since this was last called for it.
    pub fn heard(&self, sink: &str) -> Vec<Vec<Status>> {
        let mut messages = locked(&self.cloud.messages);
        let ours = messages.extract_if(.., |message| message.sink == sink);
        ours.map(|message| message.findings.iter().map(|it| it.status).collect()).collect()
    }

    /// Every row of the index, by group and name.
    pub fn index(&self) -> BTreeMap<(String, String), String> {
        let groups = locked(&self.cloud.row_store.0);
        let groups = groups.iter().filter(|(group, _)| group.starts_with("index/"));
        groups
            .flat_map(|(group, rows)| {
                rows.values().map(|it| ((group.clone(), it.name.clone()), it.body.clone()))
            })
            .collect()
    }
}

pub fn state(lineage: &str, serial: u64, resources: &[Value]) -> Value {
    json!({"version": 4, "lineage": lineage, "serial": serial, "resources": resources})
}

/// A record or a resource, with `sg-1` and `i-1` made those of another number.
pub fn numbered(number: usize, json: Value) -> Value {
    let ids = ["sg-1", "i-1", "eni-1", "vol-1"];
    let renumber =
        |text: String, id: &str| text.replace(&format!("{id}\""), &format!("{id}x{number}\""));
    let mut json: Value =
        serde_json::from_str(&ids.into_iter().fold(json.to_string(), renumber)).unwrap();
    let key = if json["eventID"].is_string() { "eventID" } else { "name" };
    json[key] = format!("{}{number}", json[key].as_str().unwrap()).into();
    json
}
