//! A regular expression in Go's syntax, and on a second line a text to search.

use ravelin_cel::{Budget, Error, Evaluation, Inputs, Scope, Value};
use serde_json::json;

pub fn run(input: &[u8]) {
    let Ok(input) = str::from_utf8(input) else { return };
    let (pattern, text) = input.split_once('\n').unwrap_or((input, ""));
    let object = (&json!({"pattern": pattern, "text": text})).into();
    let inputs = Inputs { object, ..Inputs::default() };
    let evaluate = |source| {
        let expression = Scope::default().compile(source).unwrap();
        Evaluation::new(&inputs, &[], Budget::POLICY).evaluate(&expression)
    };
    match evaluate("object.text.findAll(object.pattern).all(it, object.text.contains(it))") {
        Ok(holds) => assert!(matches!(holds, Value::Bool(true))),
        Err(Error::TooCostly) => {}
        // The engine must take whatever the rewriting gives it, unless that is large.
        Err(error) => {
            let is_too_large = error.to_string().ends_with("regexp: expression too large");
            assert!(!is_too_large || pattern.contains('{') || pattern.len() > 500, "{error}");
        }
    }
}
