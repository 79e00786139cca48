//! AWS in memory. Every call lets other workers run, is counted, and may be throttled or be the
//! worker's last.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use crate::ledger::LedgerEntry;
use crate::local::memory::{MemoryLedger, MemoryRowStore};
use crate::model::Finding;
use crate::ports::*;
use crate::render::alert_id;
use crate::tests::calls::time;
use crate::util::text::digest;
use crate::util::threads::locked;

pub const BUCKET: &str = "s3://states/";

pub struct Dice(TestRng);

impl Dice {
    pub fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// Never, for odds of 0.
    pub fn one_in(&mut self, odds: usize) -> bool {
        odds > 0 && self.below(odds) == 0
    }
}

pub struct Weather {
    pub dice: Dice,
    pub now: Timestamp,
    /// How long each call takes.
    pub latency: SignedDuration,
    pub throttle_odds: usize,
    pub crash_odds: usize,
    /// Crash at this moment, of the two around each write.
    pub crash_at: Option<usize>,
    pub moments: usize,
    /// The worker that is running, and those that have crashed.
    pub worker: usize,
    pub crashed: BTreeSet<usize>,
    pub calls: BTreeMap<&'static str, usize>,
    /// What fails every time: a call's name, or a sink's.
    pub down: BTreeSet<&'static str>,
    /// The pause that a sink asks for at its next message.
    pub busy: BTreeMap<&'static str, SignedDuration>,
}

pub struct Message {
    pub sink: &'static str,
    pub worker: usize,
    pub time: Timestamp,
    pub findings: Vec<Finding>,
}

pub struct Cloud {
    pub weather: Mutex<Weather>,
    pub ledger: MemoryLedger,
    pub row_store: MemoryRowStore,
    pub objects: Mutex<BTreeMap<String, String>>,
    pub locks: Mutex<Vec<(String, Vec<u8>)>>,
    pub history: Mutex<Vec<(Timestamp, Value)>>,
    pub look_ups: Mutex<Vec<Timestamp>>,
    pub messages: Mutex<Vec<Message>>,
    /// How often each alert was put in an outbox, by sink and id.
    pub posted: Mutex<BTreeMap<(String, String), usize>>,
    /// The groups of the rows that were written or deleted.
    pub written: Mutex<Vec<String>>,
}

impl Cloud {
    pub fn new(seed: u8) -> Self {
        let (crashed, calls, down, busy, latency, crash_at) = Default::default();
        let [throttle_odds, crash_odds, moments, worker] = [0; 4];
        let (dice, now) = (Dice::new(seed), time(0));
        let weather = Weather {
            dice,
            now,
            latency,
            throttle_odds,
            crash_odds,
            crash_at,
            moments,
            worker,
            crashed,
            calls,
            down,
            busy,
        };
        let (ledger, row_store, objects, locks, history, look_ups, messages, posted, written) =
            Default::default();
        Self {
            weather: weather.into(),
            ledger,
            row_store,
            objects,
            locks,
            history,
            look_ups,
            messages,
            posted,
            written,
        }
    }

    async fn call(&self, name: &'static str) -> Result<()> {
        self.give_way().await;
        let weather = &mut *locked(&self.weather);
        *weather.calls.entry(name).or_default() += 1;
        weather.now = later(weather.now, weather.latency);
        let fails = weather.down.contains(name) || weather.dice.one_in(weather.throttle_odds);
        if fails { Err(Error::at(name, "it failed")) } else { Ok(()) }
    }

    async fn write<T>(
        &self,
        name: &'static str,
        effect: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.call(name).await?;
        self.risk_a_crash().await;
        let result = effect.await;
        self.risk_a_crash().await;
        result
    }

    async fn risk_a_crash(&self) {
        let crashes = {
            let weather = &mut *locked(&self.weather);
            weather.moments += 1;
            let crashes = weather.crash_at == Some(weather.moments)
                || weather.dice.one_in(weather.crash_odds);
            crashes && weather.crashed.insert(weather.worker)
        };
        if crashes {
            std::future::pending::<()>().await;
        }
    }

    /// A worker that has crashed never comes back from this.
    async fn give_way(&self) {
        let mut has_waited = false;
        let turn = |context: &mut std::task::Context| {
            let weather = locked(&self.weather);
            if !weather.crashed.contains(&weather.worker)
                && std::mem::replace(&mut has_waited, true)
            {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        };
        std::future::poll_fn(turn).await;
    }
}

#[async_trait]
impl Clock for Cloud {
    fn now(&self) -> Timestamp {
        locked(&self.weather).now
    }

