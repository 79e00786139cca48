//! Overlays drift in attributes and tags.

use serde_json::{Value as Json, json};

use super::{Overlay, is_plain_list, list_mut, value_at_mut};
use crate::model::{DeclaredAs, Kind, Setting, TAGS};
use crate::terraform::state::guess_type;

const ACL: &str = "acl";

impl Overlay<'_> {
    /// Sets an attribute in each resource that declares it. If the setting was deleted and has a
    /// resource of its own, such as a bucket policy, that resource is removed.
    pub(super) fn apply_setting(&mut self, attribute: &str, text: &str) -> bool {
        let mut shown = false;
        for declaration in &self.declarations {
            let address = &declaration.owner.address;
            for setting in
                declaration.settings.iter().filter(|setting| setting.attribute == attribute)
            {
                // Policies look for a canned ACL, such as `public-read`, under `acl`.
                let is_canned = attribute == ACL && !text.contains(':');
                let argument = if is_canned { ACL } else { setting.argument };
                if self.details.finding.kind == Kind::Deleted
                    && setting.declared_as == DeclaredAs::Dedicated
                {
                    self.instances.remove(address);
                    shown = true;
                } else if let Some(instance) = self.instances.get_mut(address)
                    && let Some(old) =
                        value_at_mut(&mut instance.values, argument, &declaration.name.id)
                    && let Some(new) = typed_like(old, argument, text)
                {
                    *old = new;
                    clear_synonyms(&mut instance.values, setting);
                    shown = true;
                }
            }
        }
        shown
    }

    /// Sets a tag in `tags` and `tags_all`, or removes it if there is no value.
    pub(super) fn apply_tag(&mut self, key: &str, value: Option<&str>) -> bool {
        let mut shown = false;
        for (address, set) in self.sets_named(TAGS) {
            let Some(instance) = self.instances.get_mut(address) else { continue };
            if set.declared_as.has_own_resource() {
                // This resource is a single tag, such as an `aws_ec2_tag`.
                if instance.values["key"] != key {
                    continue;
                }
                match value {
                    Some(value) => instance.values["value"] = value.into(),
                    None => drop(self.instances.remove(address)),
                }
                shown = true;
                continue;
            }
            for path in [set.argument.to_owned(), format!("{}_all", set.argument)] {
                let tags =
                    value_at_mut(&mut instance.values, &path, &self.details.property.subject.id);
                shown |= tags.and_then(|tags| set_key(tags, key, value)).is_some();
            }
        }
        shown
    }
}

/// Clears the other attributes that give the old value in another form. Example: an `aws_eip` names
/// both its instance and that instance's network interface.
fn clear_synonyms(values: &mut Json, setting: &Setting) {
    let interface =
        setting.value.iter().filter_map(|value| value.text()).find(|text| text.starts_with("eni-"));
    let Some(stale) = setting.synonym.as_ref().and_then(|synonym| synonym.text()).or(interface)
    else {
        return;
    };
    for (name, value) in values.as_object_mut().into_iter().flatten() {
        if name != setting.argument && *value == stale {
            *value = Json::Null;
        }
    }
}

/// Sets or removes a key in a map, such as `tags`. It also handles an Auto Scaling group's tags,
/// which are a list of blocks.
pub fn set_key(tags: &mut Json, key: &str, value: Option<&str>) -> Option<()> {
    if tags.is_array() {
        let blocks = list_mut(tags)?;
        let old =
            blocks.iter().position(|block| block["key"] == key).map(|index| blocks.remove(index));
        let propagates = old.map_or(false.into(), |block| block["propagate_at_launch"].clone());
        blocks.extend(
            value.map(
                |value| json!({"key": key, "value": value, "propagate_at_launch": propagates}),
            ),
        );
        return Some(());
    }
    if tags.is_null() {
        *tags = json!({});
    }
    match value {
        Some(value) => tags.as_object_mut()?.insert(key.into(), value.into()),
        None => tags.as_object_mut()?.remove(key),
    };
    Some(())
}

/// Converts the ledger's text to the type and spelling of the attribute's `old` value. Example:
/// `true` becomes `"Enabled"` if the old value is `"Disabled"`. Returns `None` for a block or a
/// policy document of which the ledger has only a summary.
fn typed_like(old: &Json, argument: &str, text: &str) -> Option<Json> {
    let is_on = ["true", "enabled"].contains(&text.to_ascii_lowercase().as_str());
    let word = |on: &str, off: &str| if is_on { on } else { off }.into();
    let is_document =
        argument.ends_with("policy") || old.as_str().is_some_and(|old| old.starts_with('{'));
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
        Json::Array(elements) if is_plain_list(elements, argument) && !is_summary => {
            text.split(", ").collect()
        }
        Json::Array(_) | Json::Object(_) => return None,
    })
}
