//! Works out the settings of the AWS provider: its region, `default_tags` and `ignore_tags`.

use std::path::Path;

use super::arguments::{self, Arguments, nested};
use super::files::Files;
use crate::terraform::eval::{Data, Marks, Type, Value};
use crate::terraform::facts::{Argument, IgnoreTags, Provider};

/// How many folders above the root module to search for Terragrunt's files.
const TERRAGRUNT_SEARCH_DEPTH: usize = 6;

/// The settings in an evaluated provider block.
pub fn settings(block: &Arguments) -> Provider {
    let inside = |block_name: &str, name: &str| {
        let blocks = block.get(block_name)?;
        let is_complete = !matches!(blocks.data, Data::Unknown { .. }) && blocks.is_known();
        let mut arguments = nested(blocks);
        if !is_complete && arguments.is_empty() {
            return Some(Value::unknown(Type::Unknown));
        }
        arguments.remove(name)
    };
    let plain_text = |value: &Value| {
        value.as_str().filter(|_| value.marks == Marks::default()).map(String::from)
    };
    let strings = |name| {
        let Some(list) = inside("ignore_tags", name) else { return (Vec::new(), false) };
        let known = list.iterate().map(|iteration| iteration.known).unwrap_or_default();
        let texts = known.iter().filter_map(|(_, element)| plain_text(element));
        (texts.collect(), !list.is_known() || list.all_marks() != Marks::default())
    };
    let (keys, more_keys) = strings("keys");
    let (key_prefixes, more_prefixes) = strings("key_prefixes");
    Provider {
        region: block.get("region").and_then(plain_text),
        default_tags: inside("default_tags", "tags")
            .map(|tags| arguments::argument(&tags, true, true)),
        ignore_tags: IgnoreTags { keys, key_prefixes, partial: more_keys || more_prefixes },
        ..Provider::default()
    }
}

/// The settings of a provider whose block is not in the code that was read.
pub fn unknown() -> Provider {
    Provider {
        default_tags: Some(Argument { maybe: true, ..Argument::default() }),
        ignore_tags: IgnoreTags { partial: true, ..IgnoreTags::default() },
        ..Provider::default()
    }
}

/// Combines the settings from the code with those from the plan. The plan is what really ran, but
/// it has only the settings that are constants, and nothing of a `dynamic` block.
pub fn with_plan(from_code: Option<Provider>, planned: &Provider) -> Provider {
    let Some(mut provider) = from_code else { return planned.clone() };
    provider.region = planned.region.clone().or(provider.region);
    if planned
        .default_tags
        .as_ref()
        .is_some_and(|tags| tags.value.is_some() || provider.default_tags.is_none())
    {
        provider.default_tags = planned.default_tags.clone();
    }
    let unset = IgnoreTags::default();
    if planned.ignore_tags != unset
        && (!planned.ignore_tags.partial || provider.ignore_tags == unset)
    {
        provider.ignore_tags = planned.ignore_tags.clone();
    }
    provider
}

/// Whether the folder is a Terragrunt unit, or is in a repository of them.
pub fn is_under_terragrunt(files: &dyn Files, root: &Path) -> bool {
    let folders = std::iter::successors(Some(root.to_owned()), |folder| Some(folder.join("..")));
    for folder in folders.take(TERRAGRUNT_SEARCH_DEPTH + 1) {
        let names = files.list(&folder).unwrap_or_default();
        if names.iter().any(|name| {
            name == "root.hcl" || name.starts_with("terragrunt.") && name.contains(".hcl")
        }) {
            return true;
        } else if names.iter().any(|name| name == ".git") {
            break;
        }
    }
    false
}
