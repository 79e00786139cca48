//! Attributes and tags.

use serde_json::{Value as Json, json};

use super::{Layer, list, place};
use crate::drift::finding::Kind;
use crate::drift::holding::{Home, Setting};
use crate::shape::{TAGS, scalar};
use crate::terraform::state::guess_type;

impl Layer<'_> {
    pub(super) fn setting(&mut self, attribute: &str, text: &str) -> bool {
        let mut shown = false;
        for holder in &self.holders {
            let address = &holder.owner.address;
            for setting in holder.settings.iter().filter(|it| it.attribute == attribute) {
                if self.case.finding.kind == Kind::Deleted && setting.home == Home::Own {
                    self.instances.remove(address);
                    shown = true;
                } else if let Some(instance) = self.instances.get_mut(address)
                    && let Some(old) =
                        place(&mut instance.values, setting.argument, &holder.name.id)
                    && let Some(new) = spelt_like(old, setting, text)
                {
                    *old = new;
                    shown = true;
                }
            }
        }
        shown
    }

    pub(super) fn tag(&mut self, key: &str, value: Option<&str>) -> bool {
        let mut shown = false;
        for (address, set) in self.homes(TAGS) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            if set.home.is_separate() {
                // A resource that is one tag.
                match (instance.values["key"] == key, value) {
                    (false, _) => continue,
                    (true, Some(value)) => instance.values["value"] = value.into(),
                    (true, None) => drop(self.instances.remove(address)),
                }
                shown = true;
                continue;
            }
            for path in [set.argument.to_owned(), format!("{}_all", set.argument)] {
                let tags = place(&mut instance.values, &path, &self.case.fact.subject.id);
                shown |= tags.and_then(|tags| put(tags, key, value)).is_some();
            }
        }
        shown
    }
}

/// Tags are a map, but for an autoscaling group's, which are blocks.
pub fn put(tags: &mut Json, key: &str, value: Option<&str>) -> Option<()> {
    if tags.is_array() {
        let blocks = list(tags)?;
        let old = blocks.iter().position(|it| it["key"] == key).map(|at| blocks.remove(at));
        let propagates = old.map_or(false.into(), |it| it["propagate_at_launch"].clone());
        blocks.extend(
            value.map(|it| json!({"key": key, "value": it, "propagate_at_launch": propagates})),
        );
        return Some(());
    } else if tags.is_null() {
        *tags = json!({});
    }
    match value {
        Some(value) => tags.as_object_mut()?.insert(key.into(), value.into()),
        None => tags.as_object_mut()?.remove(key),
    };
    Some(())
}

/// The ledger has each value as text. A block of settings is only summed up there, and cannot be
/// made again.
fn spelt_like(old: &Json, setting: &Setting, text: &str) -> Option<Json> {
    let is_on = ["true", "enabled"].contains(&text.to_ascii_lowercase().as_str());
    let word = |on: &str, off: &str| if is_on { on } else { off }.into();
    Some(match old {
        Json::Bool(_) => is_on.into(),
        Json::Number(_) if text.is_empty() => Json::Null,
        Json::Number(_) => Json::Number(text.parse().ok()?),
        Json::String(old) if ["true", "false"].contains(&text) => match old.as_str() {
            "enabled" | "disabled" => word("enabled", "disabled"),
            "Enabled" | "Disabled" => word("Enabled", "Disabled"),
            "ENABLED" | "DISABLED" => word("ENABLED", "DISABLED"),
            _ => text.into(),
        },
        Json::String(_) => text.into(),
        Json::Null if text.is_empty() => Json::Null,
        Json::Null => guess_type(setting.argument.rsplit('.').next()?, text),
        Json::Array(_) if text.is_empty() => json!([]),
        Json::Array(all) if !all.is_empty() && all.iter().all(|it| scalar(it).is_some()) => {
            text.split(", ").collect()
        }
        Json::Array(_) | Json::Object(_) => return None,
    })
}
