//! Evaluates `for` expressions, and string templates, which have loops too.

use std::collections::BTreeMap;

use super::value::MAX_SIZE;
use super::{Env, Evaluated, Failure, Iteration, Marks, NoResult, Others, Type, Value};
use crate::terraform::hcl::{For, Loop, Part};

/// One pass of a loop.
struct Pass<'a> {
    env: Env<'a>,
    /// False for the pass that stands for a collection's unknown elements, if it has any.
    is_certain: bool,
}

impl<'a> Env<'a> {
    /// The passes of a loop, and the marks of the collection.
    fn passes(&self, over: &Loop) -> Result<(Vec<Pass<'a>>, Marks), Failure> {
        let collection = self.evaluate(&over.collection)?;
        let Iteration { known, other } =
            collection.iterate().map_err(|_| Failure(collection.marks))?;
        let pass = |(key, value), is_certain| {
            let names = over.key.as_ref().map(|name| self.names.with(name, key));
            let names = names.as_ref().unwrap_or(&self.names).with(&over.value, value);
            Pass { env: self.with_names(names), is_certain }
        };
        self.scope.progress().spend(known.len());
        let mut passes: Vec<_> = known.into_iter().map(|entry| pass(entry, true)).collect();
        if let Some(other) = other {
            self.may_fail();
            passes.push(pass(other, false));
        }
        Ok((passes, collection.marks))
    }

    pub(super) fn for_expression(&self, expression: &For) -> Evaluated {
        let (passes, mut marks) = self.passes(&expression.over)?;
        if passes.is_empty() && expression.condition.is_some() {
            // Terraform checks the condition even if there are no elements.
            self.may_fail();
        }
        let mut certain = Vec::new();
        let mut possible = Vec::new();
        for Pass { env, mut is_certain } in passes {
            let mut run = || {
                if let Some(condition) = &expression.condition {
                    let (is_included, condition_marks) = env.condition(condition)?;
                    marks = marks | condition_marks;
                    if is_included == Some(false) {
                        return Ok(None);
                    }
                    is_certain &= is_included.is_some();
                }
                let key = expression.key.as_ref().map(|key| env.evaluate(key)).transpose()?;
                marks = marks | Marks::within(&key);
                let key = match key.as_ref().map_or(Ok(""), Value::to_text) {
                    Err(NoResult::Fails) => return Err(Failure(marks)),
                    key => key.ok().map(String::from),
                };
                Ok(Some((key, env.evaluate(&expression.value)?)))
            };
            match run() {
                Ok(None) => {}
                Ok(Some((Some(key), value))) if is_certain => certain.push((key, value)),
                Ok(Some((_, value))) => possible.push(value),
                Err(Failure(cause)) if is_certain => return Err(Failure(marks | cause)),
                Err(_) => self.may_fail(),
            }
        }
        let others = Others::from_example(possible.into_iter().reduce(Value::either));
        let result = match &expression.key {
            None => {
                Value::partial_tuple(certain.into_iter().map(|(_, value)| value).collect(), others)
            }
            Some(_) => {
                self.collect_object(certain, others, expression.groups).ok_or(Failure(marks))?
            }
        };
        Ok(result.marked(marks))
    }

    /// Makes the object of a `for` expression. Returns `None` if a key repeats and `...` is absent.
    fn collect_object(
        &self,
        entries: Vec<(String, Value)>,
        others: Others,
        groups: bool,
    ) -> Option<Value> {
        if others.may_exist() {
            self.may_fail();
        }
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in entries {
            by_key.entry(key).or_default().push(value);
        }
        let group = |values| Value::partial_tuple(values, others.clone());
        let entry = |(key, mut values): (String, Vec<_>)| match values.len() {
            _ if groups => Some((key, group(values))),
            1 => Some((key, values.pop()?)),
            _ => None,
        };
        let entries = by_key.into_iter().map(entry).collect::<Option<_>>()?;
        let other_groups =
            (groups && others.may_exist()).then(|| Others::Like(group(Vec::new()).into()));
        Some(Value::object(entries, other_groups.unwrap_or(others)))
    }

    pub(super) fn template(&self, parts: &[Part]) -> Evaluated {
        let mut text = Some(String::new());
        let mut marks = Marks::default();
        self.write(parts, &mut text, &mut marks)
            .map_err(|Failure(cause)| Failure(marks | cause))?;
        if text.is_none() {
            self.may_fail();
        }
        Ok(text.map_or(Value::present(Type::String), Value::string).marked(marks))
    }

    /// Appends a template's parts to `text`, which becomes `None` once any part is unknown.
    fn write(
        &self,
        parts: &[Part],
        text: &mut Option<String>,
        marks: &mut Marks,
    ) -> Result<(), Failure> {
        for part in parts {
            match part {
                Part::Text(literal) => self.append(text, Some(literal)),
                Part::Interpolation(expression) => {
                    let value = self.evaluate(expression)?;
                    *marks = *marks | value.all_marks();
                    if value.to_text() == Err(NoResult::Fails) {
                        return Err(Failure(*marks));
                    }
                    self.append(text, value.as_str());
                }
                Part::If(condition, if_true, if_false) => {
                    let (condition, condition_marks) = self.condition(condition)?;
                    *marks = *marks | condition_marks;
                    match condition {
                        Some(flag) => {
                            self.write(if flag { if_true } else { if_false }, text, marks)?
                        }
                        None => [if_true, if_false]
                            .into_iter()
                            .for_each(|parts| self.write_unknown(parts, text, marks)),
                    }
                }
                Part::For(over, body) => {
                    let (passes, collection_marks) = self.passes(over)?;
                    *marks = *marks | collection_marks;
                    for Pass { env, is_certain } in passes {
                        if is_certain {
                            env.write(body, text, marks)?;
                        } else {
                            env.write_unknown(body, text, marks);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes only the marks of parts that may or may not be in the text.
    fn write_unknown(&self, parts: &[Part], text: &mut Option<String>, marks: &mut Marks) {
        *text = None;
        let _ = self.write(parts, text, marks);
    }

    fn append(&self, text: &mut Option<String>, more: Option<&str>) {
        self.scope.progress().spend(more.map_or(0, str::len));
        *text = text
            .take()
            .zip(more)
            .map(|(text, more)| text + more)
            .filter(|text| text.len() < MAX_SIZE);
    }
}
