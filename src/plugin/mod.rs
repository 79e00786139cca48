//! Runs the Terraform AWS provider as Terraform does: as a child process that serves gRPC.
//!
//! A process is configured once, for one account and region, so there is one for each that is in
//! use. One that crashes or hangs is replaced.

mod convert;
mod locate;
mod process;
mod protocol;
mod schemas;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use prost::Message;
use serde_json::{Value as Json, json};
use tokio::sync::{Mutex, OnceCell, RwLock};

use self::convert::{check, pack, unpack};
pub use self::locate::locate;
use self::process::{Failure, Process};
use self::schemas::Schemas;
use crate::catalog::provider_calls;
use crate::ports::{Accounts, Error, Provider, Result, Scope, later};
use crate::refresh::{Planned, Schema};

/// Each process takes about 110 MB of its own.
const MAX_PROCESSES: usize = 3;

/// A process is replaced this long before its keys expire.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_secs(90);

/// After a process could not be started or configured, the same is not tried again for this long.
const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(8);

/// The default for how long one call may take, and the variable that sets another, in seconds.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const TIME_LIMIT_VARIABLE: &str = "DRIFTWIRE_PROVIDER_TIMEOUT";

/// The provider's binary, and the processes that run it.
pub struct Plugin {
    /// Or why there is none, which is then the error of every call.
    binary: Result<PathBuf>,
    /// The folder in which to keep the schemas between runs.
    cache: Option<PathBuf>,
    accounts: Arc<dyn Accounts>,
    time_limit: Duration,
    schemas: OnceCell<Result<Schemas>>,
    /// The most recently used is last.
    running: Mutex<Vec<Running>>,
    /// Calls share this. One that is repeated after a crash holds it alone.
    retry_lock: RwLock<()>,
}

/// The process for one account and region, or why there is none.
struct Running {
    place: [String; 2],
    process: Result<Arc<Process>>,
    until: Timestamp,
}

impl Plugin {
    pub fn new(
        binary: Result<PathBuf>,
        cache: Option<PathBuf>,
        accounts: Arc<dyn Accounts>,
    ) -> Result<Self> {
        let seconds = std::env::var(TIME_LIMIT_VARIABLE).ok().filter(|text| !text.is_empty());
        let seconds = seconds.map(|text| text.parse::<std::num::NonZeroU32>()).transpose();
        let seconds = seconds
            .map_err(|_| Error::at(TIME_LIMIT_VARIABLE, "give a whole number of seconds"))?;
        Ok(Self {
            binary,
            cache,
            accounts,
            time_limit: seconds
                .map_or(TIME_LIMIT, |seconds| Duration::from_secs(seconds.get().into())),
            schemas: OnceCell::new(),
            running: Mutex::default(),
            retry_lock: RwLock::default(),
        })
    }

    /// Whether no call will ever succeed.
    pub fn is_broken(&self) -> bool {
        self.binary.is_err() || self.schemas.get().is_some_and(Result::is_err)
    }

    async fn schemas(&self) -> Result<&Schemas> {
        let binary = self.binary.as_ref().map_err(Error::clone)?;
        let load = || Schemas::load(binary, self.cache.as_deref(), self.time_limit);
        self.schemas.get_or_init(load).await.as_ref().map_err(Error::clone)
    }

    async fn process(&self, scope: Scope<'_>) -> Result<Arc<Process>> {
        let place = [scope.account, scope.region].map(String::from);
        let mut running = self.running.lock().await;
        running.retain(|entry| entry.until > Timestamp::now());
        let entry = match running.iter().position(|entry| entry.place == place) {
            Some(position) => running.remove(position),
            None => {
                let excess = (running.len() + 1).saturating_sub(MAX_PROCESSES);
                running.drain(..excess);
                match self.start(scope).await {
                    Ok((process, until)) => Running { place, process: Ok(process.into()), until },
                    Err(error) => Running {
                        place,
                        process: Err(error),
                        until: later(Timestamp::now(), RETRY_AFTER),
                    },
                }
            }
        };
        let process = entry.process.clone();
        running.push(entry);
        process
    }

