//! States, a ledger, a clock and a sink, for a test to play with.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::calls::time;
use crate::catalog::{self, Origin};
use crate::config::Config;
use crate::drift::finding::{Finding, Status};
use crate::drift::index::{Declared, Index};
use crate::drift::judge::Context;
use crate::event::{self, Entry};
use crate::local::memory::MemoryLedger;
use crate::render::name;
use crate::responder::Responder;
use crate::responder::intake::{Batch, Write};
use crate::responder::ports::{Error, Ledger, Sink, SinkError};
use crate::terraform::source;
use crate::terraform::state::State;

#[derive(Default)]
pub struct World {
    pub config: Config,
    /// Seconds into the story. With none, every settle time has passed.
    pub now: Option<i64>,
    pub applying: BTreeMap<String, Timestamp>,
    pub incomplete: bool,
    pub states: BTreeMap<String, Arc<Declared>>,
    pub sink: Recorder,
    pub ledger: MemoryLedger,
    serial: u64,
}

#[derive(Clone, Default)]
pub struct Recorder {
    pub down: Arc<AtomicBool>,
    sent: Arc<Mutex<Vec<Finding>>>,
}

#[async_trait]
impl Sink for Recorder {
    fn name(&self) -> &'static str {
        "recorder"
    }

    async fn send(&self, finding: &Finding) -> Result<(), SinkError> {
        if self.down.load(Ordering::Relaxed) {
            return Err(Error::new("down").into());
        }
        self.sent.lock().unwrap().push(finding.clone());
        Ok(())
    }
}

/// Nothing in memory ever has to wait.
pub fn finish<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().unwrap()
}

impl World {
    /// With one state, and its code unless that is empty.
    pub fn new(resources: &[Value], code: &str) -> Self {
        let mut world = Self::default();
        world.write("main", resources, code);
        world
    }

    pub fn at(self, now: i64) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Writes a state now, and runs a tick.
    pub fn write(&mut self, name: &str, resources: &[Value], code: &str) {
        self.serial += 1;
        let state =
            json!({"version": 4, "lineage": name, "serial": self.serial, "resources": resources});
        let files = &[("main.tf", code)][..];
        let read = || source::read(&files, Path::new(""), catalog::is_catalogued).unwrap().0.into();
        let origin = Origin {
            location: name.into(),
            written: self.now.map(time),
            facts: (!code.is_empty()).then(read),
        };
        let declared =
            catalog::declare(&State::parse(state.to_string().as_bytes()).unwrap(), origin);
        self.states.insert(name.into(), declared.into());
        self.tick();
    }

    pub fn send(&self, records: &[Value]) -> &Self {
        records.chunks(1).for_each(|one| self.send_batch(one));
        self
    }

    pub fn send_batch(&self, records: &[Value]) {
        self.respond(|responder, index| {
            let mut batch = Batch::default();
            event::read(json!(records).to_string().as_bytes(), &mut |_, entry| {
                let Entry::Record(record) = entry else { panic!("not a record") };
                Write::of(&record, &self.config).map(|write| batch.add(write, index)).ok();
            });
            for (object, observations) in batch.0 {
                finish(responder.observe(&object, observations)).unwrap();
            }
        });
    }

    /// Reviews only the dossiers that ask for attention, as the Lambda does.
    pub fn tick(&self) {
        let keys = finish(self.ledger.keys(self.now.map(|_| Timestamp::MAX))).unwrap();
        self.respond(|responder, _| {
            keys.iter().for_each(|key| finish(responder.review(key)).unwrap())
        });
    }

    pub fn wait_until(&mut self, now: i64) {
        self.now = Some(now);
        let keys = finish(self.ledger.keys(Some(time(now)))).unwrap();
        self.respond(|responder, _| {
            keys.iter().for_each(|key| finish(responder.review(key)).unwrap())
        });
    }

    fn respond(&self, act: impl FnOnce(&Responder, &Index)) {
        let mut index = Index::new(self.states.values().cloned().collect());
        (index.applying, index.incomplete) = (self.applying.clone(), self.incomplete);
        let context = Context { index: &index, config: &self.config, now: self.now.map(time) };
        let sinks: [Box<dyn Sink>; 1] = [Box::new(self.sink.clone())];
        act(&Responder::new(context, &self.ledger, &sinks), &index);
    }

    /// The whole ledger, as it would be stored.
    pub fn stored(&self) -> Vec<String> {
        let load = |key: &String| finish(self.ledger.load(key)).unwrap().unwrap().0;
        finish(self.ledger.keys(None))
            .unwrap()
            .iter()
            .map(|key| json!(load(key)).to_string())
            .collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let parse = |json: &String| crate::drift::dossier::Dossier::parse(json.as_bytes()).unwrap();
        let mut findings: Vec<_> = self
            .stored()
            .iter()
            .flat_map(|json| parse(json).findings().cloned().collect::<Vec<_>>())
            .collect();
        findings.sort_by(|a, b| a.id.cmp(&b.id));
        findings
    }

    pub fn only(&self) -> Finding {
        let findings = self.findings();
        assert_eq!(findings.len(), 1, "{findings:#?}");
        findings[0].clone()
    }

    /// The findings that are not resolved, each in a line.
    pub fn standing(&self) -> Vec<String> {
        let standing = self.findings().into_iter().filter(|it| it.status != Status::Resolved);
        let mut briefs: Vec<_> = standing.map(|finding| brief(&finding)).collect();
        briefs.sort();
        briefs
    }

    #[track_caller]
    pub fn expect(&self, standing: &[&str]) {
        assert_eq!(self.standing(), standing);
    }

    /// The statuses of the alerts since this was last called.
    pub fn alerts(&self) -> Vec<Status> {
        self.sink.sent.lock().unwrap().drain(..).map(|finding| finding.status).collect()
    }
}

fn brief(finding: &Finding) -> String {
    let text = |field: &Option<String>| field.clone().unwrap_or("_".into());
    let resource = text(&finding.address).rsplit('.').next().unwrap().to_owned();
    let (kind, status, severity, plan) =
        (name(finding.kind), name(finding.status), name(finding.severity), name(finding.plan));
    let (attribute, expected, actual) =
        (text(&finding.attribute), text(&finding.expected), text(&finding.actual));
    format!("{resource}: {kind} {attribute} {expected} > {actual}; {status} {severity} {plan}")
}
