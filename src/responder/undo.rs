//! Runs a finding's undo in AWS, and checks that the resource is still as the finding describes.

use super::live::read_live;
use crate::catalog::live::Request;
use crate::ledger::FindingDetails;
use crate::model::{ANOTHER_ID, Item, Member, Op, PropertyPath, PropertyValue, ResourceKey};
use crate::ports::{Cloud, Error, Result};
use crate::remedy::stored_undo;

/// An undo that driftwire can run itself: one API call that reverts one member of a set.
pub struct RunnableUndo<'a> {
    object: ResourceKey,
    request: Request,
    /// The set and the member that drifted, such as `ingress` and one rule.
    set: &'a str,
    item: &'a Item,
    /// The member's value in AWS, according to the finding.
    actual: &'a PropertyValue,
}

impl<'a> RunnableUndo<'a> {
    /// Returns `None` unless the finding is about a rule, an EC2 tag or an attached policy.
    pub fn of(details: &FindingDetails<'a>) -> Option<Self> {
        let PropertyPath::Member(set, item) = &details.property.path else { return None };
        let object = details.entry.object.sibling(details.property.subject.clone());
        let undo = stored_undo(details)?;
        // What runs must be exactly what the user was shown.
        let request = undo.request().filter(|_| details.finding.undo == Some(undo.to_string()))?;
        // A group that is known only by its name cannot be read.
        let is_readable = object.name.kind != "ec2:group-name";
        is_readable.then_some(Self { object, request, set, item, actual: details.actual? })
    }

    /// Reads the resource from AWS, and returns whether it is still as the finding describes.
    pub async fn is_still_needed(&self, cloud: &dyn Cloud) -> Result<bool> {
        let members = read_live(cloud, &self.object).await?.into_iter().find_map(|op| match op {
            Op::Replace { set, members } if set == self.set => Some(members),
            _ => None,
        });
        Ok(members.is_some_and(|members| self.matches_live(&members)))
    }

    /// Makes the API call. Check [`Self::is_still_needed`] first.
    pub async fn run(&self, cloud: &dyn Cloud) -> Result<()> {
        let response = cloud.call(&self.object, &self.request).await?;
        response.map(drop).ok_or_else(|| Error::at(&self.object.name.id, "it is no longer there"))
    }

    /// Whether the members that were just read from AWS show the same drift as the finding.
    fn matches_live(&self, members: &[Member]) -> bool {
        let live = members.iter().find(|member| member.item == *self.item);
        match self.actual {
            PropertyValue::Absent => live.is_none(),
            PropertyValue::Became(edited) => members.contains(edited),
            // The member was recreated and its new id is unknown, so only compare the value.
            PropertyValue::Present { value, id } if id.as_deref() == Some(ANOTHER_ID) => {
                live.is_some_and(|member| member.value == *value)
            }
            actual => live.is_some_and(|member| PropertyValue::member(member).agrees(actual)),
        }
    }
}
