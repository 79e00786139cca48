//! `--live`: reads resources from AWS through the Terraform provider.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::console::{Console, progress};
use crate::aws::{Access, Aws, QueryApi};
use crate::drift::judge::Effects;
use crate::drift::reads::Occasion;
use crate::local::clock::SystemClock;
use crate::model::ResourceKey;
use crate::plugin::{Plugin, locate};
use crate::ports::{Clock, Error, Result, WholeStates};
use crate::responder::Responder;
use crate::responder::inspect::Inspector;
use crate::responder::provider_reads::Inspection;
use crate::util::text::counted;

/// Terraform's own default is 10. A read mostly waits for AWS.
const CONCURRENT_READS: usize = 16;

/// A read that shows no change so soon after a call is repeated, after a pause.
const EVENTUALLY: SignedDuration = SignedDuration::from_secs(10);
const PAUSE: SignedDuration = SignedDuration::from_secs(2);

#[derive(clap::Args)]
pub struct LiveFlags {
    /// Read resources from AWS through the Terraform provider, for exact values on any type
    #[arg(long)]
    pub live: bool,
    /// The provider's binary, or a folder with it [default: the source's, then the plugin cache]
    #[arg(long, value_name = "PATH", requires = "live")]
    provider: Option<PathBuf>,
    /// Leave every call to the provider, in order to test it
    #[arg(long, requires = "live", hide = true)]
    pub without_catalogue: bool,
}

/// The provider, ready to read.
pub struct Live {
    plugin: Plugin,
    binary: PathBuf,
    /// See [`Inspector::trusts_states`].
    pub trusts_states: bool,
}

/// What came of reading some objects.
#[derive(Default)]
pub struct Report {
    /// The effects of the calls on each object that was read.
    pub effects: BTreeMap<ResourceKey, Effects>,
    /// How many resources were read.
    pub read: usize,
    /// The addresses that were not read, by the reason.
    failures: BTreeMap<String, Vec<String>>,
    /// The same, for the types that are never read.
    excluded: BTreeMap<String, Vec<String>>,
    warnings: Vec<String>,
}

impl LiveFlags {
    /// Finds the provider, if `--live` is given. `roots` are the folders of the code, and `roles`
    /// are those to assume in other accounts.
    pub async fn open(&self, roots: &[PathBuf], roles: &[String]) -> Result<Option<Live>> {
        if !self.live {
            return Ok(None);
        }
        let binary = locate(self.provider.as_deref(), roots)?;
        let accounts = Arc::new(QueryApi::new(Aws::shared().await, Access::Roles(roles.into())));
        // Without credentials nothing can be read, and this error says why.
        accounts.caller().await?;
        let variable =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")));
        let plugin = Plugin::new(
            Ok(binary.clone()),
            cache.map(|folder| folder.join("driftwire/schemas")),
            accounts,
        )?;
        Ok(Some(Live { plugin, binary, trusts_states: true }))
    }
}

impl Live {
    /// Reads the objects that need it, and records the results. Each is given with whether its
    /// account and region are certain.
    pub async fn read(
        &self,
        responder: &Responder<'_>,
        states: &dyn WholeStates,
        mut objects: Vec<(ResourceKey, bool)>,
        occasion: Occasion,
    ) -> Result<Report> {
        let inspector =
            Inspector { provider: &self.plugin, states, trusts_states: self.trusts_states };
        // Each account and region has a process of its own, so take them one after another.
        objects.sort();
        let bar =
            progress(objects.len() as u64, format!("reading {}", counted(objects.len(), "object")));
        let inspect = async |object| {
            let inspection = responder.inspect(inspector, &SystemClock, object, occasion).await?;
            if inspection.as_ref().is_some_and(|inspection| {
                inspection
                    .call_to_read_again()
                    .is_some_and(|call| Timestamp::now().duration_since(call.time) < EVENTUALLY)
            }) {
                SystemClock.sleep(PAUSE).await;
                return responder.inspect(inspector, &SystemClock, object, occasion).await;
            }
            Ok(inspection)
        };
        let reads = objects.iter().map(async |(object, is_location_known)| {
            let import = if occasion == Occasion::Scan {
                Ok(())
            } else {
                responder.import(inspector, object).await?
            };
            Ok::<_, Error>((object, *is_location_known, inspect(object).await?, import))
        });
        let mut reads = stream::iter(reads).buffer_unordered(CONCURRENT_READS);
        let mut report = Report::default();
        while let Some(read) = reads.next().await {
            let (object, is_location_known, inspection, import) = read?;
            bar.inc(1);
            report.warnings.extend(
                import.err().map(|error| format!("{}: no import block: {error}", object.name.id)),
            );
            match inspection {
                // The account or region was a guess, so "not found" does not prove a deletion.
                Some(inspection) if inspection.is_gone() && !is_location_known => report.warnings.push(format!(
                    "{}: it is not in your account and region, and its state does not name both",
                    object.name.id
                )),
                Some(inspection) => {
                    report.add(&inspection);
                    report.effects.insert(object.clone(), responder.record_inspection(&inspection).await?);
                }
                None => {}
            }
        }
        bar.finish_and_clear();
        if self.plugin.is_broken() {
            report.warnings.push(format!("{}: this provider does not run", self.binary.display()));
        }
        Ok(report)
    }
}

impl Report {
    fn add(&mut self, inspection: &Inspection) {
        self.read += inspection.count();
        for (target, error) in &inspection.failures {
            let address = &target.owner.address;
            let by_reason =
                if target.exclusion().is_some() { &mut self.excluded } else { &mut self.failures };
            by_reason.entry(error.to_string()).or_default().push(address.clone());
        }
    }

    /// Says what was not read, in one line for each reason. After a call, its `touched` finding
    /// stands. In a scan nothing would, so there a failure is an error.
    pub fn print(&self, console: &mut Console, occasion: Occasion) {
        let line = |(reason, addresses): (&String, &Vec<String>)| {
            let first = addresses.iter().min().map_or("", String::as_str);
            let others = if addresses.len() > 1 {
                format!(" and {} more", addresses.len() - 1)
            } else {
                String::new()
            };
            format!("{first}{others}: not read: {reason}")
        };
        self.warnings
            .iter()
            .cloned()
            .chain(self.excluded.iter().map(line))
            .for_each(|line| console.warn(line));
        for line in self.failures.iter().map(line) {
            if occasion == Occasion::Scan { console.error(line) } else { console.warn(line) }
        }
    }
}
