//! Changes to Starlark code on its way to the compiler. None moves anything to another line.

use starlark::syntax::AstModule;
use starlark_syntax::syntax::ast::{AstExpr, AstLiteral, Expr};

use super::builtins::AT_RUN_TIME;
use super::numbers::SHIFT_LEFT;
use super::printing::{EXACT, PERCENT};
use super::syntax::{DIALECT, offsets};

pub(super) fn module(name: &str, mut code: String, fold_constants: bool) -> starlark::Result<AstModule> {
    if code.contains("format") {
        wrap(name, &mut code, EXACT, |expression| match &expression.node {
            Expr::Call(callee, call) if matches!(&callee.node, Expr::Dot(_, method) if method.node == "format") => {
                call.args.iter().map(|argument| argument.expr()).collect()
            }
            _ => Vec::new(),
        })?;
    }
    if !fold_constants {
        wrap(name, &mut code, AT_RUN_TIME, |expression| match expression.node {
            Expr::Literal(AstLiteral::Int(_)) => vec![expression],
            _ => Vec::new(),
        })?;
    }
    let mut parsed = AstModule::parse(name, code, &DIALECT)?;
    parsed.replace_binary_operators(
        &[("<<", SHIFT_LEFT), ("%", PERCENT)].map(|(operator, function)| (operator.into(), function.into())).into(),
    );
    Ok(parsed)
}

/// Puts a call of `function` around the parts that `pick` finds in each expression.
fn wrap(name: &str, code: &mut String, function: &str, pick: fn(&AstExpr) -> Vec<&AstExpr>) -> starlark::Result<()> {
    let parsed = AstModule::parse(name, code.clone(), &DIALECT)?;
    let (mut unvisited, mut insertions) = (Vec::new(), Vec::new());
    parsed.statement().visit_expr(|expression| unvisited.push(expression));
    while let Some(expression) = unvisited.pop() {
        for span in pick(expression).into_iter().map(|part| offsets(part.span)) {
            // Two brackets, since a tuple's span may leave out its own.
            insertions.extend([(span.start, format!("{function}((")), (span.end, "))".into())]);
        }
        expression.visit_expr(|inner| unvisited.push(inner));
    }
    insertions.sort();
    insertions.iter().rev().for_each(|(offset, text)| code.insert_str(*offset, text));
    Ok(())
}
