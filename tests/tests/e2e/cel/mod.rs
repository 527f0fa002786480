//! Seeded expressions give the same value or error text here and in an apiserver.

mod generate;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use harness::{Cluster, scratch, wait};
use ravelin_cel::{Budget, Evaluation, Inputs, Scope};
use serde_json::{Value, json};

use crate::support::text;
use generate::Generator;

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
/// A kind that holds any JSON.
const SAMPLES: &str = "/apis/cel.example/v1/samples";
/// An apiserver evaluates every validation of a policy for each request.
const BATCH: usize = 100;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let cluster = Cluster::start();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "samples.cel.example"},
        "spec": {
            "group": "cel.example",
            "names": {"kind": "Sample", "plural": "samples"},
            "scope": "Cluster",
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}},
            ],
        },
    });
    cluster.install_crds(&scratch::file("crd.json", crd.to_string()));
    cluster
});

/// `RAVELIN_CEL_SEED` tries other expressions.
fn generator() -> Generator {
    Generator::with_seed(
        std::env::var("RAVELIN_CEL_SEED").map_or(16, |it| it.parse().expect("a number")),
    )
}

fn sample(name: &str, case: Value) -> Value {
    let spec = generate::spec();
    json!({"apiVersion": "cel.example/v1", "kind": "Sample", "metadata": {"name": name}, "case": case, "spec": spec})
}

/// A validation that fails for its own case alone, with an error that shows the expression's value.
fn showing(case: usize, expression: &str) -> String {
    format!("object.case != {case} || dyn({{}})['=%s'.format([dyn([{expression}])])] == 0")
}

/// The apiserver's error for each validation, or `None` for one that it refuses to store.
fn ask_apiserver(validations: &[String]) -> Vec<Option<String>> {
    let (api, name) = (CLUSTER.api(), scratch::unique("cel"));
    let store = |refused: &BTreeSet<usize>| {
        let kept = validations.iter().enumerate();
        let kept =
            kept.map(|(case, it)| if refused.contains(&case) { "true" } else { it.as_str() });
        let all: Value = kept.chain(["false"]).map(|it| json!({"expression": it})).collect();
        let rule = json!({
            "apiGroups": ["cel.example"], "apiVersions": ["v1"], "resources": ["samples"],
            "operations": ["CREATE"], "resourceNames": [name],
        });
        let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": all});
        let policy = json!({"metadata": {"name": name}, "spec": spec});
        api.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy)
    };
    let first = store(&BTreeSet::new()).json();
    let causes = first["details"]["causes"].as_array().into_iter().flatten();
    let refused: BTreeSet<usize> =
        causes.filter_map(|it| text(&it["field"]).split(['[', ']']).nth(1)?.parse().ok()).collect();
    if !refused.is_empty() {
        store(&refused).success();
    }
    let spec = json!({"policyName": name, "validationActions": ["Deny"]});
    let binding = json!({"metadata": {"name": name}, "spec": spec});
    api.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).success();

    let create = |case| api.post(&format!("{SAMPLES}?dryRun=All"), &sample(&name, case));
    wait::until("the policy is in force", || create(json!(-1)).status == 422);
    let error = |case: usize| {
        let status = create(case.into()).json();
        let message = text(&status["message"]);
        message.split_once("' resulted in error: ").map_or(message, |(_, error)| error).to_owned()
    };
    let errors = (0..validations.len()).map(|case| (!refused.contains(&case)).then(|| error(case)));
    let errors = errors.collect();
    for resource in ["validatingadmissionpolicybindings", "validatingadmissionpolicies"] {
        api.delete(&format!("{ADMISSION}/{resource}/{name}")).success();
    }
    errors
}

fn ask_ravelin(case: usize, validation: &str) -> String {
    let inputs = Inputs { object: (&sample("any", case.into())).into(), ..Inputs::default() };
    match Scope::default().compile(validation) {
        Ok(expression) => {
            let result = Evaluation::new(&inputs, &[], Budget::POLICY).evaluate(&expression);
            result.map_or_else(|error| error.to_string(), |value| format!("{value:?}"))
        }
        Err(error) => format!("refused {error}"),
    }
}

/// Compares what the apiserver stores, which must be most, with plenty of both values and errors.
fn assert_same_results(expressions: &[String]) {
    let (mut values, mut errors, mut different) = (0, 0, Vec::new());
    for batch in expressions.chunks(BATCH) {
        let validations: Vec<_> =
            batch.iter().enumerate().map(|(case, it)| showing(case, it)).collect();
        for (case, theirs) in ask_apiserver(&validations).into_iter().enumerate() {
            let Some(theirs) = theirs else { continue };
            *if theirs.starts_with("no such key: =") { &mut values } else { &mut errors } += 1;
            let ours = ask_ravelin(case, &validations[case]);
            if ours != theirs {
                different
                    .push(format!("{}\n  apiserver: {theirs}\n  Ravelin:   {ours}", batch[case]));
            }
        }
    }
    let total = expressions.len();
    println!("of {total} expressions, {values} gave a value and {errors} an error");
    assert!(different.is_empty(), "{} differ:\n{}", different.len(), different.join("\n"));
    assert!(values > total / 3 && errors > total / 20 && values + errors > total * 3 / 4);
}

#[test]
fn generated_expressions_give_an_apiservers_values_and_errors() {
    assert_same_results(&generator().expressions(6));
}

#[test]
fn generated_patterns_match_and_fail_as_in_go() {
    let mut generator = generator();
    assert_same_results(&Vec::from_iter((0..600).map(|_| generator.search())));
}

#[test]
fn generated_texts_are_parsed_as_by_an_apiserver() {
    assert_same_results(&generator().parsings(60));
}

#[test]
fn what_an_apiserver_finishes_is_finished_and_twice_the_size_is_cancelled_alike() {
    let items = |count| format!("'{}'.split('')", "a".repeat(count));
    let nested = |count| format!("[{}].all(l, l.all(a, l.all(b, a == b)))", items(count));
    let cases = [(nested(400), "no such key: =[true]"), (nested(800), "cost limit exceeded")];
    let validations: Vec<_> =
        cases.iter().enumerate().map(|(case, it)| showing(case, &it.0)).collect();
    for (case, theirs) in ask_apiserver(&validations).into_iter().enumerate() {
        let ours = ask_ravelin(case, &validations[case]);
        assert!(ours.ends_with(cases[case].1), "{ours}");
        assert_eq!(Some(ours), theirs);
    }
}
