//! Walks regorus's syntax tree.

use std::ops::Range;

use regorus::unstable::{Expr, Literal, Query, Ref, Rule, RuleHead, Span};

use super::text;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Query(&'a Query),
}

/// Text to put in place of a range of a module's bytes.
pub type Edit = (Range<usize>, String);

pub fn range(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

pub fn head(rule: &Rule) -> &Expr {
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

/// Everything in a rule but its name. A reference is one node, however many steps it has.
pub fn nodes(rule: &Rule) -> Vec<Node<'_>> {
    let mut nodes: Vec<_> = steps(head(rule)).1.into_iter().map(Node::Expr).collect();
    match rule {
        Rule::Default { value, .. } => nodes.push(node(value)),
        Rule::Spec { head, bodies, .. } => {
            match head {
                RuleHead::Set { key, .. } => nodes.extend(key.iter().map(node)),
                RuleHead::Compr { assign, .. } | RuleHead::Func { assign, .. } => {
                    nodes.extend(assign.iter().map(|it| node(&it.value)));
                }
            }
            for body in bodies {
                nodes.extend(body.assign.iter().map(|it| node(&it.value)));
                nodes.push(Node::Query(&body.query));
            }
        }
    }
    let mut next = 0;
    while let Some(parent) = nodes.get(next).copied() {
        match parent {
            Node::Expr(expr) => nodes.extend(within(expr)),
            Node::Query(query) => nodes.extend(statements(query)),
        }
        next += 1;
    }
    nodes
}

/// What a reference starts from, and what it has in brackets.
pub fn steps(mut expr: &Expr) -> (&Expr, Vec<&Expr>) {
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

/// The names in a reference, up to the first that is computed. Any other expression has none.
pub fn path(expr: &Expr) -> Vec<String> {
    fn names<'a>(expr: &'a Expr, all: &mut Vec<&'a str>) -> Option<()> {
        let name = match expr {
            Expr::Var { value, .. } => value,
            Expr::RefDot { refr, field, .. } => names(refr, all).map(|()| &field.1)?,
            Expr::RefBrack { refr, index, .. } => match (names(refr, all)?, index.as_ref()) {
                ((), Expr::String { value, .. } | Expr::RawString { value, .. }) => value,
                _ => return None,
            },
            _ => return None,
        };
        all.push(text(name)?);
        Some(())
    }
    let mut all = Vec::new();
    names(expr, &mut all);
    all.into_iter().map(Into::into).collect()
}

/// The arguments of a call, the sides of an operator, or the elements of a literal.
pub fn operands(expr: &Expr) -> Vec<&Expr> {
    let operands: Vec<&Ref<Expr>> = match expr {
        Expr::Array { items, .. } | Expr::Set { items, .. } => items.iter().collect(),
        Expr::Object { fields, .. } => fields.iter().flat_map(|it| [&it.1, &it.2]).collect(),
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

fn within(expr: &Expr) -> Vec<Node<'_>> {
    match expr {
        Expr::ArrayCompr { term, query, .. } | Expr::SetCompr { term, query, .. } => {
            vec![node(term), Node::Query(query)]
        }
        Expr::ObjectCompr { key, value, query, .. } => {
            vec![node(key), node(value), Node::Query(query)]
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => {
            let (root, indexes) = steps(expr);
            let root = Some(root).filter(|it| !matches!(it, Expr::Var { .. }));
            root.into_iter().chain(indexes).map(Node::Expr).collect()
        }
        _ => operands(expr).into_iter().map(Node::Expr).collect(),
    }
}

fn statements(query: &Query) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    for statement in &query.stmts {
        nodes.extend(statement.with_mods.iter().map(|it| node(&it.r#as)));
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
