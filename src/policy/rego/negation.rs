//! OPA evaluates the operands of a negated expression outside the `not`, so `not f(input.missing)`
//! does not hold. In regorus it does. A test of each operand before the `not` makes them agree.

use regorus::unstable::{BoolOp, Expr, Literal, Query, Rule};

use super::syntax::{Edit, Node, nodes, operands, range, steps};

pub fn guards(rule: &Rule) -> Vec<Edit> {
    let in_query = |node| if let Node::Query(query) = node { edits(query) } else { Vec::new() };
    nodes(rule).into_iter().flat_map(in_query).collect()
}

fn edits(query: &Query) -> Vec<Edit> {
    let mut edits = Vec::new();
    for statement in query.stmts.iter().filter(|it| it.with_mods.is_empty()) {
        let Literal::NotExpr { expr, .. } = &statement.literal else { continue };
        let guard = |it: &Expr| format!("type_name({}); ", it.span().text());
        let guards: String = hoisted(expr).into_iter().flat_map(fallible).map(guard).collect();
        let at = range(&statement.span);
        // `allow if not f(x)` has no braces to hold a second statement.
        let is_bare = query.span.end <= statement.span.end;
        if guards.is_empty() {
            continue;
        } else if is_bare {
            edits.push((at.start..at.start, format!("{{ {guards}")));
            edits.push((at.end..at.end, " }".into()));
        } else {
            edits.push((at.start..at.start, guards));
        }
    }
    edits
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
        Expr::Var { span, .. } if span.text() == "_" => Vec::new(),
        Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. } => {
            vec![expr]
        }
        _ => operands(expr).into_iter().flat_map(fallible).collect(),
    }
}
