//! Rewrites the Rego statements that regorus evaluates differently from OPA, so that the two agree.

use regorus::unstable::{BoolOp, Expr, Literal, LiteralStmt, Query, Rule};

use super::builtins::ITERABLE;
use super::syntax::{Edit, Node, nodes, operands, range, split_reference, static_path};

/// The edits that one rule needs.
pub fn for_rule(rule: &Rule) -> Vec<Edit> {
    let repair = |node| match node {
        Node::Query(query) => for_query(query),
        // Regorus iterates only over `walk(x, step)`. It treats `walk(x)` as one long list.
        Node::Expr(Expr::Call { span, fcn, params, .. })
            if params.len() == 1 && static_path(fcn) == ["walk"] =>
        {
            let bytes = range(span);
            let open = "[driftwire_step | ";
            let close = ", driftwire_step)][_]";
            vec![(bytes.start..bytes.start, open.into()), (bytes.end - 1..bytes.end, close.into())]
        }
        Node::Expr(_) => Vec::new(),
    };
    nodes(rule).into_iter().flat_map(repair).collect()
}

fn for_query(query: &Query) -> Vec<Edit> {
    let mut edits = Vec::new();
    for statement in &query.stmts {
        let before = statements_before(statement);
        let bytes = range(&statement.span);
        // `allow if not f(x)` has no braces to hold a second statement.
        let is_bare = query.span.end <= statement.span.end;
        if is_bare && !before.is_empty() {
            edits.push((bytes.start..bytes.start, format!("{{ {before}")));
            edits.push((bytes.end..bytes.end, " }".into()));
        } else if !before.is_empty() {
            edits.push((bytes.start..bytes.start, before));
        }
        // In OPA, `some tag in null` matches nothing. In regorus it is an error, and unset `tags`
        // are null.
        if let Literal::SomeIn { collection, .. } = &statement.literal
            && is_reference_or_call(collection)
        {
            let bytes = range(collection.span());
            edits.extend([
                (bytes.start..bytes.start, format!("{ITERABLE}(")),
                (bytes.end..bytes.end, ")".into()),
            ]);
        }
    }
    edits
}

/// The statements to insert before this one, if it needs any.
fn statements_before(statement: &LiteralStmt) -> String {
    match &statement.literal {
        // OPA evaluates the operands outside the `not`, so `not f(input.missing)` does not hold.
        // Calling `type_name` on each operand first has the same effect.
        Literal::NotExpr { expr, .. } if statement.with_mods.is_empty() => {
            let operands = evaluated_outside_not(expr).into_iter().flat_map(maybe_undefined);
            operands.map(|operand| format!("type_name({}); ", operand.span().text())).collect()
        }
        // In regorus only a plain `some` may shadow a rule or an outer variable.
        Literal::SomeIn { key, value, .. } => {
            let variables =
                key.iter().chain([value]).filter(|variable| is_named_variable(variable));
            variables.map(|variable| format!("some {}; ", variable.span().text())).collect()
        }
        _ => String::new(),
    }
}

fn is_named_variable(expr: &Expr) -> bool {
    matches!(expr, Expr::Var { span, .. } if span.text() != "_")
}

fn is_reference_or_call(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. }
    )
}

/// The parts of a negated expression that OPA evaluates before the `not`. A reference stays inside
/// the `not` if it stands alone, or is one side of an equality.
fn evaluated_outside_not(negated: &Expr) -> Vec<&Expr> {
    match negated {
        Expr::BoolExpr { op: BoolOp::Eq, .. } | Expr::AssignExpr { .. } => {
            operands(negated).into_iter().flat_map(computed_parts).collect()
        }
        Expr::RefDot { .. } | Expr::RefBrack { .. } => computed_parts(negated),
        _ => operands(negated),
    }
}

/// The parts of a reference that are expressions themselves: `f(x)` and `key` in `f(x).tags[key]`.
fn computed_parts(expr: &Expr) -> Vec<&Expr> {
    let (root, indexes) = split_reference(expr);
    Some(root).filter(|root| !matches!(root, Expr::Var { .. })).into_iter().chain(indexes).collect()
}

/// The parts of an operand that can be undefined.
fn maybe_undefined(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Var { .. } if !is_named_variable(expr) => Vec::new(),
        _ if is_reference_or_call(expr) => vec![expr],
        _ => operands(expr).into_iter().flat_map(maybe_undefined).collect(),
    }
}
