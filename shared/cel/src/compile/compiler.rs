//! The walk over a parsed tree, with its names and literals. Its siblings add the other nodes.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, operators};

use crate::error::{CompileError, NO_AUTHORIZER};
use crate::inputs::Input;
use crate::parse::{self, MAX_NESTING, TOO_DEEP};
use crate::tokens::offset_of;
use crate::tree::{Expression, Item, Node, Variable};
use crate::value::Value;

const TYPES: &str = "bool bytes double int list map null_type optional_type string type uint \
    google.protobuf.Duration google.protobuf.Timestamp net.IP net.CIDR";

/// What an expression may name beside `object`, `oldObject`, `request` and `namespaceObject`.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// Whether the policy has a `paramKind`.
    pub has_params: bool,
    /// The variables that stand before the expression.
    pub variables: &'a [Variable],
}

impl Scope<'_> {
    /// Compiles `source`. Its regular expressions are checked now, and built on first use.
    pub fn compile(self, source: &str) -> Result<Expression, CompileError> {
        parse::with_tree(source, |tree| {
            let mut compiler = Compiler { scope: self, source, ..Compiler::default() };
            let root = compiler.node(tree)?;
            let (depth, inputs) = (compiler.deepest, compiler.inputs);
            Ok(Expression { source: source.into(), root, depth, inputs })
        })
    }
}

pub(super) type Compiled<T = Node> = Result<T, CompileError>;

#[derive(Default)]
pub(super) struct Compiler<'a> {
    pub(super) scope: Scope<'a>,
    source: &'a str,
    pub(super) locals: Vec<&'a str>,
    /// The names so far, in the order of the text, from which an error's position is found.
    pub(super) words: Vec<&'a str>,
    inputs: Vec<Input>,
    depth: usize,
    deepest: usize,
    /// The part of `depth` that is operators, selections and methods, and not brackets.
    operators: usize,
}

impl<'a> Compiler<'a> {
    pub(super) fn node(&mut self, tree: &'a IdedExpr) -> Compiled {
        let is_operator = match &tree.expr {
            Expr::Call(call) => counts_as_operator(call),
            other => matches!(other, Expr::Select(_) | Expr::Comprehension(_)),
        };
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        self.operators += usize::from(is_operator);
        if self.operators > MAX_NESTING {
            return Err(self.error(TOO_DEEP));
        }
        let node = match &tree.expr {
            Expr::Literal(literal) => Ok(Node::Constant(constant(literal))),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => self.select(&select.operand, &select.field, select.test, false),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.expanded_macro(comprehension),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Struct(object) => Err(self.undeclared(&object.type_name)),
            Expr::Unspecified => Err(self.error("the expression is incomplete")),
        };
        self.depth -= 1;
        self.operators -= usize::from(is_operator);
        node
    }

    fn name(&mut self, written: &'a str) -> Compiled {
        let name = written.trim_start_matches('.');
        if let Some(index) = self.locals.iter().rposition(|local| *local == written) {
            self.words.push(name);
            return Ok(Node::Local(index));
        }
        let input = Input::named(name).filter(|it| *it != Input::Params || self.scope.has_params);
        if input.is_some_and(|input| !self.inputs.contains(&input)) {
            self.inputs.extend(input);
        }
        let node = input.map(Node::Input).or_else(|| type_named(name));
        let node = node.ok_or_else(|| self.undeclared(name))?;
        self.words.push(name);
        Ok(node)
    }

    fn list(&mut self, list: &'a ListExpr) -> Compiled {
        let mut items = Vec::with_capacity(list.elements.len());
        for (index, element) in list.elements.iter().enumerate() {
            let is_optional = list.optional_indices.binary_search(&index).is_ok();
            items.push(Item { value: self.node(element)?, is_optional });
        }
        let constants = items.iter().map(|item| match item {
            Item { value: Node::Constant(value), is_optional: false } => Some(value.clone()),
            _ => None,
        });
        Ok(constants.collect::<Option<Value>>().map_or(Node::List(items), Node::Constant))
    }

    fn map(&mut self, map: &'a MapExpr) -> Compiled {
        let entries = map.entries.iter().map(|entry| {
            let EntryExpr::MapEntry(entry) = &entry.expr else {
                return Err(self.error("a map cannot have fields"));
            };
            let key = self.node(&entry.key)?;
            Ok((key, Item { value: self.node(&entry.value)?, is_optional: entry.optional }))
        });
        let entries = entries.collect::<Compiled<Vec<_>>>()?;
        let constants = entries.iter().map(|entry| match entry {
            (Node::Constant(key), Item { value: Node::Constant(value), is_optional: false }) => {
                key.can_be_key().then(|| (key.clone(), value.clone()))
            }
            _ => None,
        });
        let constant = constants.collect::<Option<_>>().map(Value::map);
        Ok(constant.map_or(Node::Map(entries), Node::Constant))
    }

    pub(super) fn undeclared(&mut self, name: &'a str) -> CompileError {
        self.words.push(name.split('.').next().unwrap_or(name));
        self.error(match name {
            "authorizer" => NO_AUTHORIZER.to_owned(),
            "params" => "undeclared reference to 'params': there is no paramKind".to_owned(),
            _ => format!("undeclared reference to '{name}'"),
        })
    }

    /// An error at the last name that was read.
    pub(super) fn error(&self, reason: impl Into<String>) -> CompileError {
        self.error_at(self.words.len(), reason)
    }

    /// An error at the last of the first `count` names.
    pub(super) fn error_at(&self, count: usize, reason: impl Into<String>) -> CompileError {
        let offset = self.words[..count].split_last().map_or(0, |(word, earlier)| {
            offset_of(self.source, word, earlier.iter().filter(|it| *it == word).count())
        });
        CompileError::at(self.source, offset, reason)
    }

    /// The text of `tree` if it is a short name with dots, such as `net.IP`, and no local's field.
    pub(super) fn qualified_name(&self, tree: &IdedExpr) -> Option<String> {
        let root = |tree: &IdedExpr| match &tree.expr {
            Expr::Ident(name) if !self.locals.contains(&name.as_str()) => {
                Input::named(name).is_none().then(|| name.trim_start_matches('.').to_owned())
            }
            _ => None,
        };
        match &tree.expr {
            Expr::Select(select) => Some(format!("{}.{}", root(&select.operand)?, select.field)),
            _ => root(tree),
        }
    }
}

/// Whether a call can stand upon another without brackets around it. `&&` and `||` make one row.
fn counts_as_operator(call: &CallExpr) -> bool {
    let name = call.func_name.as_str();
    let is_function = name.starts_with(|it: char| it.is_ascii_alphabetic());
    let is_logical = [operators::LOGICAL_AND, operators::LOGICAL_OR].contains(&name);
    call.target.is_some() || !is_function && !is_logical
}

pub(super) fn type_named(name: &str) -> Option<Node> {
    TYPES.split(' ').find(|it| *it == name).map(|name| Node::Constant(Value::Type(name)))
}

fn constant(literal: &LiteralValue) -> Value {
    match literal {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(it) => Value::Bool(*it.inner()),
        LiteralValue::Int(it) => Value::Int(*it.inner()),
        LiteralValue::UInt(it) => Value::Uint(*it.inner()),
        LiteralValue::Double(it) => Value::Double(*it.inner()),
        LiteralValue::String(it) => it.inner().into(),
        LiteralValue::Bytes(it) => Value::Bytes(it.inner().into()),
    }
}
