//! Closes a port that someone has opened to the world by hand, where the deployment asks for that.
//!
//! It works on the outboxes that a responder has leased. So one worker at a time does it, and
//! after a crash the next tick does.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use wildmatch::WildMatch;

use super::Responder;
use super::undo::RunnableUndo;
use crate::ledger::{FindingDetails, JournalAction, LedgerEntry};
use crate::model::Tool;
use crate::model::{Item, Kind, Status};
use crate::ports::{Cloud, Error, Result, RowStore, Stored, amend, later};
use crate::util::threads::locked;

/// The only call that it makes.
pub const EVENT: &str = "RevokeSecurityGroupIngress";
/// Whoever opens a rule again this soon means it, or is a program that would do so for ever.
const TRUCE: SignedDuration = SignedDuration::from_hours(24);

/// The module's `auto_undo`.
#[derive(Debug, Clone, Deserialize)]
pub struct AutoUndo {
    pub dry_run: bool,
    /// Patterns for the person, the ARN, the role or the tool.
    exempt_actors: Vec<String>,
    /// A group is exempt if any of these tags, as its state has them, matches its pattern.
    exempt_tags: BTreeMap<String, String>,
    per_hour: usize,
}

pub struct Undoer<'a> {
    pub rules: &'a AutoUndo,
    pub dry_run: bool,
    pub cloud: &'a dyn Cloud,
    pub row_store: &'a dyn RowStore,
    pub now: Timestamp,
}

impl Responder<'_> {
    pub async fn undo_exposures(&self, undoer: &Undoer<'_>) -> Vec<Error> {
        let leased: Vec<_> = locked(&self.leased).values().map(|it| it.0.clone()).collect();
        let mut errors = Vec::new();
        for details in leased.iter().flat_map(LedgerEntry::finding_details).filter(is_new_exposure)
        {
            errors.extend(self.undo_exposure(undoer, &details).await.err());
        }
        errors
    }

    async fn undo_exposure(&self, undoer: &Undoer<'_>, details: &FindingDetails<'_>) -> Result<()> {
        let (entry, id) = (details.entry, &details.finding.id);
        let outcome = async {
            let index = self.states.index_for(entry).await?;
            let index = index.ok_or_else(|| Error::new("the group's state is being indexed"))?;
            undoer.attempt(details, &index.tags(&entry.object)).await
        };
        let outcome = outcome.await;
        let (acted, words) = match outcome {
            Ok(None) if undoer.dry_run => {
                (false, "Automatic undo would have revoked this rule (dry run).".into())
            }
            Ok(None) => (true, "Automatic undo has revoked this rule.".into()),
            Ok(Some(reason)) => (false, format!("Automatic undo held back: {reason}.")),
            Err(_) => (false, "Automatic undo failed, and the log says why.".to_owned()),
        };
        tracing::info!(finding = id, acted, words, "automatic undo");
        let key = entry.object.to_string();
        let record = |entry: &mut LedgerEntry| {
            entry.record(id, JournalAction::AutoUndo { acted, words: words.clone() }, undoer.now);
            if acted {
                entry.record(id, JournalAction::Undone("undone automatically".into()), undoer.now);
            }
            let waiting = entry.outbox.deliveries.iter_mut().map(|it| &mut it.finding);
            let ours =
                waiting.filter(|it| it.id == *id && it.last_seen == details.finding.last_seen);
            ours.for_each(|finding| finding.auto_undo = Some(words.clone()));
        };
        let amended = amend(self.ledger, &key, record).await;
        match self.ledger.load(&key).await {
            Ok(Some(stored)) if amended.is_ok() => drop(locked(&self.leased).insert(key, stored)),
            _ => tracing::error!(finding = id, words, "automatic undo not in the alert"),
        }
        outcome.map_err(|error| Error::at("automatic undo", error)).and(amended)
    }
}

/// A rule that a person's own call added to a managed group, and whose alert has yet to go out.
fn is_new_exposure(details: &FindingDetails) -> bool {
    let FindingDetails { finding, entry, .. } = details;
    let rule = details.property.item().and_then(Item::rule);
    // A principal that is not listed may still be running Terraform.
    let by_terraform = finding.actor.tool() == Some(Tool::UnlistedTerraform);
    (finding.kind, finding.status) == (Kind::Added, Status::Open)
        && finding.event == "AuthorizeSecurityGroupIngress"
        && rule.is_some_and(|rule| rule.exposes_the_host())
        && !by_terraform
        && finding.auto_undo.is_none()
        && entry.outbox.deliveries.iter().any(|it| it.finding.id == finding.id)
}

impl Undoer<'_> {
    /// Returns why it held back, if it did.
    async fn attempt(
        &self,
        details: &FindingDetails<'_>,
        tags: &BTreeMap<&str, &str>,
    ) -> Result<Option<&'static str>> {
        let AutoUndo { exempt_actors, exempt_tags, .. } = self.rules;
        let fits = |pattern: &str, text: &str| WildMatch::new(pattern).matches(text);
        let actor = &details.finding.actor;
        let mut names =
            [&actor.arn, &actor.role, &actor.tool].into_iter().flatten().chain([&actor.person]);
        let is_recent = |time| later(time, TRUCE) > self.now;
        let mut journal = details.journal.iter().filter(|act| is_recent(act.time));

        Ok(Some(match RunnableUndo::of(details) {
            _ if names.any(|name| exempt_actors.iter().any(|it| fits(it, name))) => {
                "the actor is exempt"
            }
            _ if exempt_tags
                .iter()
                .any(|(key, it)| tags.get(&**key).is_some_and(|tag| fits(it, tag))) =>
            {
                "the group has an exempt tag"
            }
            _ if journal
                .any(|act| matches!(act.action, JournalAction::AutoUndo { acted: true, .. })) =>
            {
                "it revoked this rule within the last day, and someone has put it back"
            }
            None => "the call does not tell enough to name the rule",
            Some(undo) if !undo.applies(self.cloud).await? => {
                "the rule is no longer as the call left it"
            }
            Some(_) if !self.take_turn().await? => "it has reached its limit for the hour",
            Some(_) if self.dry_run => return Ok(None),
            Some(undo) => return undo.run(self.cloud).await.map(|()| None),
        }))
    }

    /// Counts one undo against the hourly limit, and returns false if the limit is reached. Dry runs
    /// count too, so that they show what would happen.
    async fn take_turn(&self) -> Result<bool> {
        let is_recent = |time: &Timestamp| later(*time, SignedDuration::from_hours(1)) > self.now;
        let take = |turns: &mut Vec<Timestamp>| {
            let is_allowed = turns.iter().copied().filter(is_recent).count() < self.rules.per_hour;
            if is_allowed {
                turns.retain(is_recent);
                turns.push(self.now);
            }
            is_allowed
        };
        Ok(Stored::update(self.row_store, "service", "undos", take).await?.unwrap_or(false))
    }
}
