//! Counts the iterations of an expression's loops, whose lengths an object's author chooses.
//!
//! The library has no limit of its own, so a call is put into the body of each loop.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::{ExecutionError, IdedExpr};
use shared::work;

use super::has_macro::operands;

/// An apiserver allows an expression a cost of a million, and no iteration costs less than one.
const MAX_ITERATIONS: usize = 1_000_000;
/// No expression can spell this name.
const FUNCTION: &str = "@iteration";

/// The iterations of the expression that is being evaluated.
pub(super) struct Iterations(Arc<AtomicUsize>);

impl Iterations {
    pub(super) fn counted_in(context: &mut cel::Context) -> Self {
        let count = Arc::new(AtomicUsize::new(0));
        let iterations = Self(Arc::clone(&count));
        let iteration = move || {
            work::count(1);
            match count.fetch_add(1, Relaxed) < MAX_ITERATIONS {
                true => Ok(true),
                false => Err(ExecutionError::function_error(FUNCTION, "too many")),
            }
        };
        context.add_function(FUNCTION, iteration).expect("the library has no such function");
        iterations
    }

    /// Whether there were too many since the last call. `|| true` would hide the error itself.
    pub(super) fn take_excess(&self) -> bool {
        self.0.swap(0, Relaxed) > MAX_ITERATIONS
    }
}

/// Rewrites the `body` of each loop as `@iteration() ? body : null`.
pub(super) fn rewrite(expression: &mut IdedExpr) {
    operands(&mut expression.expr).into_iter().for_each(rewrite);
    if let Expr::Comprehension(each) = &mut expression.expr
        && let Some(body) = written_part(&mut each.loop_step)
    {
        let id = body.id;
        let call = |name: &str, args| IdedExpr {
            id,
            expr: Expr::Call(CallExpr { func_name: name.to_owned(), target: None, args }),
        };
        let null = IdedExpr { id, expr: Expr::Literal(LiteralValue::Null) };
        let branches = vec![call(FUNCTION, Vec::new()), std::mem::take(body), null];
        *body = call(operators::CONDITIONAL, branches);
    }
}

/// The `x` of `x ? a : b`, `a + [x]`, `a && x` or `a || x`, which are the steps that macros expand
/// to. The library knows them by their shapes, so those have to stay.
fn written_part(step: &mut IdedExpr) -> Option<&mut IdedExpr> {
    let Expr::Call(call) = &mut step.expr else { return None };
    match call.func_name.as_str() {
        operators::CONDITIONAL => call.args.first_mut(),
        operators::ADD => operands(&mut call.args.last_mut()?.expr).pop(),
        _ => call.args.last_mut(),
    }
}

#[cfg(test)]
impl Iterations {
    /// A million iterations take seconds in a debug build.
    pub(super) fn leave_only(&self, iterations: usize) {
        self.0.store(MAX_ITERATIONS - iterations, Relaxed);
    }
}
