//! Says in one sentence how to change the Terraform code so that it matches AWS. [`super::hcl`]
//! writes the code itself.

use super::Difference;
use crate::catalog::services;
use crate::catalog::table::Declares;
use crate::model::{
    ANOTHER_ID, ArgumentPath, DeclaredAs, Item, PlanOutcome, PropertyPath, PropertyValue, Reason,
    TAGS, Value,
};
use crate::terraform::address::quote;

/// A longer value is a document or a block. The finding already shows it, so the sentence does not.
const MAX_LITERAL_BYTES: usize = 120;

/// Returns a sentence such as `set instance_type = "t3.large" in aws_instance.app`, or `None` if
/// the new value is not known.
pub fn adopt(difference: &Difference, plan: PlanOutcome) -> Option<String> {
    use PropertyValue::{Absent, Became, Gone, Hidden, Present};
    let Difference { property, set, cause, .. } = difference;
    let Some(expectation) = difference.expectation else {
        return Some(format!("import {} into a watched state", property.subject.id));
    };
    let address = &expectation.owner.address;
    let argument = expectation.argument.as_deref().unwrap_or(set);
    // Booleans and numbers go unquoted, except in tags and other members, which are strings.
    let literal = |value: &Value| {
        let text = value.text()?;
        let is_bool_or_number = text.parse::<bool>().is_ok() || text.parse::<u32>().is_ok();
        Some(if is_bool_or_number && *set != TAGS && property.item().is_none() {
            text.into()
        } else {
            quote(text)
        })
    };
    let import = |id: Option<&str>| {
        let id = id.filter(|id| *id != ANOTHER_ID).unwrap_or("the rule");
        format!("import {id} as an aws_vpc_security_group_{set}_rule")
    };
    Some(match (&property.path, &cause.actual) {
        (_, Hidden | Gone) => return None,
        (PropertyPath::Existence, _) => format!("remove {address} from the code"),
        (PropertyPath::Value(_), _)
            if cause.unsets() && expectation.declared_as == DeclaredAs::Dedicated =>
        {
            format!("remove {address} from the code")
        }
        (PropertyPath::Value(name), _)
            if expectation.declared_as == DeclaredAs::Mirror && plan.reason != Reason::NoSource =>
        {
            format!("declare it in an {}", separate_type(difference, name)?)
        }
        (PropertyPath::Argument(read), actual) if read.member.is_some() || read.block.is_some() => {
            let item = read.item()?;
            match (&read.member, actual) {
                _ if item.contains("(sensitive ") => {
                    format!("change {argument} in {address} to match")
                }
                (None, _) => format!("change {argument} of {item} in {address} to match"),
                (_, Absent) => format!("remove {item} from {argument} in {address}"),
                _ => format!("add {item} to {argument} in {address}"),
            }
        }
        (PropertyPath::Argument(_), Present { value, .. })
            if value.text().is_some_and(ArgumentPath::is_summary) =>
        {
            format!("change {argument} in {address} to match")
        }
        // The code has nothing to remove.
        (PropertyPath::Argument(_), Present { value, .. })
            if value.is_empty() && plan.reason == Reason::Omitted =>
        {
            return None;
        }
        (PropertyPath::Value(_) | PropertyPath::Argument(_), Present { value, .. })
            if value.is_empty() =>
        {
            format!("remove {argument} from {address}")
        }
        (PropertyPath::Value(_) | PropertyPath::Argument(_), Present { value, .. }) => {
            match literal(value)? {
                text if text.len() > MAX_LITERAL_BYTES || text.contains(['=', '{']) => {
                    format!("change {argument} in {address} to match")
                }
                literal => format!("set {argument} = {literal} in {address}"),
            }
        }
        // A member was removed.
        (PropertyPath::Member(_, item), Absent) => match (item, &expectation.declared_as) {
            (_, DeclaredAs::TrackedById { .. })
            | (Item::Key(_), DeclaredAs::Separate | DeclaredAs::Dedicated) => {
                format!("remove {address} from the code")
            }
            (Item::Key(key), _) => {
                format!("remove {} from {argument} in {address}", quote(key))
            }
            (Item::Rule(rule), _) => format!("remove {} from {address}", rule.describe(set)),
        },
        // A member with a key, such as a tag or a route, was added or changed.
        (PropertyPath::Member(_, Item::Key(key)), Present { value, .. }) => {
            match &expectation.declared_as {
                _ if *set != TAGS && expectation.expected != Absent => {
                    format!("change {} in {address} to match", quote(key))
                }
                declared_as if *set != TAGS => match separate_type(difference, set) {
                    Some(kind)
                        if !matches!(declared_as, DeclaredAs::Attribute | DeclaredAs::Inline)
                            && plan.reason != Reason::Inline =>
                    {
                        format!("import {} as an {kind}", quote(key))
                    }
                    _ => format!("add {} to {argument} in {address}", quote(key)),
                },
                DeclaredAs::Separate => format!("set value = {} in {address}", literal(value)?),
                _ => format!("set {} = {} in {argument} of {address}", quote(key), literal(value)?),
            }
        }
        // A security group rule was added, recreated or given another description.
        (PropertyPath::Member(_, item), Present { id, value }) => match &expectation.expected {
            Absent if matches!(plan.reason, Reason::Separate | Reason::Exclusive) => {
                import(id.as_deref())
            }
            Absent => {
                format!("add an {set} block for {} to {address}", item.describe(set))
            }
            expected if cause.actual.has_another_id_than(expected) => {
                format!("{} in place of {address}", import(id.as_deref()))
            }
            _ => format!("set the rule's description = {} in {address}", literal(value)?),
        },
        (_, Became(new)) => {
            format!("change the rule in {address} to {}", new.item.describe(set))
        }
        _ => return None,
    })
}

/// Finds the separate resource type that declares this one setting, or one member of this set. For
/// a route table's routes, that is `aws_route`.
fn separate_type(difference: &Difference, attribute: &str) -> Option<&'static str> {
    let subject = &difference.property.subject;
    let declares_it_alone = |declares: &Declares| {
        declares.attribute() == attribute
            && !matches!(declares, Declares::Exclusive(..) | Declares::Names(..))
    };
    let tables = services::tables()
        .filter(|table| table.kind == subject.kind || table.service() == subject.kind);
    let mut separate_types = tables.flat_map(|table| table.types).filter(|kind| !kind.is_primary);
    separate_types.find(|kind| kind.declares.iter().any(declares_it_alone)).map(|kind| kind.name)
}