    async fn sleep(&self, time: SignedDuration) {
        let until = later(self.now(), time);
        self.give_way().await;
        let weather = &mut *locked(&self.weather);
        weather.now = weather.now.max(until);
    }
}

#[async_trait]
impl Ledger for Cloud {
    async fn load(&self, key: &str) -> Result<Option<(LedgerEntry, u64)>> {
        self.call("load").await?;
        self.ledger.load(key).await
    }

    async fn save(&self, entry: &LedgerEntry, read: u64) -> Result<bool> {
        let effect = async {
            let old = self.ledger.load(&entry.object.to_string()).await?;
            let before = old.map_or(0, |(old, _)| old.outbox.deliveries.len());
            let saved = self.ledger.save(entry, read).await?;
            for new in entry.outbox.deliveries.iter().skip(before).filter(|_| saved) {
                *locked(&self.posted)
                    .entry((new.sink.clone(), alert_id(&new.finding)))
                    .or_default() += 1;
            }
            Ok(saved)
        };
        self.write("save", effect).await
    }

    async fn keys(&self, attention_by: Option<Timestamp>) -> Result<Vec<String>> {
        self.call("keys").await?;
        self.ledger.keys(attention_by).await
    }
}

#[async_trait]
impl RowStore for Cloud {
    async fn get(&self, group: &str, name: &str) -> Result<Option<Row>> {
        self.call("get").await?;
        self.row_store.get(group, name).await
    }

    async fn group(&self, group: &str) -> Result<Vec<Row>> {
        self.call("group").await?;
        self.row_store.group(group).await
    }

    async fn swap(&self, group: &str, name: &str, body: String, read: u64) -> Result<bool> {
        self.write("swap", self.row_store.swap(group, name, body, read)).await
    }

    /// A few rows at a time, so that it can end halfway.
    async fn write(&self, rows: Vec<Put>) -> Result<()> {
        for batch in rows.chunks(25) {
            locked(&self.written).extend(batch.iter().map(|row| row.group.clone()));
            self.write("write", self.row_store.write(batch.to_vec())).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl History for Cloud {
    async fn page(
        &self,
        _: &Stream,
        [from, until]: [Timestamp; 2],
        token: Option<String>,
    ) -> Result<Page> {
        self.call("look up").await?;
        locked(&self.look_ups).push(self.now());
        let history = locked(&self.history);
        let within = history.iter().rev().filter(|(time, _)| (from..=until).contains(time));
        let skipped = token.map_or(0, |token| token.parse().unwrap());
        let records: Vec<_> =
            within.skip(skipped).take(50).map(|(_, record)| record.to_string()).collect();
        Ok(Page { next: (records.len() == 50).then(|| (skipped + 50).to_string()), records })
    }
}

pub struct Bucket(pub Arc<Cloud>);

#[async_trait]
impl StateBackend for Bucket {
    fn location(&self) -> &str {
        BUCKET
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        self.list_at(BUCKET).await
    }

    async fn list_at(&self, prefix: &str) -> Result<Vec<Listed>> {
        self.0.call("list").await?;
        let listed = |(location, body): (&String, &String)| Listed {
            location: location.clone(),
            version: digest([body]),
            size: body.len() as u64,
            written: None,
        };
        Ok(locked(&self.0.objects)
            .iter()
            .filter(|it| it.0.starts_with(prefix))
            .map(listed)
            .collect())
    }

    async fn locks(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(locked(&self.0.locks).clone())
    }

    async fn read(&self, location: &str, _: Option<u64>) -> Result<Vec<u8>> {
        self.0.call("read").await?;
        locked(&self.0.objects)
            .get(location)
            .map(|body| body.clone().into())
            .ok_or_else(|| Error::at(location, "gone"))
    }

    async fn write(&self, location: &str, _: Vec<u8>) -> Result<()> {
        panic!("the function wrote {location}")
    }
}

pub struct Channel(pub Arc<Cloud>, pub &'static str, pub SinkClass);

#[async_trait]
impl Sink for Channel {
    fn class(&self) -> SinkClass {
        self.2
    }

    async fn send(&self, findings: &[Finding]) -> Result<(), SinkError> {
        let Self(cloud, sink, _) = self;
        if let Some(pause) = locked(&cloud.weather).busy.remove(sink) {
            return Err(SinkError::Busy(pause));
        }
        let effect = async {
            let worker = locked(&cloud.weather).worker;
            locked(&cloud.messages).push(Message {
                sink,
                worker,
                time: cloud.now(),
                findings: findings.to_vec(),
            });
            Ok(())
        };
        Ok(cloud.write(sink, effect).await?)
    }
}

pub struct NoKeys;

#[async_trait]
impl Keys for NoKeys {
    async fn passphrase(&self) -> Result<String> {
        Err(Error::new("no passphrase"))
    }

    async fn data_key(&self, _: Vec<u8>, _: BTreeMap<String, String>) -> Result<Vec<u8>> {
        Err(Error::new("no key"))
    }
}
