//! Runs a finding's undo, but only on what the finding describes.

use super::live::read_live;
use crate::catalog::live::Request;
use crate::ledger::FindingDetails;
use crate::model::{ANOTHER_ID, Item, Member, Op, PropertyPath, PropertyValue, ResourceKey};
use crate::ports::{Cloud, Error, Result};
use crate::remedy::stored_undo;

pub struct RunnableUndo<'a> {
    object: ResourceKey,
    request: Request,
    set: &'a str,
    item: &'a Item,
    actual: &'a PropertyValue,
}

impl<'a> RunnableUndo<'a> {
    /// There is none but for a rule, an EC2 tag or an attached policy.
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

    /// Whether the cloud is still as the finding says.
    pub async fn applies(&self, cloud: &dyn Cloud) -> Result<bool> {
        let members = read_live(cloud, &self.object).await?.into_iter().find_map(|op| match op {
            Op::Replace { set, members } if set == self.set => Some(members),
            _ => None,
        });
        Ok(members.is_some_and(|members| self.stands_in(&members)))
    }

    pub async fn run(&self, cloud: &dyn Cloud) -> Result<()> {
        let answer = cloud.call(&self.object, &self.request).await?;
        answer.map(drop).ok_or_else(|| Error::at(&self.object.name.id, "it is no longer there"))
    }

    fn stands_in(&self, members: &[Member]) -> bool {
        let live = members.iter().find(|member| member.item == *self.item);
        match self.actual {
            PropertyValue::Absent => live.is_none(),
            PropertyValue::Became(edited) => members.contains(edited),
            PropertyValue::Present { value, id } if id.as_deref() == Some(ANOTHER_ID) => {
                live.is_some_and(|member| member.value == *value)
            }
            actual => live.is_some_and(|member| PropertyValue::member(member).agrees(actual)),
        }
    }
}
