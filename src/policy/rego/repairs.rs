//! Where regorus reads a statement otherwise than OPA, a small edit of the text makes them agree.

use regorus::unstable::{BoolOp, Expr, Literal, LiteralStmt, Query, Rule};

use super::builtins::ITERABLE;
use super::syntax::{Edit, Node, nodes, operands, path, range, steps};

pub fn of(rule: &Rule) -> Vec<Edit> {
    let each = |node| match node {
        Node::Query(query) => edits(query),
        // Regorus iterates only over `walk(x, step)`, and takes `walk(x)` for one long list.
        Node::Expr(Expr::Call { span, fcn, params, .. })
            if params.len() == 1 && path(fcn) == ["walk"] =>
        {
            let at = range(span);
            let (open, close) = ("[driftwire_step | ", ", driftwire_step)][_]");
            vec![(at.start..at.start, open.into()), (at.end - 1..at.end, close.into())]
        }
        Node::Expr(_) => Vec::new(),
    };
    nodes(rule).into_iter().flat_map(each).collect()
}

fn edits(query: &Query) -> Vec<Edit> {
    let mut edits = Vec::new();
    for statement in &query.stmts {
        let (before, at) = (prelude(statement), range(&statement.span));
        // `allow if not f(x)` has no braces to hold a second statement.
        let is_bare = query.span.end <= statement.span.end;
        if is_bare && !before.is_empty() {
            edits.push((at.start..at.start, format!("{{ {before}")));
            edits.push((at.end..at.end, " }".into()));
        } else if !before.is_empty() {
            edits.push((at.start..at.start, before));
        }
        // To OPA a null, as of unset tags, has no elements. To regorus it is an error.
        if let Literal::SomeIn { collection, .. } = &statement.literal
            && is_lookup(collection)
        {
            let at = range(collection.span());
            edits.extend([
                (at.start..at.start, format!("{ITERABLE}(")),
                (at.end..at.end, ")".into()),
            ]);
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

fn is_lookup(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. }
    )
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
        _ if is_lookup(expr) => vec![expr],
        _ => operands(expr).into_iter().flat_map(fallible).collect(),
    }
}