    /// Starts and configures a process. Returns it with the time until which it can be used.
    async fn start(
        &self,
        Scope { account, region, .. }: Scope<'_>,
    ) -> Result<(Process, Timestamp)> {
        // The region comes from a record or a state, and must not be able to name another host.
        if region.is_empty()
            || !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(Error::new("its region is not known"));
        }
        let keys = self.accounts.keys(account).await?;
        let mut configuration = self.schemas().await?.provider.shape.empty_object();
        let settings = json!({
            "access_key": keys.id,
            "secret_key": keys.secret,
            "token": keys.token,
            "region": region,
            "skip_region_validation": true,
            "skip_metadata_api_check": "true",
            // By default it tries a failing endpoint for many minutes.
            "max_retries": 3,
            "s3_use_path_style": keys.endpoint.is_some(),
        });
        for (name, value) in configuration.as_object_mut().into_iter().flatten() {
            *value = settings.get(name).unwrap_or(value).clone();
        }
        let process =
            Process::start(&self.binary.clone()?, keys.endpoint.as_deref(), self.time_limit)
                .await?;
        let request = protocol::Configure {
            terraform_version: "1.15.5".into(),
            configuration: pack(&configuration),
        };
        let configured: protocol::Configured = process.call("Configure", request).await?;
        // A read after a failed `Configure` would kill the process.
        check("sign in to AWS", &configured.diagnostics)?;
        Ok((process, keys.expires.map_or(Timestamp::MAX, |time| later(time, -RENEWAL_MARGIN))))
    }

    /// Makes a call. A panic on one resource ends the calls on all others too, so after a crash
    /// each is made once more, alone.
    async fn call<A>(
        &self,
        scope: Scope<'_>,
        method: &str,
        request: impl Message + Clone + 'static,
    ) -> Result<A>
    where
        A: Message + Default + 'static,
    {
        if let Some(reason) = provider_calls::exclusion(scope.kind) {
            return Err(Error::new(reason));
        }
        let attempt = async || {
            let process = self.process(scope).await?;
            let answer = process.call(method, request.clone()).await;
            if matches!(answer, Err(Failure::Crashed | Failure::TimedOut(_))) {
                let is_this = |entry: &Running| {
                    entry.process.as_ref().is_ok_and(|own| Arc::ptr_eq(own, &process))
                };
                self.running.lock().await.retain(|entry| !is_this(entry));
            }
            Ok::<_, Error>(answer)
        };
        let shared = self.retry_lock.read().await;
        let answer = attempt().await?;
        drop(shared);
        if let Err(Failure::Crashed) = answer {
            let _alone = self.retry_lock.write().await;
            return Ok(attempt().await??);
        }
        Ok(answer?)
    }

    /// Makes a call whose answer is one value. `what` completes "the provider could not".
    async fn value(
        &self,
        scope: Scope<'_>,
        method: &str,
        what: &str,
        request: impl Message + Clone + 'static,
    ) -> Result<Json> {
        let answer: protocol::Answer = self.call(scope, method, request).await?;
        check(what, &answer.diagnostics)?;
        unpack(&answer.value)
    }
}

#[async_trait]
impl Provider for Plugin {
    async fn schema(&self, kind: &str) -> Result<Arc<Schema>> {
        self.schemas().await?.of(kind)
    }

    async fn upgrade(&self, scope: Scope<'_>, version: u64, attributes: &Json) -> Result<Json> {
        let state = protocol::RawState { json: attributes.to_string().into() };
        let request = protocol::Upgrade { kind: scope.kind.into(), version, state };
        self.value(scope, "UpgradeResourceState", "understand the resource in the state", request)
            .await
    }

    async fn read(&self, scope: Scope<'_>, stored: &Json) -> Result<Json> {
        let request = protocol::OfResource { kind: scope.kind.into(), state: pack(stored) };
        self.value(scope, "ReadResource", "read the resource", request).await
    }

    async fn plan(
        &self,
        scope: Scope<'_>,
        prior: &Json,
        proposal: &Json,
        configuration: &Json,
    ) -> Result<Planned> {
        let [prior, proposal, configuration] = [prior, proposal, configuration].map(pack);
        let request = protocol::Plan { kind: scope.kind.into(), prior, proposal, configuration };
        let planned: protocol::Planned = self.call(scope, "PlanResourceChange", request).await?;
        check("plan the resource", &planned.diagnostics)?;
        let names = |path: protocol::Path| {
            path.steps.into_iter().filter_map(|step| step.attribute.or(step.key)).collect()
        };
        Ok(Planned {
            values: unpack(&planned.value)?,
            replace_paths: planned.replace_paths.into_iter().map(names).collect(),
        })
    }

    async fn import(&self, scope: Scope<'_>, id: &str) -> Result<Json> {
        let request = protocol::Import { kind: scope.kind.into(), id: id.into() };
        let imported: protocol::Imported = self.call(scope, "ImportResourceState", request).await?;
        check("import the resource", &imported.diagnostics)?;
        let resource = imported.resources.iter().find(|resource| resource.kind == scope.kind);
        unpack(&resource.ok_or_else(|| Error::new("the provider imported nothing"))?.state)
    }

    async fn generate_configuration(&self, scope: Scope<'_>, live: &Json) -> Result<Json> {
        let request = protocol::OfResource { kind: scope.kind.into(), state: pack(live) };
        self.value(scope, "GenerateResourceConfig", "write the resource's arguments", request).await
    }
}
