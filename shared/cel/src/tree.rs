//! A compiled expression, in which every name is resolved.

use crate::inputs::Input;
use crate::library::Function;
use crate::value::Value;

/// An expression that uses nothing but what can be evaluated.
#[derive(Debug)]
pub struct Expression {
    pub(crate) source: Box<str>,
    pub(crate) root: Node,
    pub(crate) depth: usize,
    pub(crate) inputs: Vec<Input>,
}

impl Expression {
    /// The text that it was compiled from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it names `input` itself. What its variables name does not count.
    pub fn reads(&self, input: Input) -> bool {
        self.inputs.contains(&input)
    }
}

/// One of a policy's `variables`.
#[derive(Debug)]
pub struct Variable {
    /// What follows `variables.`.
    pub name: String,
    /// Evaluated on first use, and then kept.
    pub expression: Expression,
}

#[derive(Debug)]
pub(crate) enum Node {
    Constant(Value),
    Input(Input),
    /// A loop's variable, counted from the outermost.
    Local(usize),
    Variable(usize),
    Path(Box<Path>),
    /// `||` if one true operand decides, and `&&` if one false operand does.
    Logical {
        decided_by: bool,
        operands: Vec<Node>,
    },
    Conditional(Box<[Node; 3]>),
    List(Vec<Item>),
    Map(Vec<(Node, Item)>),
    /// The overloads are tried in order. A method's receiver is the first argument.
    Call {
        overloads: Vec<&'static Function>,
        arguments: Vec<Node>,
    },
    /// A regular expression that is not a literal.
    Pattern(Box<Node>),
    /// `or`, and with `unwraps` `orValue`.
    Or {
        unwraps: bool,
        operands: Box<[Node; 2]>,
    },
    /// `optMap`, and without `wraps` `optFlatMap`.
    OptionalMap {
        wraps: bool,
        operands: Box<[Node; 2]>,
    },
    Loop(Box<Loop>),
}

/// An item of a list or a value of a map, which is left out if it is marked `?` and empty.
#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) value: Node,
    pub(crate) is_optional: bool,
}

/// Selections and indexes in a row, such as `object.?spec.containers[0]`.
#[derive(Debug)]
pub(crate) struct Path {
    pub(crate) root: Node,
    pub(crate) keys: Vec<Item>,
    /// Whether this stands in `has()`.
    pub(crate) tests_presence: bool,
}

/// A macro that iterates.
#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) kind: LoopKind,
    pub(crate) range: Node,
    /// Whether it binds the index or key, and the value.
    pub(crate) has_two_variables: bool,
    pub(crate) filter: Option<Node>,
    pub(crate) body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    List,
    TransformMap,
    TransformMapEntry,
    SortBy,
}
