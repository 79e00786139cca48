//! Evaluates as much of an expression as literals, variables and locals allow. Anything that
//! depends on AWS stays unknown, and nothing is guessed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::Decorated;
use hcl_edit::expr::{
    BinaryOp, BinaryOperator as Op, Expression, ForExpr, Object, ObjectKey, Traversal,
    TraversalOperator, UnaryOperator,
};
use hcl_edit::template::{Element, Strip, Template};

use super::functions;
use super::module::Module;
use super::syntax::Body;
use super::value::Val;
use crate::terraform::address::Key;

/// The limit on the instances of a block that are evaluated one by one. Past it, the block is
/// evaluated once for [`Key::Any`].
const MAX_INSTANCES: usize = 1000;

/// An evaluated value.
#[derive(Clone)]
pub struct Binding {
    pub value: Val,
    /// The value depends on a root variable, which `-var` or `-var-file` could override.
    pub assumed: bool,
}

/// The variables and locals of one instance of a module.
pub struct Scope<'a> {
    pub module: &'a Module,
    variables: BTreeMap<String, Binding>,
    /// The locals that have been evaluated so far.
    locals: RefCell<BTreeMap<String, Binding>>,
    /// Set whenever an assumed binding is read. See [`Env::track_assumed`].
    assumed: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(module: &'a Module, variables: BTreeMap<String, Binding>) -> Self {
        Self { module, variables, locals: RefCell::default(), assumed: Cell::new(false) }
    }
}

/// A scope, with the names that `count`, `for_each`, `dynamic` and `for` add to it.
#[derive(Clone)]
pub struct Env<'a> {
    pub scope: &'a Scope<'a>,
    names: BTreeMap<String, Rc<Binding>>,
}

