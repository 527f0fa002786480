//! Expressions that cannot run, nest too deeply or cost too much, and what is not known.

#![cfg(feature = "unstable")]
#![allow(clippy::unwrap_used, reason = "a panic is how a test reports")]

use ravelin_cel::conditions::{self, ConditionMatch};
use ravelin_cel::{Budget, Error, Evaluation, Inputs, Scope, Value, Variable};
use serde_json::json;

fn inputs() -> Inputs {
    let object = json!({"items": Vec::from_iter(0..2000), "text": "a".repeat(100_000)});
    let request = Value::Null.with_field("userInfo", Value::Unknown("the user"));
    Inputs { object: (&object).into(), request, ..Inputs::default() }
}

fn refusal(source: &str) -> String {
    Scope::default().compile(source).unwrap_err().to_string()
}

/// Variables named `v0`, `v1` and so on.
fn variables(sources: impl IntoIterator<Item: AsRef<str>>) -> Vec<Variable> {
    let mut variables = Vec::new();
    for (index, source) in sources.into_iter().enumerate() {
        let scope = Scope { variables: &variables, ..Scope::default() };
        let expression = scope.compile(source.as_ref()).unwrap();
        variables.push(Variable { name: format!("v{index}"), expression });
    }
    variables
}

fn evaluate_with(variables: &[Variable], source: &str) -> Result<Value, Error> {
    let expression = Scope { variables, ..Scope::default() }.compile(source).unwrap();
    Evaluation::new(&inputs(), variables, Budget::POLICY).evaluate(&expression)
}

fn holds(source: &str) -> bool {
    matches!(evaluate_with(&[], source), Ok(Value::Bool(true)))
}

#[test]
fn what_cannot_run_is_refused_with_its_position() {
    for (source, expected) in [
        ("1 +\n  )", "at 2:3: unexpected token"),
        ("'é' == 'nope' ||\n nope", "at 2:2: undeclared reference to 'nope'"),
        ("object.a.lower()", "at 1:10: undeclared reference to 'lower'"),
        ("math.greatest(1, 2)", "at 1:1: undeclared reference to 'math'"),
        ("[1].all(x, x > 0) && x", "at 1:22: undeclared reference to 'x'"),
        ("'a'.split()", "at 1:5: there is no method 'split' that takes 0 argument(s)"),
        ("params.a", "at 1:1: undeclared reference to 'params': there is no paramKind"),
        ("object.uid == request.uid", "at 1:23: undefined field 'uid'"),
        ("namespaceObject.metadata.?uid", "at 1:27: undefined field 'uid'"),
        (
            "'a'.matches('a') || 'a'.matches('(')",
            "at 1:25: error parsing regexp: missing closing ): `(`",
        ),
        ("int('a')", "at 1:1: type conversion error from 'string' to 'int'"),
        ("Object{a: 1}", "at 1:1: undeclared reference to 'Object'"),
        ("[1].all(x, x, true)", "at 1:5: duplicate variable name: x"),
    ] {
        assert_eq!(refusal(source), expected);
    }
    assert!(refusal("variables.later").starts_with("at 1:11: undefined variable 'later'"));
    assert!(refusal("authorizer.path('/')").starts_with("at 1:1: authorizer is not supported"));
}

