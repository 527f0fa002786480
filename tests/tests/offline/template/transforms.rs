//! The template asks as little as it can of `AWS::LanguageExtensions`, which only AWS can run.

use serde_json::Value;

use super::stack::{Route, Stack, expand};
use super::{ENDPOINTS, committed};

#[test]
fn the_transform_has_one_loop_to_expand_and_nothing_to_trip_over() {
    let text = expand("parsed", &committed(), &[]);
    assert_eq!(text.matches("Fn::ForEach").count(), 1);
    for key in [r#""Events""#, r#""IgnoreGlobals""#] {
        assert!(!text.contains(key), "{key} must reach SAM's transform untouched, and may not");
    }

    // It takes a map whose first key is Condition for a reference to a condition.
    let resources = text.split_once(r#""Resources": "#).expect("there are resources").1;
    assert!(resources.contains(r#", "Condition": {"#));
    assert!(!resources.contains(r#"{"Condition""#));
}

/// The SAM CLI's transform compares as text. AWS's is reported not to.
#[test]
fn no_condition_compares_a_number() {
    let template: Value = serde_json::from_str(&expand("parsed", &committed(), &[])).unwrap();
    let conditions = template["Conditions"].to_string();
    let parameters = template["Parameters"].as_object().expect("there are parameters");
    let is_compared = |name: &str| conditions.contains(&format!(r#"Equals":[{{"Ref":"{name}"}}"#));
    let compared: Vec<_> = parameters.iter().filter(|(name, _)| is_compared(name)).collect();
    assert!(!compared.is_empty());
    for (name, parameter) in compared {
        assert_eq!(parameter["Type"], "String", "{name}");
    }
}

#[test]
fn the_stack_is_the_same_whether_or_not_the_transform_resolves_conditions() {
    let lasting = |stack: &Stack| {
        let versioned = ["Version", "Deployment"];
        let resources = stack.resources().map(|(id, it)| (id.to_owned(), it["Type"].to_string()));
        Vec::from_iter(
            resources.filter(|it| !versioned.iter().any(|end| it.1.ends_with(&format!("{end}\"")))),
        )
    };
    for (api, gateway) in [("HttpApi", "VpcEndpointId="), ("RestApi", "VpcEndpointId=vpce-1")] {
        let parameters = [gateway, "Clusters=prod", "PodSecurity=false", "GradualRollout=true"];
        let [plain, inlined] =
            ["plain", "inlined"].map(|mode| Stack::from(mode, &committed(), &parameters));
        assert_eq!(lasting(&plain), lasting(&inlined));
        plain.assert_routes(api, ENDPOINTS[1..].iter().map(Route::of));
        let paths = |stack: &Stack| {
            let paths = stack.properties(api)["Body"]["paths"].take();
            Vec::from_iter(paths.as_object().into_iter().flatten().map(|it| it.0.clone()))
        };
        assert_eq!(paths(&plain), paths(&inlined));
        assert_eq!(
            inlined.properties("RegistrarFunction")["Layers"].as_array().map(Vec::len),
            Some(1)
        );
    }
}