impl<'a> Env<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, names: BTreeMap::new() }
    }

    fn with(&self, name: &str, value: Val, assumed: bool) -> Self {
        let mut env = self.clone();
        env.names.insert(name.into(), Rc::new(Binding { value, assumed }));
        env
    }

    /// Binds `name.key` and `name.value`, as in `each.key` or the iterator of a `dynamic` block.
    pub fn with_entry(&self, name: &str, (key, value): (Val, Val), assumed: bool) -> Self {
        self.with(name, Val::Map([("key".into(), key), ("value".into(), value)].into()), assumed)
    }

    /// Runs `evaluate`, and marks its result as assumed if it read any assumed binding.
    pub fn track_assumed(&self, evaluate: impl FnOnce() -> Val) -> Binding {
        let outer = self.scope.assumed.replace(false);
        let value = evaluate();
        Binding { value, assumed: self.scope.assumed.replace(outer) }
    }

    /// The key and environment of each instance of a resource or module block. If `count` or
    /// `for_each` is not certain, an extra instance with [`Key::Any`] stands for any others.
    pub fn instances(&self, body: &Body) -> Vec<(Option<Key>, Self)> {
        let mut instances = Vec::new();
        if let Some(count) = body.attributes.get("count") {
            let Binding { value, assumed } = self.track_assumed(|| self.eval(count));
            let env = |index| self.with("count", Val::Map([("index".into(), index)].into()), false);
            let count = value.number().filter(|count| *count <= MAX_INSTANCES as f64);
            for index in 0..count.unwrap_or_default() as u32 {
                instances.push((Some(Key::Index(index.into())), env(Val::Number(index.into()))));
            }
            if assumed || count.is_none() {
                instances.push((Some(Key::Any), env(Val::Present)));
            }
        } else if let Some(for_each) = body.attributes.get("for_each") {
            let Binding { value, assumed } = self.track_assumed(|| self.eval(for_each));
            let (entries, mut more) = value.entries();
            more |= assumed || entries.len() > MAX_INSTANCES;
            for entry in entries.into_iter().take(MAX_INSTANCES) {
                match &entry.0 {
                    Val::Text(key) => instances.push((
                        Some(Key::Name(key.clone())),
                        self.with_entry("each", entry, assumed),
                    )),
                    _ => more = true,
                }
            }
            if more {
                let any = self.with_entry("each", (Val::Present, Val::Unknown), false);
                instances.push((Some(Key::Any), any));
            }
        } else {
            instances.push((None, self.clone()));
        }
        instances
    }

    /// Evaluates an expression as far as it can be known.
    pub fn eval(&self, expression: &Expression) -> Val {
        match expression {
            Expression::Null(_) => Val::Null,
            Expression::Bool(flag) => Val::Bool(*flag.value()),
            Expression::Number(number) => number.as_f64().map_or(Val::Present, Val::Number),
            Expression::String(text) => Val::Text(text.value().clone()),
            Expression::Array(array) => {
                let elements: Vec<_> = array.iter().map(|element| self.eval(element)).collect();
                if elements.contains(&Val::Error) { Val::Error } else { Val::List(elements) }
            }
            Expression::Object(object) => self.object(object),
            Expression::StringTemplate(template) => self.template(template),
            Expression::HeredocTemplate(_) => Val::Present,
            Expression::Parenthesis(inner) => self.eval(inner.inner()),
            Expression::Variable(name) => {
                self.names.get(name.as_str()).map_or(Val::Unknown, |binding| self.read(binding))
            }
            Expression::Conditional(conditional) => match self.eval(&conditional.cond_expr) {
                Val::Error => Val::Error,
                condition => match condition.bool() {
                    Some(true) => self.eval(&conditional.true_expr),
                    Some(false) => self.eval(&conditional.false_expr),
                    None => {
                        self.eval(&conditional.true_expr).either(self.eval(&conditional.false_expr))
                    }
                },
            },
            Expression::FuncCall(call) if call.name.namespace.is_empty() => {
                let mut arguments: Vec<_> =
                    call.args.iter().map(|argument| self.eval(argument)).collect();
                if call.args.expand_final() {
                    let (elements, more) = arguments.pop().unwrap_or(Val::Unknown).elements();
                    arguments.extend(elements.into_iter().chain(more.then_some(Val::Unknown)));
                }
                functions::call(call.name.name.as_str(), arguments)
            }
            Expression::FuncCall(_) => Val::Unknown,
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::UnaryOp(unary) => match (unary.operator.value(), self.eval(&unary.expr)) {
                (_, Val::Error) => Some(Val::Error),
                (UnaryOperator::Not, value) => value.bool().map(|flag| Val::Bool(!flag)),
                (UnaryOperator::Neg, value) => value.number().map(|number| Val::Number(-number)),
            }
            .unwrap_or(Val::Present),
            Expression::BinaryOp(operation) => self.binary(operation).unwrap_or(Val::Present),
            Expression::ForExpr(for_expr) => self.for_expression(for_expr),
        }
    }

    /// Returns a binding's value, and notes if it is assumed.
    pub fn read(&self, binding: &Binding) -> Val {
        self.scope.assumed.set(self.scope.assumed.get() || binding.assumed);
        binding.value.clone()
    }

    fn local(&self, name: &str) -> Val {
        let locals = &self.scope.locals;
        if let Some(binding) = locals.borrow().get(name) {
            return self.read(binding);
        }
        let Some(expression) = self.scope.module.locals.get(name) else { return Val::Unknown };
        // Store a placeholder first, so that a local that refers to itself is unknown and does not
        // recurse forever.
        locals.borrow_mut().insert(name.into(), Binding { value: Val::Unknown, assumed: false });
        let binding = self.track_assumed(|| Env::new(self.scope).eval(expression));
        locals.borrow_mut().insert(name.into(), binding.clone());
        self.read(&binding)
    }

    /// Evaluates a reference such as `var.ports[0]`, `local.tags` or `aws_vpc.main.id`.
    fn traversal(&self, traversal: &Traversal) -> Val {
        let steps = &traversal.operators[..];
        let root = traversal.expr.as_variable().map(|root| root.as_str());
        let root = root.filter(|root| !self.names.contains_key(*root));
        match (root, steps.first().and_then(attribute), steps.last().and_then(attribute)) {
            (None, ..) => self.follow(self.eval(&traversal.expr), steps),
            (Some("var"), Some(name), _) => {
                let variable = self.scope.variables.get(name);
                self.follow(
                    variable.map_or(Val::Unknown, |binding| self.read(binding)),
                    &steps[1..],
                )
            }
            (Some("local"), Some(name), _) => self.follow(self.local(name), &steps[1..]),
            (Some("path" | "terraform"), ..) => Val::Present,
            // These attributes of a resource are never null, but a module's output may be.
            (Some(root), _, Some("id" | "arn" | "name")) if root != "module" => Val::Present,
            _ => Val::Unknown,
        }
    }

    /// Applies attribute accesses, indexes and splats to a value.
    fn follow(&self, value: Val, steps: &[Decorated<TraversalOperator>]) -> Val {
        let Some((step, rest)) = steps.split_first() else { return value };
        let key = match step.value() {
            TraversalOperator::GetAttr(name) => Val::Text(name.as_str().into()),
            TraversalOperator::Index(index) => self.eval(index),
            TraversalOperator::LegacyIndex(index) => Val::Text(index.value().to_string()),
            TraversalOperator::FullSplat(_) => {
                let elements = match value {
                    Val::List(elements) | Val::Set(elements) => elements,
                    Val::Null => Vec::new(),
                    Val::Error => return Val::Error,
                    Val::Partial(_) | Val::Present | Val::Unknown => return Val::Present,
                    single => vec![single],
                };
                return Val::List(
                    elements.into_iter().map(|element| self.follow(element, rest)).collect(),
                );
            }
            TraversalOperator::AttrSplat(_) => return Val::Unknown,
        };
        self.follow(value.index(&key), rest)
    }

    fn object(&self, object: &Object) -> Val {
        map(object.iter().map(|(key, value)| {
            let key = match key {
                ObjectKey::Ident(name) => Val::Text(name.as_str().into()),
                ObjectKey::Expression(key) => self.eval(key),
            };
            (key, self.eval(value.expr()))
        }))
    }

    fn template(&self, template: &Template) -> Val {
        let mut parts = Vec::new();
        for element in template.iter() {
            parts.push(match element {
                Element::Literal(text) => Val::Text(text.value().clone()),
                // A lone interpolation keeps its value's type.
                Element::Interpolation(interpolation) if template.len() == 1 => {
                    return self.eval(&interpolation.expr);
                }
                Element::Interpolation(interpolation) if interpolation.strip == Strip::None => {
                    self.eval(&interpolation.expr)
                }
                _ => Val::Present,
            });
        }
        functions::call("join", vec![Val::Text(String::new()), Val::List(parts)])
    }

    /// Evaluates a binary operation. Returns `None` if the result is not known.
    fn binary(&self, operation: &BinaryOp) -> Option<Val> {
        let left = self.eval(&operation.lhs_expr);
        let right = self.eval(&operation.rhs_expr);
        let operator = *operation.operator.value();
        Some(match operator {
            Op::And | Op::Or => {
                // One side is enough if it is `true` for `||`, or `false` for `&&`.
                let decisive = operator == Op::Or;
                let sides = [left.bool(), right.bool()];
                Val::Bool(if sides.contains(&Some(decisive)) {
                    decisive
                } else {
                    sides[0].and(sides[1])?
                })
            }
            _ if left == Val::Error || right == Val::Error => Val::Error,
            Op::Eq | Op::NotEq => Val::Bool(equal(&left, &right)? == (operator == Op::Eq)),
            Op::Less => Val::Bool(left.number()? < right.number()?),
            Op::LessEq => Val::Bool(left.number()? <= right.number()?),
            Op::Greater => Val::Bool(left.number()? > right.number()?),
            Op::GreaterEq => Val::Bool(left.number()? >= right.number()?),
            Op::Plus => Val::Number(left.number()? + right.number()?),
            Op::Minus => Val::Number(left.number()? - right.number()?),
            Op::Mul => Val::Number(left.number()? * right.number()?),
            Op::Div => Val::Number(left.number()? / right.number()?),
            Op::Mod => Val::Number(left.number()? % right.number()?),
        })
    }

    fn for_expression(&self, expression: &ForExpr) -> Val {
        let intro = &expression.intro;
        let (entries, mut more) = match self.eval(&intro.collection_expr) {
            Val::Error | Val::Null => return Val::Error,
            _ if expression.grouping => return Val::Present,
            collection => collection.entries(),
        };
        let mut results = Vec::new();
        for (key, value) in entries {
            let mut env = self.with(intro.value_var.as_str(), value, false);
            if let Some(name) = &intro.key_var {
                env = env.with(name.as_str(), key, false);
            }
            match expression.cond.as_ref().map_or(Some(true), |cond| env.eval(&cond.expr).bool()) {
                Some(true) => {
                    let key = expression.key_expr.as_ref().map_or(Val::Null, |key| env.eval(key));
                    results.push((key, env.eval(&expression.value_expr)));
                }
                Some(false) => {}
                None => more = true,
            }
        }
        match expression.key_expr {
            _ if results.iter().any(|(_, value)| *value == Val::Error) => Val::Error,
            Some(_) => map(results.into_iter().chain(more.then_some((Val::Unknown, Val::Unknown)))),
            None => {
                Val::List(results.into_iter().map(|(_, value)| value).collect()).partial_if(more)
            }
        }
    }
}

fn attribute(step: &Decorated<TraversalOperator>) -> Option<&str> {
    match step.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        _ => None,
    }
}

/// Builds a map from the entries whose keys are known. It is partial if any key is unknown.
fn map(entries: impl Iterator<Item = (Val, Val)>) -> Val {
    let mut known = BTreeMap::new();
    let mut more = false;
    for (key, value) in entries {
        match key.text() {
            _ if key == Val::Error || value == Val::Error => return Val::Error,
            Some(key) => drop(known.insert(key, value)),
            None => more = true,
        }
    }
    Val::Map(known).partial_if(more)
}

/// Whether two values are equal, or `None` if that is not known.
fn equal(left: &Val, right: &Val) -> Option<bool> {
    match (left, right) {
        (Val::Null, Val::Null) => Some(true),
        (Val::Null, other) | (other, Val::Null) => (!other.may_be_null()).then_some(false),
        // Collections are equal only if their types are too, and types are not tracked here.
        _ => (left.text().is_some() && right.text().is_some()).then(|| left == right),
    }
}
