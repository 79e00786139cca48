//! Recognizes the differences that something else reports, or that are no drift because another
//! resource declares them.

use super::compare::texts;
use super::{Difference, Refresh};
use crate::catalog::provider_calls;
use crate::catalog::refreshed::differences;
use crate::model::{Declaration, DeclaredAs};

/// Whether the catalogue sees the difference too. Its finding is the better one, since it knows the
/// other resources of the object and can say how to undo the change.
pub fn is_catalogued(refresh: &Refresh, stored: &[Declaration], difference: &Difference) -> bool {
    let path = &difference.argument.path;
    let is_within = |argument: &str| {
        path.strip_prefix(argument).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_compared_whole = |declaration: &Declaration| {
        let mut sets =
            declaration.sets.iter().filter(|set| set.declared_as != DeclaredAs::Dedicated);
        sets.any(|set| is_within(set.argument))
            || declaration.settings.iter().any(|setting| {
                let is_scalar = setting.argument == path && difference.argument.member.is_none();
                setting.value.is_some()
                    && (is_scalar
                        || setting.declared_as == DeclaredAs::Mirror && is_within(setting.argument))
            })
    };
    // The catalogue compares only a summary of some blocks. Try whether that has this value in it.
    stored.iter().any(is_compared_whole) || {
        let patched = refresh.declare(&difference.applied_to(&refresh.stored));
        let mut changes = stored
            .iter()
            .flat_map(|old| differences(old, patched.iter().find(|new| new.is_version_of(old))));
        patched.len() != stored.len()
            || changes.any(|(_, op)| {
                op.attribute().is_some() && !matches!(op, crate::model::Op::Touch { .. })
            })
    }
}

/// Whether the argument only mirrors what another resource in the state declares, as a prefix
/// list's `entry` does an `aws_ec2_managed_prefix_list_entry`. The state's copy of a mirror is out
/// of date from the moment when that resource is applied.
pub fn is_declared_elsewhere(refresh: &Refresh, difference: &Difference) -> bool {
    let resource = refresh.resource;
    let ids: Vec<_> = ["id", "arn", "name"].iter().filter_map(|name| resource.text(name)).collect();
    let service = provider_calls::find(&resource.kind).map(|kind| kind.service());
    let top = difference.argument.top();
    let is_collection = difference.argument.member.is_some();
    let added = difference.added_to(&refresh.stored);
    let is_inside = |kind: &str| {
        provider_calls::find(kind).is_some_and(|other| {
            Some(other.service()) == service && other.name != resource.kind && !other.is_taggable()
        })
    };
    refresh.state.resources_of(is_inside).any(|other| {
        let values = texts(&other.all());
        // `aws_s3_bucket_cors_configuration` stands for all of a bucket's `cors_rule`.
        let suffix = other.kind.strip_prefix(&*resource.kind).unwrap_or_default();
        let is_named_after =
            top.split('_').next().is_some_and(|word| suffix.contains(word.trim_end_matches('s')));
        let is_deprecated =
            refresh.schema.shape.fields().any(|(name, field)| name == top && field.is_deprecated);
        let refers_to_resource = ids.iter().any(|id| values.contains(id));
        // A short value, such as `1` or `Allow`, may be in both by chance.
        let is_telling = is_collection || is_named_after || added.iter().any(|text| text.len() > 5);
        let has_new_values = !added.is_empty() && added.is_subset(&values) && is_telling;
        // An element that is added to a list in use may be anyone's, so its values must match.
        let owns_argument =
            is_named_after && (!is_collection || is_deprecated || difference.new.is_none());
        refers_to_resource && (has_new_values || owns_argument)
    })
}
