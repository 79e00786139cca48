//! Which of the differences that a plan's refresh found are news to the ledger, and drift.

use std::collections::BTreeMap;

use super::refresh::touch;
use super::stack::{Stack, declarations};
use super::why::{Fate, Why};
use crate::drift::index::Index;
use crate::ledger::{FindingDetails, LedgerEntry};
use crate::model::{
    Change, Declaration, Kind, Op, Property, PropertyPath, PropertyValue, ResourceKey, Severity,
    Status, Verdict,
};
use crate::terraform::plan;

pub const LIVE_READ_SOURCE: &str = "terraform plan";

pub struct RefreshedValue {
    /// The fact that a finding would be about.
    pub property: Property,
    pub change: Change,
}

impl Stack<'_> {
    /// What the ledger has no finding on, by the dossier that `states` file it in.
    pub fn refreshed_values(
        &self,
        states: &Index,
        entries: &[LedgerEntry],
    ) -> BTreeMap<ResourceKey, Vec<RefreshedValue>> {
        let (mut refreshed_values, gained) = (BTreeMap::<_, Vec<_>>::new(), self.gained());
        for old in declarations(&self.stored).chain(&gained) {
            let Some(drift) = self.drift.get(&old.owner.address) else { continue };
            let name = old.parent.as_ref().unwrap_or(&old.name);
            let entry =
                entries.iter().find(|it| it.object.name == *name && old.is_in_scope_of(&it.object));
            let scope = entry.map_or_else(|| scope(old, drift), |it| it.object.clone());
            let finding_details = entry.into_iter().flat_map(LedgerEntry::finding_details);
            let known: Vec<_> =
                finding_details.filter(|it| it.finding.status != Status::Resolved).collect();
            // One finding speaks for all that a deleted resource declared.
            let is_told = |details: &FindingDetails| {
                let finding = details.finding;
                finding.kind == Kind::Deleted
                    && finding.address.as_ref() == Some(&old.owner.address)
            };
            if known.iter().any(is_told) {
                continue;
            }
            for (path, op) in self.differences(old, drift) {
                let (path, op) = self.without_secrets(path, op);
                if known.iter().any(|it| it.property.subject == old.name && tells_of(it, &path)) {
                    continue;
                }
                for (object, change) in states.route(&scope, &Change::new(&old.name, op)) {
                    let property = Property { subject: change.subject.clone(), path: path.clone() };
                    refreshed_values
                        .entry(object)
                        .or_default()
                        .push(RefreshedValue { property, change });
                }
            }
        }
        refreshed_values
    }

    /// Whether a finding that rests on a sighting alone is drift. `resource_drift` also lists what
    /// the code ignores or has adopted, and values that AWS computes.
    pub fn is_drift(&self, details: &FindingDetails, why: Why) -> bool {
        let finding = details.finding;
        let is_member = details.property.item().is_some();
        match why {
            _ if finding.kind == Kind::Unmanaged || why.fate() == Fate::Adopted => false,
            _ if finding.severity >= Severity::High => true,
            Why::Replaced | Why::Destroyed | Why::RefreshOnly | Why::Unplanned => {
                match finding.plan {
                    Verdict::Reverts | Verdict::Unknown => true,
                    Verdict::Blind => is_member,
                    Verdict::Ignored => false,
                }
            }
            Why::Unowned | Why::Duplicate => is_member,
            _ => why.fate() == Fate::Reverted,
        }
    }

    /// No state may mark a secret that shows here, so only the fact of the change is kept.
    fn without_secrets(&self, path: PropertyPath, mut op: Op) -> (PropertyPath, Op) {
        let shows = |text: &str| self.plan.secrets.shows_in(text);
        let is_secret = op.contents_mut().into_iter().any(|(item, value)| {
            item.is_some_and(|it| shows(&it.describe("")))
                || value.is_some_and(|it| shows(&it.to_string()))
        });
        match &path {
            PropertyPath::Value(name) | PropertyPath::Member(name, _) if is_secret => touch(name),
            _ => (path, op),
        }
    }
}

/// Whether a finding may be about the same edit. One that names who made it is worth more.
fn tells_of(details: &FindingDetails, path: &PropertyPath) -> bool {
    match (&details.property.path, path) {
        (_, PropertyPath::Member(_, item)) if matches!(details.actual, Some(PropertyValue::Became(it)) if it.item == *item) => {
            true
        }
        (PropertyPath::Member(set, _), PropertyPath::Value(name)) => set == name,
        (PropertyPath::Call(_), PropertyPath::Call(_)) => true,
        (known, _) => known == path,
    }
}

/// The account and region that CloudTrail would name. Global services report in one region.
fn scope(declaration: &Declaration, drift: &plan::Change) -> ResourceKey {
    let values = &drift.change.before;
    let global = match values["arn"].as_str().and_then(|arn| arn.split(':').nth(1)) {
        Some("aws-cn") => "cn-north-1",
        Some("aws-us-gov") => "us-gov-west-1",
        _ => "us-east-1",
    };
    let region = declaration.region.as_deref().or(values["region"].as_str()).unwrap_or(global);
    ResourceKey { region: region.into(), ..declaration.object() }
}
