//! Where regorus reads a statement otherwise than OPA, a few more put before it make them agree.

use regorus::unstable::{BoolOp, Expr, Literal, LiteralStmt, Query, Rule};

use super::syntax::{Edit, Node, nodes, operands, range, steps};

pub fn of(rule: &Rule) -> Vec<Edit> {
    let in_query = |node| if let Node::Query(query) = node { edits(query) } else { Vec::new() };
    nodes(rule).into_iter().flat_map(in_query).collect()
}

fn edits(query: &Query) -> Vec<Edit> {
    let mut edits = Vec::new();
    for statement in &query.stmts {
        let (before, at) = (prelude(statement), range(&statement.span));
        // `allow if not f(x)` has no braces to hold a second statement.
        let is_bare = query.span.end <= statement.span.end;
        if before.is_empty() {
            continue;
        } else if is_bare {
            edits.push((at.start..at.start, format!("{{ {before}")));
            edits.push((at.end..at.end, " }".into()));
        } else {
            edits.push((at.start..at.start, before));
        }
    }
    edits
}

fn prelude(statement: &LiteralStmt) -> String {
    match &statement.literal {
        // OPA evaluates the operands outside the `not`, so `not f(input.missing)` does not hold.
        Literal::NotExpr { expr, .. } if statement.with_mods.is_empty() => {
            let operands = hoisted(expr).into_iter().flat_map(fallible);
            operands.map(|it| format!("type_name({}); ", it.span().text())).collect()
        }
        // In regorus only a plain `some` may shadow a rule or an outer variable.
        Literal::SomeIn { key, value, .. } => {
            let variables = key.iter().chain([value]).filter(|it| is_named(it));
            variables.map(|it| format!("some {}; ", it.span().text())).collect()
        }
        _ => String::new(),
    }
}

fn is_named(expr: &Expr) -> bool {
    matches!(expr, Expr::Var { span, .. } if span.text() != "_")
}

/// A reference stays under the `not` where it stands alone, or on one side of an equality.
fn hoisted(negated: &Expr) -> Vec<&Expr> {
    match negated {
        Expr::BoolExpr { op: BoolOp::Eq, .. } | Expr::AssignExpr { .. } => {
            operands(negated).into_iter().flat_map(beside_the_reference).collect()
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => beside_the_reference(negated),
        _ => operands(negated),
    }
}

fn beside_the_reference(expr: &Expr) -> Vec<&Expr> {
    let (root, indexes) = steps(expr);
    Some(root).filter(|it| !matches!(it, Expr::Var { .. })).into_iter().chain(indexes).collect()
}

/// The parts of an operand that can be undefined.
fn fallible(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Var { .. } if !is_named(expr) => Vec::new(),
        Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. } => {
            vec![expr]
        }
        _ => operands(expr).into_iter().flat_map(fallible).collect(),
    }
}
