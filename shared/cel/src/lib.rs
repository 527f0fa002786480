//! CEL as a Kubernetes apiserver evaluates it at admission: its libraries, its error texts, Go's
//! regular expressions, lazy variables, and a limit on what an expression may cost.
//!
//! The `cel` crate parses, and the rest is here. There is no type checker, so an expression that an
//! apiserver refuses for its types fails here only when it is evaluated.
//!
//! ```
//! use ravelin_cel::{Budget, Evaluation, Inputs, Scope, Value};
//!
//! let expression = Scope::default().compile("object.spec.replicas <= 3")?;
//! let object = serde_json::from_str(r#"{"spec": {"replicas": 2}}"#)?;
//! let inputs = Inputs { object, ..Inputs::default() };
//! let result = Evaluation::new(&inputs, &[], Budget::POLICY).evaluate(&expression)?;
//! assert!(matches!(result, Value::Bool(true)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Everything here is behind the `unstable` feature, and any release may change it.

#![cfg(feature = "unstable")]

mod compare;
mod compile;
pub mod conditions;
mod cost;
mod error;
mod evaluate;
mod inputs;
mod json;
mod library;
mod parse;
mod regex;
mod tokens;
mod tree;
mod types;
mod value;

pub use compile::Scope;
pub use cost::Budget;
pub use error::{CompileError, Error};
pub use evaluate::Evaluation;
pub use inputs::{Input, Inputs};
pub use tree::{Expression, Variable};
pub use value::Value;
