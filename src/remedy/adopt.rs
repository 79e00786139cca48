//! The change of code that keeps things as they are, in a sentence.

use super::Difference;
use crate::catalog::services;
use crate::catalog::table::Declares;
use crate::model::PlanOutcome;
use crate::model::{
    ANOTHER_ID, DeclaredAs, Item, PropertyPath, PropertyValue, Reason, TAGS, Value,
};
use crate::terraform::address::quote;

/// A longer value is a document or a block, which the finding shows already.
const LITERAL: usize = 120;

pub fn adopt(difference: &Difference, plan: PlanOutcome) -> Option<String> {
    let Difference { property, set, cause, .. } = difference;
    let Some(expectation) = difference.expectation else {
        return Some(format!("import {} into a watched state", property.subject.id));
    };
    let (address, argument) =
        (&expectation.owner.address, expectation.argument.as_deref().unwrap_or(set));
    let literal = |value: &Value| {
        let text = value.text()?;
        let bare = text.parse::<bool>().is_ok() || text.parse::<u32>().is_ok();
        Some(if bare && *set != TAGS && property.item().is_none() {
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
        (_, PropertyValue::Hidden | PropertyValue::Gone) => return None,
        (PropertyPath::Existence, _) => format!("remove {address} from the code"),
        (PropertyPath::Value(_), _)
            if cause.unsets() && expectation.declared_as == DeclaredAs::Own =>
        {
            format!("remove {address} from the code")
        }
        (PropertyPath::Value(name), _)
            if expectation.declared_as == DeclaredAs::Mirror && plan.reason != Reason::NoSource =>
        {
            format!("declare it in an {}", separate_type(difference, name)?)
        }
        (PropertyPath::Value(_), PropertyValue::Present { value, .. }) if value.is_empty() => {
            format!("remove {argument} from {address}")
        }
        (PropertyPath::Value(_), PropertyValue::Present { value, .. }) => match literal(value)? {
            words if words.len() > LITERAL || words.contains(['=', '{']) => {
                format!("change {argument} in {address} to match")
            }
            literal => format!("set {argument} = {literal} in {address}"),
        },
        (PropertyPath::Member(_, item), PropertyValue::Absent) => {
            match (item, &expectation.declared_as) {
                (_, DeclaredAs::Bound { .. })
                | (Item::Key(_), DeclaredAs::Separate | DeclaredAs::Own) => {
                    format!("remove {address} from the code")
                }
                (Item::Key(key), _) => {
                    format!("remove {} from {argument} in {address}", quote(key))
                }
                (Item::Rule(rule), _) => format!("remove {} from {address}", rule.describe(set)),
            }
        }
        (PropertyPath::Member(_, Item::Key(key)), PropertyValue::Present { value, .. }) => {
            match &expectation.declared_as {
                _ if *set != TAGS && expectation.expected != PropertyValue::Absent => {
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
        (PropertyPath::Member(_, item), PropertyValue::Present { id, value }) => {
            match &expectation.expected {
                PropertyValue::Absent
                    if matches!(plan.reason, Reason::Separate | Reason::Exclusive) =>
                {
                    import(id.as_deref())
                }
                PropertyValue::Absent => {
                    format!("add an {set} block for {} to {address}", item.describe(set))
                }
                expected if cause.actual.has_another_id_than(expected) => {
                    format!("{} in place of {address}", import(id.as_deref()))
                }
                _ => format!("set the rule's description = {} in {address}", literal(value)?),
            }
        }
        (_, PropertyValue::Became(new)) => {
            format!("change the rule in {address} to {}", new.item.describe(set))
        }
        _ => return None,
    })
}

/// The type that declares one member of this set, or this setting by itself.
fn separate_type(difference: &Difference, attribute: &str) -> Option<&'static str> {
    let subject = &difference.property.subject;
    let declares = |it: &Declares| {
        it.attribute() == attribute && !matches!(it, Declares::Exclusive(..) | Declares::Names(..))
    };
    let tables =
        services::tables().filter(|it| it.kind == subject.kind || it.service() == subject.kind);
    let mut pieces = tables.flat_map(|table| table.types).filter(|kind| !kind.is_primary);
    pieces.find(|kind| kind.declares.iter().any(declares)).map(|kind| kind.name)
}
