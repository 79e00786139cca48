//! Evaluates logical, comparison and arithmetic operators.

use super::number::Number;
use super::{Env, Evaluated, Failure, NoResult, Outcome, Type, Value};
use crate::terraform::hcl::Expression;

impl Env<'_> {
    pub(super) fn not(&self, operand: &Expression) -> Evaluated {
        let (flag, marks) = self.condition(operand)?;
        Ok(truth(flag.map(|flag| !flag)).marked(marks))
    }

    pub(super) fn negate(&self, operand: &Expression) -> Evaluated {
        let operand = self.evaluate(operand)?;
        let negated = operand.to_number().map(|number| Value::number(Number::new(-number.get())));
        self.conclude(negated, operand.all_marks(), || Value::present(Type::Number))
    }

    pub(super) fn operations(
        &self,
        first: &Expression,
        others: &[(&str, Expression)],
    ) -> Evaluated {
        if let Some((operator @ ("&&" | "||"), _)) = others.first() {
            let others = others.iter().map(|(_, operand)| operand);
            return self.logical(*operator == "||", std::iter::once(first).chain(others));
        }
        others.iter().try_fold(self.evaluate(first)?, |left, (operator, right)| {
            let right = self.evaluate(right)?;
            let marks = left.all_marks() | right.all_marks();
            if ["==", "!="].contains(operator) {
                self.scope.progress().spend(left.size());
                let equal = left.equals(&right);
                return Ok(truth(equal.map(|equal| equal == (*operator == "=="))).marked(marks));
            }
            let kind = if operator.starts_with(['<', '>']) { Type::Bool } else { Type::Number };
            self.conclude(numeric(&left, operator, &right), marks, || Value::present(kind))
        })
    }

    /// One operand settles the result if it is `decisive`, which is true for `||` and false for
    /// `&&`. Whether an error in another operand then counts depends on the version of Terraform.
    fn logical<'e>(
        &self,
        decisive: bool,
        operands: impl Iterator<Item = &'e Expression>,
    ) -> Evaluated {
        let operands: Vec<_> = operands.map(|operand| self.condition(operand)).collect();
        let marks = operands.iter().map(|(Ok((_, marks)) | Err(Failure(marks)))| *marks);
        let marks = marks.reduce(|all, marks| all | marks).unwrap_or_default();
        let has_failure = operands.iter().any(Result::is_err);
        if has_failure {
            self.may_fail();
        }
        let known = || operands.iter().flatten();
        Ok(match known().find(|(flag, _)| *flag == Some(decisive)) {
            Some((_, marks)) => Value::bool(decisive).marked(*marks),
            None if has_failure || known().any(|(flag, _)| flag.is_none()) => {
                truth(None).marked(marks)
            }
            None => Value::bool(!decisive).marked(marks),
        })
    }
}

pub fn truth(flag: Option<bool>) -> Value {
    flag.map_or(Value::present(Type::Bool), Value::bool)
}

fn numeric(left: &Value, operator: &str, right: &Value) -> Outcome<Value> {
    let left = left.to_number()?;
    let right = right.to_number()?;
    Ok(match operator {
        "<" => Value::bool(left < right),
        "<=" => Value::bool(left <= right),
        ">" => Value::bool(left > right),
        ">=" => Value::bool(left >= right),
        _ => Value::number(Some(left.apply(operator, right).ok_or(NoResult::Unknown)?)),
    })
}
