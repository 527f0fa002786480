//! What an update from the released template would replace, by AWS's own schemas.

use std::collections::BTreeSet;

use harness::support::check::list;
use harness::{process, programs, scratch};
use serde_json::Value;

use super::checkout;
use super::stack::Stack;
use crate::support::text;

/// SAM puts a digest of their content into the logical ids of these.
const VERSIONED: [&str; 3] =
    ["AWS::Lambda::Version", "AWS::Lambda::LayerVersion", "AWS::ApiGateway::Deployment"];

fn replaced(parameters: &[&str]) -> Vec<String> {
    let released = checkout("", "", "").join("template.yaml");
    let stored = programs::repository().join("tests/compatibility/stored/template.yaml");
    scratch::write(&released, scratch::read(&stored));
    let (old, new) = (Stack::from("inlined", &released, parameters), Stack::with(parameters));
    let lasting = old.resources().filter(|(_, it)| !VERSIONED.contains(&text(&it["Type"])));
    let lasting: Vec<_> =
        lasting.filter(|(_, it)| text(&it["Type"]).starts_with("AWS::")).collect();

    let kinds = BTreeSet::from_iter(lasting.iter().map(|(_, it)| text(&it["Type"])));
    let oracle = programs::repository().join("tests/oracles/create_only.py");
    let printed = process::run(programs::sam_python().arg(oracle).args(kinds)).success();
    let create_only: Value = serde_json::from_str(&printed).expect("it prints JSON");

    let is_replaced = |id: &str, old: &Value| {
        let pointers = list(&create_only[text(&old["Type"])]).iter();
        pointers.map(|it| text(it).trim_start_matches("/properties")).any(|pointer| {
            old["Properties"].pointer(pointer) != new.properties(id).pointer(pointer)
        })
    };
    lasting.iter().filter(|(id, old)| is_replaced(id, old)).map(|it| it.0.to_owned()).collect()
}

#[test]
fn an_update_replaces_only_the_access_logs_and_keeps_what_they_hold() {
    let domain = ["DomainName=hooks.example.com", "CertificateArn=arn:c", "HostedZoneId=Z1"];
    assert_eq!(replaced(&domain), ["AccessLogs"]);
    assert_eq!(
        Stack::with(&[]).template["Resources"]["AccessLogs"]["UpdateReplacePolicy"],
        "Retain"
    );
    assert_eq!(replaced(&["VpcEndpointId=vpce-1", "GradualRollout=true"]), [""; 0]);
}
