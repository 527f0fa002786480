//! Compiles the macros that bind a variable.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, operators};

use super::compiler::{Compiled, Compiler};
use crate::tree::{Loop, LoopKind, Node};

impl<'a> Compiler<'a> {
    /// A macro that the parser has turned into a fold. Run as a fold, `map` would copy its list for
    /// every item, so the macro is recognised again by the fold's step.
    pub(super) fn expanded_macro(&mut self, fold: &'a ComprehensionExpr) -> Compiled {
        let parts = match as_call(&fold.loop_step) {
            (operators::LOGICAL_AND, [_, body]) => Some((LoopKind::All, None, body)),
            (operators::LOGICAL_OR, [_, body]) => Some((LoopKind::Exists, None, body)),
            (operators::CONDITIONAL, [test, step, _]) => Some(match appended(step) {
                Some(body) => (LoopKind::List, Some(test), body),
                None => (LoopKind::ExistsOne, None, test),
            }),
            _ => appended(&fold.loop_step).map(|body| (LoopKind::List, None, body)),
        };
        let (kind, filter, body) = parts.ok_or_else(|| self.error("the macro is not supported"))?;
        let range = self.node(&fold.iter_range)?;
        self.iteration(kind, range, &[&fold.iter_var], filter, body)
    }

    /// A macro that the parser leaves as a call, or `None` if the call is no macro.
    pub(super) fn unexpanded_macro(
        &mut self,
        name: &'a str,
        range: &'a IdedExpr,
        arguments: &'a [IdedExpr],
    ) -> Compiled<Option<Node>> {
        let (kind, variables) = match (name, arguments.len()) {
            ("optMap" | "optFlatMap", 2) => (None, 1),
            ("sortBy", 2) => (Some(LoopKind::SortBy), 1),
            ("all", 3) => (Some(LoopKind::All), 2),
            ("exists", 3) => (Some(LoopKind::Exists), 2),
            ("exists_one" | "existsOne", 3) => (Some(LoopKind::ExistsOne), 2),
            ("transformList", 3 | 4) => (Some(LoopKind::List), 2),
            ("transformMap", 3 | 4) => (Some(LoopKind::TransformMap), 2),
            ("transformMapEntry", 3 | 4) => (Some(LoopKind::TransformMapEntry), 2),
            _ => return Ok(None),
        };
        let range = self.node(range)?;
        self.words.push(name);
        let (variables, rest) = arguments.split_at(variables);
        let names = variables.iter().map(|variable| match &variable.expr {
            Expr::Ident(name) => Ok(name.as_str()),
            _ => Err(self.error(format!("the variables of {name} must be simple names"))),
        });
        let names = names.collect::<Compiled<Vec<_>>>()?;
        if matches!(names[..], [first, second] if first == second) {
            return Err(self.error(format!("duplicate variable name: {}", names[0])));
        }
        let (filter, body) = (rest.first().filter(|_| rest.len() == 2), &rest[rest.len() - 1]);
        Ok(Some(match kind {
            Some(kind) => self.iteration(kind, range, &names, filter, body)?,
            None => {
                let body = self.with_locals(&names, |compiler| compiler.node(body))?;
                Node::OptionalMap { wraps: name == "optMap", operands: Box::new([range, body]) }
            }
        }))
    }

    fn iteration(
        &mut self,
        kind: LoopKind,
        range: Node,
        names: &[&'a str],
        filter: Option<&'a IdedExpr>,
        body: &'a IdedExpr,
    ) -> Compiled {
        self.with_locals(names, |compiler| {
            let filter = filter.map(|filter| compiler.node(filter)).transpose()?;
            let (body, has_two_variables) = (compiler.node(body)?, names.len() == 2);
            Ok(Node::Loop(Box::new(Loop { kind, range, has_two_variables, filter, body })))
        })
    }

    fn with_locals(
        &mut self,
        names: &[&'a str],
        compile: impl FnOnce(&mut Self) -> Compiled,
    ) -> Compiled {
        self.words.extend(names);
        self.locals.extend(names);
        let node = compile(self);
        self.locals.truncate(self.locals.len() - names.len());
        node
    }
}

fn as_call(tree: &IdedExpr) -> (&str, &[IdedExpr]) {
    match &tree.expr {
        Expr::Call(call) => (&call.func_name, &call.args),
        _ => ("", &[]),
    }
}

/// The `item` of a step `result + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match as_call(step) {
        (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => list.elements.first(),
        _ => None,
    }
}
