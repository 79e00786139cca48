//! Applies a variable's `type` to its value, with the defaults of its `optional` attributes.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::convert::convert;
use super::{Data, Env, Others, Type, Value};
use crate::terraform::hcl::{Expression, Syntax};

impl Env<'_> {
    /// Converts a variable's value to the type constraint that it is declared with.
    pub fn constrain(&self, value: &Value, constraint: &Expression) -> Value {
        let kind = type_of(constraint);
        convert(&self.with_defaults(value, constraint), &kind).unwrap_or_else(|_| {
            let unknown = Data::Unknown { may_be_null: value.may_be_null() };
            Value::new(kind.with_any_unknown(), unknown).marked(value.all_marks())
        })
    }

    /// Fills in each optional attribute that is missing or null, at any depth.
    fn with_defaults(&self, value: &Value, constraint: &Expression) -> Value {
        let Syntax::Call { name, arguments, .. } = &constraint.syntax else { return value.clone() };
        let Some(inner) = arguments.first().filter(|_| has_optional(constraint)) else {
            return value.clone();
        };
        let fill = |element: &Value| self.with_defaults(element, inner);
        let fill_others =
            |others: &Others| Others::from_example(others.example().as_ref().map(fill));
        let filled = match (name.as_str(), &value.data, &inner.syntax) {
            ("optional", ..) => {
                let default = || Some(fill(&self.constrain(&self.value(arguments.get(1)?), inner)));
                return match &value.data {
                    Data::Null => default().unwrap_or(value.clone()).marked(value.marks),
                    Data::Unknown { .. }
                        if default().is_some_and(|default| !default.may_be_null()) =>
                    {
                        fill(&Value::present(Type::Unknown).marked(value.marks))
                    }
                    _ => fill(value),
                };
            }
            (
                "object",
                Data::Entries(..) | Data::Unknown { may_be_null: false },
                Syntax::Object(declared),
            ) => self.object_with_defaults(value, declared),
            ("tuple", Data::Items(items, Others::Nothing), Syntax::Tuple(kinds)) => {
                let pairs = items.iter().zip(kinds);
                Value::tuple(pairs.map(|(item, kind)| self.with_defaults(item, kind)).collect())
            }
            ("list" | "set", Data::Items(items, others), _) => {
                Value::partial_tuple(items.iter().map(fill).collect(), fill_others(others))
            }
            ("map", Data::Entries(entries, others), _) => {
                let entries = entries.iter().map(|(key, value)| (key.clone(), fill(value)));
                Value::object(entries.collect(), fill_others(others))
            }
            _ => value.clone(),
        };
        filled.marked(value.marks)
    }

    fn object_with_defaults(&self, object: &Value, declared: &[(Expression, Expression)]) -> Value {
        let attribute = |(name, constraint): &(Expression, Expression)| {
            let name = name.as_str()?;
            let key = Value::string(name);
            let given = match (object.get(&key), object.to_entries()) {
                (Ok(given), _) => given,
                (Err(_), Ok(_)) => Value::null(Type::Any),
                (Err(_), Err(_)) => object.get_unknown(&key),
            };
            Some((name.to_owned(), self.with_defaults(&given, constraint)))
        };
        Value::object(declared.iter().filter_map(attribute).collect(), Others::Nothing)
    }
}

fn has_optional(constraint: &Expression) -> bool {
    match &constraint.syntax {
        Syntax::Call { name, arguments, .. } => {
            name == "optional" || arguments.iter().any(has_optional)
        }
        Syntax::Object(attributes) => attributes.iter().any(|(_, kind)| has_optional(kind)),
        Syntax::Tuple(kinds) => kinds.iter().any(has_optional),
        _ => false,
    }
}

fn type_of(constraint: &Expression) -> Type {
    let Syntax::Call { name, arguments, .. } = &constraint.syntax else {
        // Terraform 0.11 put types in quotes, and had `list` and `map` with no element type.
        return match constraint.as_variable().or(constraint.as_str()) {
            Some("string") => Type::String,
            Some("number") => Type::Number,
            Some("bool") => Type::Bool,
            Some("any") => Type::Any,
            Some("list") => Type::List(Type::Any.into()),
            Some("map") => Type::Map(Type::Any.into()),
            _ => Type::Unknown,
        };
    };
    let Some(inner) = arguments.first() else { return Type::Unknown };
    match (name.as_str(), &inner.syntax) {
        ("optional", _) => type_of(inner),
        ("list", _) => Type::List(type_of(inner).into()),
        ("set", _) => Type::Set(type_of(inner).into()),
        ("map", _) => Type::Map(type_of(inner).into()),
        ("tuple", Syntax::Tuple(kinds)) => Type::Tuple(kinds.iter().map(type_of).collect()),
        ("object", Syntax::Object(attributes)) => {
            let attributes = attributes
                .iter()
                .filter_map(|(name, kind)| Some((name.as_str()?.to_owned(), type_of(kind))));
            Type::Object(Rc::new(attributes.collect::<BTreeMap<_, _>>()))
        }
        _ => Type::Unknown,
    }
}
