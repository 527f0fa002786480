//! Makes `has()` behave as in an apiserver.
//!
//! There, `has(oldObject.spec)` is false when `oldObject` is null. To the library it is an error,
//! while its `oldObject.?spec.hasValue()` gives the apiserver's answer.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

/// Rewrites each `has(a.b)` as `a.?b.hasValue()`.
pub(super) fn rewrite(expression: &mut IdedExpr) {
    operands(&mut expression.expr).into_iter().for_each(rewrite);
    let id = expression.id;
    if let Expr::Select(select) = &mut expression.expr
        && select.test
    {
        let call = |name: &str, target, args| IdedExpr {
            id,
            expr: Expr::Call(CallExpr { func_name: name.to_owned(), target, args }),
        };
        let field = Expr::Literal(LiteralValue::String(select.field.clone().into()));
        let arguments = vec![std::mem::take(&mut *select.operand), IdedExpr { id, expr: field }];
        let optional = call(operators::OPT_SELECT, None, arguments);
        *expression = call("hasValue", Some(optional.into()), Vec::new());
    }
}

pub(super) fn operands(expression: &mut Expr) -> Vec<&mut IdedExpr> {
    match expression {
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Comprehension(each) => {
            vec![&mut each.iter_range, &mut each.accu_init, &mut each.loop_step, &mut each.result]
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
