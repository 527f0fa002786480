//! Compiles selections and indexes.

use cel::IdedExpr;

use super::compiler::{Compiled, Compiler, type_named};
use crate::tree::{Item, Node, Path};
use crate::value::Value;

impl<'a> Compiler<'a> {
    pub(super) fn select(
        &mut self,
        operand: &'a IdedExpr,
        field: &'a str,
        tests_presence: bool,
        is_optional: bool,
    ) -> Compiled {
        match self.qualified_name(operand).as_deref() {
            Some("variables") => return self.variable(field, tests_presence, is_optional),
            Some(package) => {
                if let Some(named) = type_named(&format!("{package}.{field}")) {
                    return Ok(named);
                }
            }
            None => {}
        }
        let key = Item { value: Node::Constant(field.into()), is_optional };
        let mut path = extended(self.node(operand)?, key);
        path.tests_presence = tests_presence;
        self.words.push(field);
        if is_undeclared(&path) {
            return Err(self.error(format!("undefined field '{field}'")));
        }
        Ok(Node::Path(path))
    }

    pub(super) fn index(
        &mut self,
        operand: &'a IdedExpr,
        index: &'a IdedExpr,
        is_optional: bool,
    ) -> Compiled {
        let operand = self.node(operand)?;
        Ok(Node::Path(extended(operand, Item { value: self.node(index)?, is_optional })))
    }

    fn variable(&mut self, name: &'a str, tests_presence: bool, is_optional: bool) -> Compiled {
        self.words.extend(["variables", name]);
        let Some(index) = self.scope.variables.iter().rposition(|it| it.name == name) else {
            return Err(self.error(format!(
                "undefined variable '{name}': a variable can name only those before it, and a \
                 match condition none"
            )));
        };
        if !tests_presence && !is_optional {
            return Ok(Node::Variable(index));
        }
        // A map of the one variable, so that `has` and `.?` evaluate it and work as on any map.
        let item = |value, is_optional| Item { value, is_optional };
        let key = || Node::Constant(name.into());
        let root = Node::Map(vec![(key(), item(Node::Variable(index), false))]);
        Ok(Node::Path(Box::new(Path {
            root,
            keys: vec![item(key(), is_optional)],
            tests_presence,
        })))
    }
}

fn extended(operand: Node, key: Item) -> Box<Path> {
    match operand {
        Node::Path(mut path) if !path.tests_presence => {
            path.keys.push(key);
            path
        }
        root => Box::new(Path { root, keys: vec![key], tests_presence: false }),
    }
}

/// Whether the path ends in a field that the apiserver's type for its input does not have.
fn is_undeclared(path: &Path) -> bool {
    let Node::Input(input) = path.root else { return false };
    let fields = path.keys.iter().map(|key| match &key.value {
        Node::Constant(Value::String(field)) => &**field,
        _ => "",
    });
    let fields: Vec<_> = fields.collect();
    fields.split_last().is_some_and(|(last, above)| {
        input.declared_fields(above).is_some_and(|all| !all.split(' ').any(|it| it == *last))
    })
}
