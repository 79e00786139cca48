//! Attributes and tags.

use serde_json::{Value as Json, json};

use super::{Layer, is_plain_list, list, place};
use crate::model::{DeclaredAs, Kind, Setting, TAGS};
use crate::terraform::state::guess_type;

const ACL: &str = "acl";

impl Layer<'_> {
    pub(super) fn setting(&mut self, attribute: &str, text: &str) -> bool {
        let mut shown = false;
        for holder in &self.holders {
            let address = &holder.owner.address;
            for setting in holder.settings.iter().filter(|it| it.attribute == attribute) {
                // Policies look for a bucket's grants under their canned name, where they have one.
                let is_canned = attribute == ACL && !text.contains(':');
                let argument = if is_canned { ACL } else { setting.argument };
                if self.details.finding.kind == Kind::Deleted
                    && setting.declared_as == DeclaredAs::Own
                {
                    self.instances.remove(address);
                    shown = true;
                } else if let Some(instance) = self.instances.get_mut(address)
                    && let Some(old) = place(&mut instance.values, argument, &holder.name.id)
                    && let Some(new) = spelt_like(old, argument, text)
                {
                    *old = new;
                    forget_synonyms(&mut instance.values, setting);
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
            if set.declared_as.is_separate() {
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
                let tags = place(&mut instance.values, &path, &self.details.property.subject.id);
                shown |= tags.and_then(|tags| put(tags, key, value)).is_some();
            }
        }
        shown
    }
}

/// Another attribute may spell the old value otherwise, as an address's interface does its instance.
fn forget_synonyms(values: &mut Json, setting: &Setting) {
    let interface =
        setting.value.iter().filter_map(|it| it.text()).find(|it| it.starts_with("eni-"));
    let Some(stale) = setting.synonym.as_ref().and_then(|it| it.text()).or(interface) else {
        return;
    };
    let others = values.as_object_mut().into_iter().flatten().filter(|it| it.0 != setting.argument);
    others.filter(|(_, value)| **value == stale).for_each(|(_, value)| *value = Json::Null);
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
fn spelt_like(old: &Json, argument: &str, text: &str) -> Option<Json> {
    let is_on = ["true", "enabled"].contains(&text.to_ascii_lowercase().as_str());
    let word = |on: &str, off: &str| if is_on { on } else { off }.into();
    let is_document =
        argument.ends_with("policy") || old.as_str().is_some_and(|it| it.starts_with('{'));
    let is_summary = text.contains('=') && !text.starts_with('{');
    Some(match old {
        _ if is_document && is_summary => return None,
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
        Json::Null => guess_type(argument.rsplit('.').next()?, text),
        Json::Array(_) if text.is_empty() => json!([]),
        Json::Array(all) if is_plain_list(all, argument) && !is_summary => {
            text.split(", ").collect()
        }
        Json::Array(_) | Json::Object(_) => return None,
    })
}
