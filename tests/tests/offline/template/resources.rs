//! The resources that the template makes, for each set of parameters.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use catalog::Catalog;
use harness::support::check::list;
use harness::{programs, scratch};
use serde_json::{Value, json};
use shared::Endpoint;

use super::stack::{Route, Stack};
use super::{ENDPOINTS, checkout, committed};
use crate::support::{assert_mentions, text};

static PUBLIC: LazyLock<Stack> = LazyLock::new(|| Stack::with(&["Clusters=prod,dev-1"]));
static PRIVATE: LazyLock<Stack> = LazyLock::new(|| {
    Stack::with(&[
        "Clusters=prod",
        "VpcEndpointId=vpce-1",
        "SubnetIds=subnet-1",
        "SecurityGroupIds=sg-1",
        "Architecture=arm64",
        "ReservedConcurrency=20",
        "ProvisionedConcurrency=2",
        "GradualRollout=true",
        "LookupRoleArns=arn:lookup",
        "RegistrarRoleArns=arn:registrar",
    ])
});
static MUTUAL_TLS: LazyLock<Stack> = LazyLock::new(|| {
    let domain = ["DomainName=hooks.example.com", "CertificateArn=arn:c", "HostedZoneId=Z1"];
    Stack::with(&[&["Clusters=prod", "TruststoreUri=s3://b/ca.pem"], &domain[..]].concat())
});

#[test]
fn routes_are_the_endpoints_own_paths_on_either_gateway() {
    PUBLIC.assert_routes("HttpApi", ENDPOINTS.iter().map(Route::of));
    PRIVATE.assert_routes("RestApi", ENDPOINTS.iter().map(Route::of));
    assert!(PUBLIC.ids("AWS::ApiGateway::RestApi").is_empty());
    assert!(PRIVATE.ids("AWS::ApiGatewayV2::Api").is_empty());
}

#[test]
fn a_switch_removes_its_function_and_its_route() {
    for parity in [0, 1] {
        let (off, on): (Vec<_>, Vec<_>) =
            ENDPOINTS.iter().enumerate().partition(|(at, _)| at % 2 == parity);
        let switches: Vec<_> =
            off.iter().map(|(_, e)| format!("{}=false", e.template_name())).collect();
        let stack = Stack::with(&switches.iter().map(String::as_str).collect::<Vec<_>>());
        stack.assert_routes("HttpApi", on.iter().map(|(_, endpoint)| Route::of(endpoint)));
        assert_eq!(stack.ids("AWS::Lambda::Function").len(), on.len() + 1);
        let checked = stack.properties("ConfigurationCheck")["Switches"].take();
        for (at, endpoint) in ENDPOINTS.iter().enumerate() {
            assert_eq!(checked[endpoint.template_name()], (at % 2 != parity).to_string());
        }
        stack.resources().for_each(|(id, _)| drop(stack.needs(id)));
    }
}

