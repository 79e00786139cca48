//! Evaluates each kind of expression, apart from operators and loops.

use std::collections::BTreeMap;

use super::convert::convert;
use super::number::Number;
use super::types::unify;
use super::{Data, Env, Evaluated, Failure, Marks, NoResult, Others, Type, Value};
use crate::terraform::hcl::{Expression, Step, Syntax};

impl Env<'_> {
    pub(super) fn syntax(&self, syntax: &Syntax) -> Evaluated {
        match syntax {
            Syntax::Null => Ok(Value::null(Type::Any)),
            Syntax::Bool(flag) => Ok(Value::bool(*flag)),
            Syntax::Number(digits) => Ok(Value::number(Number::parse(digits))),
            Syntax::String(text) => Ok(Value::string(text)),
            Syntax::Template(parts) => self.template(parts),
            Syntax::Tuple(items) => self.each(items).map(Value::tuple),
            Syntax::Object(entries) => self.object(entries),
            Syntax::Variable(name) => self.reference(name, &[]),
            Syntax::Parentheses(inner) => self.evaluate(inner),
            Syntax::Traversal(root, steps) => match root.as_variable() {
                Some(name) => self.reference(name, steps),
                None => self.follow(self.evaluate(root)?, steps),
            },
            Syntax::Call { name, arguments, expands } => self.call(name, arguments, *expands),
            Syntax::Not(operand) => self.not(operand),
            Syntax::Negate(operand) => self.negate(operand),
            Syntax::Operations(first, others) => self.operations(first, others),
            Syntax::Conditional(operands) => self.conditional(operands),
            Syntax::For(for_expression) => self.for_expression(for_expression),
        }
    }

    pub(super) fn each(&self, expressions: &[Expression]) -> Result<Vec<Value>, Failure> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    /// If a key is repeated, its last value counts.
    fn object(&self, written: &[(Expression, Expression)]) -> Evaluated {
        let mut entries = BTreeMap::<_, Value>::new();
        let mut unnamed: Option<Value> = None;
        let mut marks = Marks::default();
        for (key, value) in written {
            let key = self.evaluate(key)?;
            let value = self.evaluate(value)?;
            marks = marks | key.all_marks();
            match key.to_text() {
                Ok(name) => drop(entries.insert(name.to_owned(), value)),
                Err(NoResult::Fails) => return Err(Failure(marks)),
                Err(NoResult::Unknown) => {
                    self.may_fail();
                    for earlier in entries.values_mut() {
                        *earlier = earlier.clone().either(value.clone());
                    }
                    unnamed = unnamed.into_iter().chain([value]).reduce(Value::either);
                }
            }
        }
        let others = Others::from_example(unnamed);
        Ok(Value::object(entries, others).marked(marks))
    }

    fn reference(&self, root: &str, steps: &[Step]) -> Evaluated {
        let (value, steps) = match self.names.get(root) {
            Some(value) => (value.clone(), steps),
            None => self.scope.resolve(root, steps),
        };
        self.follow(value, steps)
    }

    /// Applies attribute accesses, indexes and splats to a value.
    fn follow(&self, value: Value, steps: &[Step]) -> Evaluated {
        steps.iter().try_fold(value, |value, step| match step {
            Step::Attribute(_) if matches!(value.data, Data::Items(..)) => {
                Err(Failure(value.marks))
            }
            Step::Attribute(name) => self.index(&value, &Value::string(name)),
            Step::Index(key) => self.index(&value, &self.evaluate(key)?),
            Step::Splat(steps) => self.splat(&value, steps),
        })
    }

    fn index(&self, collection: &Value, key: &Value) -> Evaluated {
        let marks = collection.marks | key.all_marks();
        self.conclude(collection.get(key), marks, || collection.get_unknown(key))
    }

    /// A splat gives a list for a list or set, and otherwise a tuple. A single value counts as a
    /// tuple of one, and null as an empty one.
    fn splat(&self, source: &Value, steps: &[Step]) -> Evaluated {
        let is_collection = matches!(source.kind, Type::List(_) | Type::Set(_) | Type::Tuple(_));
        let (items, other) = match &source.data {
            Data::Null if is_collection => return Err(Failure(source.marks)),
            Data::Null => (Vec::new(), None),
            Data::Items(items, others) => (items.to_vec(), others.example()),
            Data::Unknown { .. } if is_collection => (Vec::new(), source.any_element()),
            Data::Unknown { .. } => (Vec::new(), Some(Value::unknown(Type::Unknown))),
            _ => (vec![source.clone()], None),
        };
        if other.is_some() || source.is_null() && source.kind == Type::Unknown {
            self.may_fail();
        }
        let follow = |item: Value| self.follow(item.marked(source.marks), steps);
        let results: Vec<_> = items.into_iter().map(follow).collect::<Result<_, _>>()?;
        let other = other.map(|other| follow(other).unwrap_or(Value::unknown(Type::Unknown)));
        let result = match (&source.kind, other) {
            (_, Some(other)) => Value::partial_tuple(results, Others::Like(other.into())),
            (Type::List(element) | Type::Set(element), _) => {
                let kind = match results.first() {
                    Some(first) => first.kind.clone(),
                    None if steps.is_empty() => Type::clone(element),
                    None => {
                        self.may_fail();
                        Type::Unknown
                    }
                };
                Value::list(kind, results)
            }
            (Type::Unknown, _) if matches!(source.data, Data::Items(..)) => {
                Value::tuple(results).with_kind(Type::Unknown)
            }
            _ => Value::tuple(results),
        };
        Ok(result.marked(source.marks))
    }

    /// Both results are evaluated, because the one that is chosen is converted to a type that suits
    /// both: `true ? 1 : "a"` is `"1"`. An error in the other is ignored.
    fn conditional(&self, [condition, if_true, if_false]: &[Expression; 3]) -> Evaluated {
        let (condition, marks) = self.condition(condition)?;
        let if_true = self.attempt(if_true);
        let if_false = self.attempt(if_false);
        let result = match condition {
            Some(true) => self.choose(&if_true, &if_false),
            Some(false) => self.choose(&if_false, &if_true),
            None => match (self.choose(&if_true, &if_false), self.choose(&if_false, &if_true)) {
                (Ok(if_true), Ok(if_false)) => Ok(if_true.either(if_false)),
                (Ok(only), Err(_)) | (Err(_), Ok(only)) => {
                    self.may_fail();
                    Ok(only)
                }
                (failure, _) => failure,
            },
        };
        result.map(|value| value.marked(marks)).map_err(|Failure(cause)| Failure(marks | cause))
    }

    /// Converts the chosen result of a conditional to the type that it shares with the other.
    fn choose(
        &self,
        (chosen, may_fail): &(Evaluated, bool),
        other: &(Evaluated, bool),
    ) -> Evaluated {
        let chosen = chosen.clone()?;
        // What is left of a result that has an error still has a type, but only Terraform knows it.
        let other_kind = match other {
            (Ok(other), false) => &other.kind,
            _ => &Type::Unknown,
        };
        let kind = match (&chosen.kind, other_kind) {
            (Type::Any, only) | (only, Type::Any) => Some(only.clone()),
            _ => unify(&[&chosen.kind, other_kind]),
        };
        if *may_fail
            || !chosen.has_known_type()
            || other_kind.contains(&Type::Unknown)
            || kind.as_ref().is_some_and(|kind| kind.contains(&Type::Unknown))
        {
            self.may_fail();
        }
        let converted = kind.and_then(|kind| convert(&chosen, &kind).ok());
        self.conclude(converted.ok_or(NoResult::Unknown), Marks::default(), || {
            let unknown = Data::Unknown { may_be_null: chosen.may_be_null() };
            Value::new(Type::Unknown, unknown).marked(chosen.all_marks())
        })
    }
}
