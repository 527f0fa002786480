//! The names that an expression may use.
//!
//! The library has no type checker, and would report an unknown function only on a live request.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr};

pub(super) const VARIABLES: [&str; 4] = ["object", "oldObject", "request", "namespaceObject"];

const TYPES: &str = "bool bytes double int list map null_type string type uint";
const FUNCTIONS: &str = "bool bytes double duration dyn int matches size string timestamp type uint \
    lists.range optional.none optional.of optional.ofNonZeroValue strings.quote";
const METHODS: &str = "size contains endsWith matches startsWith \
    charAt format indexOf join lastIndexOf lowerAscii replace split substring trim upperAscii \
    distinct flatten reverse slice sort hasValue or orValue value \
    getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds \
    getMinutes getMonth getSeconds";

/// A name in an expression that cannot be evaluated here.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("the CEL variable {0} is not supported")]
    Variable(String),
    #[error("the CEL type {0} is not supported")]
    Type(String),
    #[error("the CEL function {0} is not supported")]
    Function(String),
    #[error("the CEL function {0} is not supported on lists")]
    ListFunction(String),
}

pub(super) fn check(expression: &IdedExpr) -> Result<(), Unsupported> {
    walk(expression, &VARIABLES)
}

fn walk(expression: &IdedExpr, scope: &[&str]) -> Result<(), Unsupported> {
    match &expression.expr {
        Expr::Literal(_) | Expr::Unspecified => Ok(()),
        Expr::Ident(name) if scope.contains(&name.as_str()) || lists(TYPES, name) => Ok(()),
        Expr::Ident(name) => Err(Unsupported::Variable(name.clone())),
        Expr::Select(select) => walk(&select.operand, scope),
        Expr::List(list) => list.elements.iter().try_for_each(|item| walk(item, scope)),
        Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => walk(&entry.key, scope).and(walk(&entry.value, scope)),
            EntryExpr::StructField(field) => walk(&field.value, scope),
        }),
        Expr::Struct(object) => Err(Unsupported::Type(object.type_name.clone())),
        Expr::Call(call) => walk_call(call, scope),
        Expr::Comprehension(each) => {
            [&each.iter_range, &each.accu_init].into_iter().try_for_each(|e| walk(e, scope))?;
            let inner = [scope, &[each.iter_var.as_str(), each.accu_var.as_str()]].concat();
            [&each.loop_cond, &each.loop_step, &each.result]
                .into_iter()
                .try_for_each(|part| walk(part, &inner))
        }
    }
}

fn walk_call(call: &CallExpr, scope: &[&str]) -> Result<(), Unsupported> {
    let (name, receiver) = match call.target.as_deref() {
        // The parser takes `optional.of(x)` for a method of a variable named `optional`.
        Some(IdedExpr { expr: Expr::Ident(library), .. }) if !scope.contains(&library.as_str()) => {
            (format!("{library}.{}", call.func_name), None)
        }
        receiver => (call.func_name.clone(), receiver),
    };
    receiver.map_or(Ok(()), |receiver| walk(receiver, scope))?;
    // Operators, and what macros expand to, have names that cannot be written.
    let is_operator = !name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.chars().all(|letter| letter == '_' || letter.is_ascii_alphanumeric());
    if !is_operator && !lists(if receiver.is_some() { METHODS } else { FUNCTIONS }, &name) {
        return Err(Unsupported::Function(name));
    }
    // Kubernetes also has these two for lists, and only a literal shows which is meant.
    if matches!(name.as_str(), "indexOf" | "lastIndexOf")
        && receiver.is_some_and(|receiver| matches!(receiver.expr, Expr::List(_)))
    {
        return Err(Unsupported::ListFunction(name));
    }
    call.args.iter().try_for_each(|argument| walk(argument, scope))
}

fn lists(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}
