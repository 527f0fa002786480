//! An expression of CEL, which is compiled and evaluated.

use std::sync::LazyLock;

use ravelin_cel::{Budget, Evaluation, Inputs, Scope};
use serde_json::json;

static INPUTS: LazyLock<Inputs> = LazyLock::new(|| {
    let object = json!({"a": [1, -2.5, "é", null, [], {"b": true}], "b": "1.5Gi", "c": {"a": 0}});
    Inputs { object: (&object).into(), ..Inputs::default() }
});

pub fn run(input: &[u8]) {
    let Ok(source) = str::from_utf8(input) else { return };
    match Scope::default().compile(source) {
        Ok(expression) => {
            let error =
                || Evaluation::new(&INPUTS, &[], Budget::POLICY).evaluate(&expression).err();
            assert_eq!(error(), error());
        }
        Err(error) => assert!(error.line <= source.split('\n').count(), "{error}"),
    }
}