#[test]
fn each_role_reaches_its_own_logs_and_secrets_and_nothing_else() {
    let secrets = "arn:aws:secretsmanager:us-east-1:123456789012:secret:ravelin";
    let names =
        ENDPOINTS.iter().map(|endpoint| (endpoint.template_name(), "kubeconfig", "arn:lookup"));
    for (name, folder, assumed) in
        names.chain([("Registrar".to_owned(), "registrar", "arn:registrar")])
    {
        let (role, logs) = (format!("{name}Role"), format!("{name}Logs"));
        let function = PUBLIC.properties(&format!("{name}Function"));
        assert_eq!(function["Role"], json!({"Fn::GetAtt": [role, "Arn"]}));
        assert_eq!(function["LoggingConfig"]["LogGroup"]["Ref"], logs);
        assert_eq!(PUBLIC.properties(&logs)["RetentionInDays"], "30");

        let mut expected = vec![
            json!({"Effect": "Allow", "Action": ["logs:CreateLogStream", "logs:PutLogEvents"], "Resource": {"Fn::GetAtt": [logs, "Arn"]}}),
            json!({"Effect": "Allow", "Action": "secretsmanager:GetSecretValue", "Resource": format!("{secrets}/{folder}/*")}),
        ];
        assert_eq!(PUBLIC.statements(&role), json!(expected));
        assert_eq!(PUBLIC.properties(&role).get("ManagedPolicyArns"), None);

        expected
            .push(json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": [assumed]}));
        assert_eq!(PRIVATE.statements(&role), json!(expected));
        assert_eq!(PRIVATE.properties(&role)["ManagedPolicyArns"], json!([{"Ref": "VpcPolicy"}]));
    }
}

#[test]
fn further_policies_give_each_role_the_permissions_that_its_endpoint_declares() {
    let mut given = BTreeSet::new();
    for id in PUBLIC.ids("AWS::IAM::Policy") {
        let policy = PUBLIC.properties(id);
        for statement in list(&policy["PolicyDocument"]["Statement"]) {
            assert_eq!(statement["Effect"], "Allow");
            for action in list(&statement["Action"]) {
                given.extend(list(&policy["Roles"]).iter().map(|role| {
                    [&role["Ref"], action, &statement["Resource"]].map(|it| text(it).to_owned())
                }));
            }
        }
    }

    let mut declared = BTreeSet::new();
    for endpoint in ENDPOINTS.iter() {
        let role = format!("{}Role", endpoint.template_name());
        for permission in endpoint.aws_permissions {
            let resource = PUBLIC.resolve(&json!({"Fn::Sub": permission.resource}));
            let actions = permission.actions.iter();
            declared.extend(
                actions.map(|&it| [role.clone(), it.to_owned(), text(&resource).to_owned()]),
            );
        }
    }
    assert_eq!(given, declared);

    let tokens = "arn:aws:secretsmanager:us-east-1:123456789012:secret:ravelin/dispatch/*";
    let readers = given.iter().filter(|[.., resource]| resource == tokens).map(|[role, ..]| role);
    assert_eq!(Vec::from_iter(readers), ["DispatchMutateRole", "DispatchValidateRole"]);

    let actions = |role: &str| {
        Vec::from_iter(given.iter().filter(|[it, ..]| it == role).map(|[_, action, _]| &**action))
    };
    let both = [
        "ecr:BatchGetImage",
        "ecr:GetAuthorizationToken",
        "secretsmanager:GetSecretValue",
        "sts:AssumeRole",
    ];
    assert_eq!(actions("ImagePinRole"), both);
    assert_eq!(
        Vec::from_iter(actions("ImagePolicyRole").into_iter().filter(|it| !both.contains(it))),
        [
            "ecr:DescribeImageScanFindings",
            "ecr:GetDownloadUrlForLayer",
            "inspector2:ListCoverage",
            "inspector2:ListFindings"
        ]
    );
}

#[test]
fn sam_and_cargo_lambda_tell_the_functions_every_section() {
    let sections = Catalog::builtin().sections();
    let names = Vec::from_iter(sections.known().iter().map(|section| section.name)).join(",");
    let variables = PUBLIC.properties("PodSecurityFunction")["Environment"]["Variables"].take();
    assert_eq!(variables["RAVELIN_SECTIONS"], names);
    let manifest = scratch::read(&programs::repository().join("Cargo.toml"));
    assert_mentions(&manifest, &format!("\nRAVELIN_SECTIONS = \"{names}\"\n"));
}

#[test]
fn the_check_comes_first_and_a_registration_last() {
    assert_eq!(PUBLIC.ids("Custom::RavelinRegistration"), ["Registrationdev1", "Registrationprod"]);
    for stack in [&*PUBLIC, &PRIVATE, &MUTUAL_TLS] {
        stack.resources().for_each(|(id, _)| drop(stack.needs(id)));
        for endpoint in ENDPOINTS.iter() {
            assert!(
                stack
                    .needs(&format!("{}Function", endpoint.template_name()))
                    .contains("ConfigurationCheck")
            );
        }
        let before = stack.needs("Registrationprod");
        let on_the_way = ["AWS::Lambda::", "AWS::ApiGateway", "AWS::Route53::"];
        for (id, resource) in stack.resources() {
            if on_the_way.iter().any(|service| text(&resource["Type"]).starts_with(service))
                && !["RegistrarFunctionAliaslive", "ExpirySchedulePermission"].contains(&id)
            {
                assert!(before.contains(id), "a hook could outlive {id}");
            }
        }
    }
}

#[test]
fn a_change_of_code_configuration_or_parameters_alone_is_checked_and_publishes_versions() {
    // SAM sees a parameter change only through AWS::LanguageExtensions, as SAM's guide says.
    let unchanged = Stack::from("inlined", &committed(), &[]);
    let mut before = unchanged.ids("AWS::Lambda::Version");
    before.retain(|id| !id.starts_with("Registrar"));
    assert_eq!(before.len(), ENDPOINTS.len());
    let edited = |file, old, new| {
        Stack::from("inlined", &checkout(file, old, new).join("template.yaml"), &[])
    };
    let revision = |stack: &Stack| stack.properties("ConfigurationCheck")["Revision"].take();
    for changed in [
        edited("template.yaml", "CodeUri: .", "CodeUri: s3://artifacts/next"),
        edited("config/ravelin.yaml", "baseline", "restricted"),
        Stack::from("inlined", &committed(), &["MemorySize=512"]),
    ] {
        assert!(changed.ids("AWS::Lambda::Version").iter().all(|id| !before.contains(id)));
        assert_ne!(revision(&changed), revision(&unchanged));
    }
    // Or else it could not be set for a cluster that is gone.
    let forced = Stack::with(&["Clusters=prod,dev-1", "ForceDelete=true"]);
    let mut registration = forced.properties("Registrationprod");
    registration["ForceDelete"] = json!("false");
    assert_eq!(registration, PUBLIC.properties("Registrationprod"));
}

#[test]
fn the_registrar_gets_nothing_that_is_meant_for_the_endpoints() {
    let (function, alias) = ("RegistrarFunction", "RegistrarFunctionAliaslive");
    assert_eq!(PRIVATE.properties(function).get("ReservedConcurrentExecutions"), None);
    assert_eq!(PRIVATE.properties(alias).get("ProvisionedConcurrencyConfig"), None);
    assert_eq!(PRIVATE.properties(function)["Layers"].as_array().map(Vec::len), Some(1));
    assert_eq!(PRIVATE.ids("AWS::CodeDeploy::DeploymentGroup").len(), ENDPOINTS.len());
}

#[test]
fn the_rights_to_network_interfaces_are_denied_to_every_functions_code() {
    let denial = &PRIVATE.properties("VpcPolicy")["PolicyDocument"]["Statement"][1];
    let by_code = json!({"ArnLike": {"lambda:SourceFunctionArn": "arn:aws:lambda:*:*:function:*"}});
    assert_eq!(
        *denial,
        json!({"Effect": "Deny", "Action": "ec2:*", "Resource": "*", "Condition": by_code})
    );
}

#[test]
fn a_cluster_is_registered_with_the_gateways_own_address() {
    for (stack, url) in [
        (&*PUBLIC, "https://${HttpApi}.execute-api.us-east-1.amazonaws.com"),
        (&PRIVATE, "https://${RestApi}-vpce-1.execute-api.us-east-1.amazonaws.com/live"),
    ] {
        let url = json!({"Fn::Sub": url});
        assert_eq!(stack.properties("Registrationprod")["Url"], url);
        assert_eq!(stack.resolve(&stack.template["Outputs"]["Url"]["Value"]), url);
    }
}

#[test]
fn a_private_stack_is_open_to_its_endpoint_only_and_rolls_back_on_every_alarm_about_reviews() {
    let api = PRIVATE.properties("RestApi");
    assert_eq!(
        api["EndpointConfiguration"],
        json!({"Types": ["PRIVATE"], "VpcEndpointIds": ["vpce-1"]})
    );
    let policy = &api["Body"]["x-amazon-apigateway-policy"]["Statement"];
    assert_eq!(policy.as_array().map(Vec::len), Some(1));
    assert_eq!(policy[0]["Condition"], json!({"StringEquals": {"aws:SourceVpce": "vpce-1"}}));
    assert_eq!(
        PRIVATE.properties("RestApiliveStage")["MethodSettings"][0]["ThrottlingRateLimit"],
        "500"
    );

    let alarms = PRIVATE.ids("AWS::CloudWatch::Alarm").into_iter().map(|id| PRIVATE.properties(id));
    let alarms: Vec<_> =
        alarms.inspect(|a| assert_eq!(a["AlarmActions"], json!([{"Ref": "AlarmTopic"}]))).collect();
    let names = alarms.iter().map(|alarm| &alarm["AlarmName"]);
    let names = Vec::from_iter(names.filter(|name| *name != "ravelin-expiring-exceptions"));
    for name in ENDPOINTS.iter().map(Endpoint::template_name) {
        let function = PRIVATE.properties(&format!("{name}Function"));
        assert_eq!(function["Environment"]["Variables"]["RAVELIN_EXPOSURE"], "private");
        assert_eq!(
            function["VpcConfig"],
            json!({"SubnetIds": ["subnet-1"], "SecurityGroupIds": ["sg-1"]})
        );
        assert_eq!(
            (&function["Architectures"], &function["ReservedConcurrentExecutions"]),
            (&json!(["arm64"]), &json!("20"))
        );
        let alias = PRIVATE.properties(&format!("{name}FunctionAliaslive"));
        assert_eq!(alias["ProvisionedConcurrencyConfig"]["ProvisionedConcurrentExecutions"], "2");
        let watched = PRIVATE.properties(&format!("{name}FunctionDeploymentGroup"))["AlarmConfiguration"]["Alarms"].take();
        assert_eq!(watched, names.iter().map(|name| json!({"Name": name})).collect::<Value>());
    }
}

#[test]
fn a_public_stack_trusts_no_one_and_logs_no_path() {
    let variables = PUBLIC.properties("PodSecurityFunction")["Environment"]["Variables"].take();
    assert_eq!(variables["RAVELIN_EXPOSURE"], "internet");
    let shipped =
        Catalog::builtin().load(Some(&programs::repository().join("config/ravelin.yaml")));
    assert!(shipped.expect("the shipped configuration is valid").clusters().is_empty());

    let stage = PUBLIC.properties("HttpApiApiGatewayDefaultStage");
    assert_eq!(stage["DefaultRouteSettings"]["ThrottlingRateLimit"], "500");
    assert!(!text(&stage["AccessLogSettings"]["Format"]).to_lowercase().contains("path"));
    let logs = PUBLIC.properties("AccessLogs")["LogGroupName"].take();
    assert_eq!(logs["Fn::Sub"], "/aws/vendedlogs/ravelin/${HttpApi}");
    assert!(PUBLIC.ids("AWS::CodeDeploy::DeploymentGroup").is_empty());
    let dashboard = PUBLIC.properties("Dashboard");
    let widgets: Value = serde_json::from_str(text(&dashboard["DashboardBody"]["Fn::Sub"]))
        .expect("a dashboard is JSON");
    assert!(widgets.to_string().contains("ravelin_failures_total"));
}

#[test]
fn mutual_tls_closes_the_default_endpoint() {
    let is_closed = |stack: &Stack| {
        let server = &stack.properties("HttpApi")["Body"]["servers"][0];
        server["x-amazon-apigateway-endpoint-configuration"]["disableExecuteApiEndpoint"] == true
    };
    assert_eq!((is_closed(&MUTUAL_TLS), is_closed(&PUBLIC)), (true, false));
    assert_eq!(
        MUTUAL_TLS.properties("Domain")["MutualTlsAuthentication"]["TruststoreUri"],
        "s3://b/ca.pem"
    );
    assert_eq!(MUTUAL_TLS.properties("ConfigurationCheck")["Gateway"], "mutual-tls");
    assert_eq!(MUTUAL_TLS.properties("Registrationprod")["Url"], "https://hooks.example.com");
    assert_eq!(
        MUTUAL_TLS.resolve(&MUTUAL_TLS.template["Outputs"]["Url"]["Value"]),
        "https://hooks.example.com"
    );
}

/// A new account may have ten instances in all, of which none can be reserved.
#[test]
fn a_first_deployment_reserves_no_instances() {
    assert_eq!(PUBLIC.properties("PodSecurityFunction").get("ReservedConcurrentExecutions"), None);
    let alias = PUBLIC.properties("PodSecurityFunctionAliaslive");
    assert_eq!(alias.get("ProvisionedConcurrencyConfig"), None);
}
