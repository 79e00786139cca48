//! What people, reviewed plans and the automatic undo have done about a finding. Judging works a
//! finding out afresh from the calls, and its journal is then laid over it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ClosedBy, LedgerEntry, PropertyHistory};
use crate::model::{Acknowledgement, Finding, Kind, Status};

const LENGTH: usize = 20;
/// In place of the value that was announced, so that no value counts as known.
const SETTLED: &str = "(settled)";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub time: Timestamp,
    #[serde(rename = "deed")]
    pub action: JournalAction,
    /// The drift that it was about: its latest call, and its value. It holds for no other.
    about: (Timestamp, Option<String>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalAction {
    Acknowledged(Acknowledgement),
    /// This person took the acknowledgement back.
    Withdrawn(String),
    /// A plan showed that the code still wants the old value, so the finding is not absorbed.
    StillReverted,
    /// The cloud was shown to be as the code wants it, in these words.
    Cleared(String),
    /// It was put back, in these words, by a call whose record is still to come.
    Undone(String),
    /// `acted` is false for a dry run, and where it held back.
    AutoUndo {
        acted: bool,
        words: String,
    },
}

impl JournalEntry {
    fn is_about(&self, finding: &Finding) -> bool {
        // A judgement on a known value outlasts calls that set the same value again.
        let is_lasting = finding.kind != Kind::Touched
            && matches!(
                self.action,
                JournalAction::Acknowledged(_)
                    | JournalAction::Withdrawn(_)
                    | JournalAction::StillReverted
            );
        let since = if is_lasting { finding.first_seen } else { finding.last_seen };
        since <= self.about.0 && finding.actual == self.about.1
    }
}

impl LedgerEntry {
    /// Returns false if there is no such finding, or it is resolved.
    pub fn record(&mut self, id: &str, action: JournalAction, time: Timestamp) -> bool {
        let Some(history) = self.properties.get_mut(id) else { return false };
        let Some(finding) = history.finding.as_mut().filter(|it| it.status != Status::Resolved)
        else {
            return false;
        };
        let about = (finding.last_seen, finding.actual.clone());
        if let JournalAction::Cleared(words) = &action {
            (history.superseded_through, history.baseline) = (Some(finding.last_seen), None);
            (history.closed_by, history.actual) = (Some(ClosedBy::StateChange), None);
            finding.resolve(words.clone());
        }
        history.journal.push(JournalEntry { time, action, about });
        history.journal.drain(..history.journal.len().saturating_sub(LENGTH));
        history.apply_journal(time);
        // A deployment's next tick tells those who heard of it.
        self.due = Some(time);
        true
    }

    pub fn apply_journals(&mut self, now: Timestamp) {
        self.properties.values_mut().for_each(|history| history.apply_journal(now));
    }
}

impl PropertyHistory {
    fn apply_journal(&mut self, now: Timestamp) {
        let Some(finding) = &mut self.finding else { return };
        if finding.acknowledgement.take().is_some() {
            finding.status = Status::Open;
        }
        let acts: Vec<_> = self.journal.iter().filter(|act| act.is_about(finding)).collect();
        let mut accepted = None;
        for act in acts {
            match &act.action {
                JournalAction::Acknowledged(it) => {
                    accepted = Some((it, it.until.is_none_or(|it| now < it)))
                }
                JournalAction::Withdrawn(_) => accepted = accepted.map(|(it, _)| (it, false)),
                JournalAction::StillReverted if finding.status == Status::Absorbed => {
                    finding.status = Status::Open;
                }
                JournalAction::Undone(words) if finding.status != Status::Resolved => {
                    finding.resolve(words.clone());
                }
                JournalAction::AutoUndo { words, .. } => finding.auto_undo = Some(words.clone()),
                _ => {}
            }
        }
        let is_undone = |act: &JournalEntry| {
            matches!(act.action, JournalAction::Undone(_)) && act.is_about(finding)
        };
        let mut is_settled = self.journal.iter().any(is_undone);
        if let (Some((acknowledgement, true)), Status::Open | Status::Absorbed) =
            (accepted, finding.status)
        {
            finding.status = Status::Acknowledged;
            finding.acknowledgement = Some(acknowledgement.clone());
            is_settled = true;
        }
        // Should it open again, that is news, whatever was said before.
        if let Some((_, value)) = self.announced.as_mut().filter(|_| is_settled) {
            *value = Some(SETTLED.into());
        }
    }
}
