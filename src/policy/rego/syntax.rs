//! Walks the syntax tree that regorus makes of a module.

use std::ops::Range;

use regorus::unstable::{Expr, Literal, Query, Ref, Rule, RuleHead, Span};

use super::as_text;

/// An expression, or a query: the list of statements in a rule's body or a comprehension.
#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Query(&'a Query),
}

/// A range of bytes in a module's text, and the text that replaces it.
pub type Edit = (Range<usize>, String);

pub fn range(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// The reference that a rule defines, such as `deny`.
pub fn rule_name(rule: &Rule) -> &Expr {
    match rule {
        Rule::Default { refr, .. } => refr,
        Rule::Spec { head, .. } => match head {
            RuleHead::Compr { refr, .. }
            | RuleHead::Set { refr, .. }
            | RuleHead::Func { refr, .. } => refr,
        },
    }
}

pub fn is_function(rule: &Rule) -> bool {
    match rule {
        Rule::Default { args, .. } => !args.is_empty(),
        Rule::Spec { head, .. } => matches!(head, RuleHead::Func { .. }),
    }
}

/// Every node in a rule except its name. A reference such as `input.plan.variables` is one node.
pub fn nodes(rule: &Rule) -> Vec<Node<'_>> {
    let (_, indexes) = split_reference(rule_name(rule));
    let mut nodes: Vec<_> = indexes.into_iter().map(Node::Expr).collect();
    match rule {
        Rule::Default { value, .. } => nodes.push(node(value)),
        Rule::Spec { head, bodies, .. } => {
            match head {
                RuleHead::Set { key, .. } => nodes.extend(key.iter().map(node)),
                RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => {
                    nodes.extend(assign.iter().map(|assign| node(&assign.value)));
                }
            }
            for body in bodies {
                nodes.extend(body.assign.iter().map(|assign| node(&assign.value)));
                nodes.push(Node::Query(&body.query));
            }
        }
    }
    let mut next = 0;
    while let Some(parent) = nodes.get(next).copied() {
        match parent {
            Node::Expr(expr) => nodes.extend(children(expr)),
            Node::Query(query) => nodes.extend(statements(query)),
        }
        next += 1;
    }
    nodes
}

/// Splits a reference into its root and the expressions in brackets: `input` and `key` for
/// `input.tags[key]`.
pub fn split_reference(mut expr: &Expr) -> (&Expr, Vec<&Expr>) {
    let mut indexes = Vec::new();
    loop {
        expr = match expr {
            Expr::RefDot { refr, .. } => refr,
            Expr::RefBrack { refr, index, .. } => {
                indexes.push(index.as_ref());
                refr
            }
            root => return (root, indexes),
        }
    }
}

/// The names in a reference, up to the first computed one: `input.tags[key].value` gives `input`
/// and `tags`. It is empty for an expression that is not a reference.
pub fn static_path(expr: &Expr) -> Vec<String> {
    fn push_names<'a>(expr: &'a Expr, path: &mut Vec<&'a str>) -> Option<()> {
        let name = match expr {
            Expr::Var { value, .. } => value,
            Expr::RefDot { refr, field, .. } => push_names(refr, path).map(|()| &field.1)?,
            Expr::RefBrack { refr, index, .. } => match (push_names(refr, path)?, index.as_ref()) {
                ((), Expr::String { value, .. } | Expr::RawString { value, .. }) => value,
                _ => return None,
            },
            _ => return None,
        };
        path.push(as_text(name)?);
        Some(())
    }
    let mut path = Vec::new();
    push_names(expr, &mut path);
    path.into_iter().map(Into::into).collect()
}

/// The arguments of a call, the sides of an operator, or the elements of a literal.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    let operands: Vec<&Ref<Expr>> = match expr {
        Expr::Array { items, .. } | Expr::Set { items, .. } => items.iter().collect(),
        Expr::Object { fields, .. } => {
            fields.iter().flat_map(|(_, key, value)| [key, value]).collect()
        }
        Expr::Call { params, .. } => params.iter().collect(),
        Expr::UnaryExpr { expr, .. } => vec![expr],
        Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. }
        | Expr::AssignExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership { key, value, collection, .. } => {
            key.iter().chain([value, collection]).collect()
        }
        _ => Vec::new(),
    };
    operands.into_iter().map(AsRef::as_ref).collect()
}

fn node(expr: &Ref<Expr>) -> Node<'_> {
    Node::Expr(expr)
}

fn children(expr: &Expr) -> Vec<Node<'_>> {
    match expr {
        Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
            vec![node(term), Node::Query(query)]
        }
        Expr::ObjectCompr { key, value, query, .. } => {
            vec![node(key), node(value), Node::Query(query)]
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => {
            let (root, indexes) = split_reference(expr);
            let root = Some(root).filter(|root| !matches!(root, Expr::Var { .. }));
            root.into_iter().chain(indexes).map(Node::Expr).collect()
        }
        _ => operands(expr).into_iter().map(Node::Expr).collect(),
    }
}

fn statements(query: &Query) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    for statement in &query.stmts {
        nodes.extend(statement.with_mods.iter().map(|modifier| node(&modifier.r#as)));
        match &statement.literal {
            Literal::SomeVars { .. } => {}
            Literal::Expr { expr, .. } | Literal::NotExpr { expr, .. } => nodes.push(node(expr)),
            Literal::SomeIn { key, value, collection, .. } => {
                nodes.extend(key.iter().chain([value, collection]).map(node));
            }
            Literal::Every { domain, query, .. } => {
                nodes.extend([node(domain), Node::Query(query)]);
            }
        }
    }
    nodes
}