#[test]
fn nesting_that_an_apiserver_takes_is_evaluated_on_a_small_stack() {
    let deep = || {
        assert!(holds(&format!("{}true{}", "(".repeat(249), ")".repeat(249))));
        assert!(holds(&format!("{0}1{1} == {0}1{1}", "[".repeat(245), "]".repeat(245))));
        assert!(holds(&format!("0{} == 200", " + 1".repeat(200))));
        assert!(holds(&format!("true{}", " && true".repeat(2000))));
        assert!(holds(&format!("{}true{}", "[1].all(x, ".repeat(240), ")".repeat(240))));
        assert!(holds(&format!("'a'.matches('{}a{}')", "(".repeat(900), ")+".repeat(900))));
        let chain = (0..3000).map(|index| format!("variables.v{index} + 1"));
        let chain = variables(["0".to_owned()].into_iter().chain(chain));
        assert!(matches!(evaluate_with(&chain, "variables.v3000"), Ok(Value::Int(3000))));
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn deeper_nesting_is_refused_in_an_apiservers_words() {
    for (start, link, count) in [
        ("", "(", 260),
        ("", "[", 50_000),
        ("1", "+1", 300),
        ("1", "+1", 49_000),
        ("object", ".a", 49_000),
        ("object", "[0]", 33_000),
        ("'a'", ".trim()", 14_000),
        ("", "true?1:", 14_000),
        ("", "!-", 49_000),
    ] {
        let end = if link.ends_with([':', '-']) { "object" } else { "" };
        let refusal = refusal(&format!("{start}{}{end}", link.repeat(count)));
        assert!(refusal.ends_with("expression recursion limit exceeded: 250"), "{link}: {refusal}");
    }
    assert!(refusal(&"1".repeat(100_001)).contains("may have 100000"));
}

#[test]
fn costly_expressions_are_cancelled_and_nothing_absorbs_that() {
    let doubling =
        |step: &str| format!("['a']{}.size() > 0", format!(".map(x, {step})").repeat(60));
    let shared_halves = format!("['a']{}", ".map(x, [x, x])".repeat(60));
    for source in [
        "object.items.all(a, object.items.all(b, a >= 0))",
        "object.text.replace('a', object.text) != ''",
        "object.items.map(a, object.text).join() != ''",
        "object.items.map(a, object.text.split('')).size() > 0",
        "object.items.all(a, object.text.matches('(a|b)*a.{20}'))",
        "object.items.all(a, !'b'.matches('\\\\pL{200}' + string(a)))",
        "lists.range(9223372036854775807).size() > 0",
        &doubling("x + x"),
        &format!("'%s'.format([{shared_halves}]) != ''"),
        &format!("{shared_halves}.flatten(100).size() > 0"),
        &format!("[1]{}.size() > 0", ".map(x, [[[[[x]]]]])".repeat(100)),
    ] {
        let result = evaluate_with(&[], &format!("{source} || true"));
        assert_eq!(result.err(), Some(Error::TooCostly), "{source:.80}");
    }
}

#[test]
fn what_a_test_builds_does_not_add_up() {
    assert!(holds("object.items.all(a, (object.text + string(a)).startsWith('a'))"));
}

#[test]
fn expressions_share_one_budget() {
    let costly = Scope::default().compile("lists.range(9000000).size() > 0");
    let (costly, inputs) = (costly.unwrap(), inputs());
    let expected = ConditionMatch::Failed(Error::OutOfBudget.to_string());
    assert_eq!(conditions::evaluate([&costly; 3], &inputs), expected);
    let only = Error::TooCostly.in_expression(costly.source());
    assert_eq!(conditions::evaluate([&costly; 2], &inputs), ConditionMatch::Failed(only));
}

#[test]
fn loops_report_their_steps_to_the_deadline() {
    let expression = Scope::default().compile("object.items.all(a, true)").unwrap();
    let (inputs, before) = (inputs(), shared::work::counted());
    Evaluation::new(&inputs, &[], Budget::POLICY).evaluate(&expression).unwrap();
    assert!(shared::work::counted() - before > 2000);
}

#[test]
fn a_variable_is_evaluated_when_first_used_and_only_once() {
    let variables = variables(["object.absent", "variables.v0", "object.items.all(a, a >= 0)"]);
    let evaluate = |source| evaluate_with(&variables, source);
    assert!(matches!(evaluate("object.items.all(a, variables.v2)"), Ok(Value::Bool(true))));
    assert!(matches!(evaluate("variables.v1 || true"), Ok(Value::Bool(true))));
    assert_eq!(
        evaluate("has(variables.v1)").unwrap_err().to_string(),
        "composited variable \"v1\" fails to evaluate: \
         composited variable \"v0\" fails to evaluate: no such key: absent"
    );
}

#[test]
fn what_is_unknown_matters_only_where_nothing_else_decides() {
    assert!(holds("request.userInfo.username == 'a' || true"));
    for source in [
        "request.userInfo.username == 'a'",
        "has(request.userInfo.groups)",
        "request.?userInfo.hasValue()",
        "object.absent || request.userInfo.username == 'a'",
        "[1, 2].filter(x, x == 1 ? request.userInfo.uid == '' : object.absent) == []",
    ] {
        assert_eq!(evaluate_with(&[], source).err(), Some(Error::Unknown("the user")), "{source}");
    }
}

/// No apiserver that the tests run has these yet.
#[test]
fn the_list_functions_of_kubernetes_1_35() {
    for source in [
        "[3, 1, 2].sort() == [1, 2, 3] && ['bb', 'a'].sortBy(x, size(x)) == ['a', 'bb']",
        "[1, 2, 1].distinct() == [1, 2] && [1, 2].reverse() == [2, 1]",
        "[[1], [[2]]].flatten() == [1, [2]] && [[1], [[2]]].flatten(2) == [1, 2]",
        "lists.range(4).slice(1, 3) == [1, 2]",
    ] {
        assert!(holds(source), "{source}");
    }
    let error = evaluate_with(&[], "[1].slice(0, 2)").unwrap_err();
    assert_eq!(error.to_string(), "cannot slice(0, 2), list is length 1");
}
