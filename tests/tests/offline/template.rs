//! `template.yaml`, as CloudFormation sees it after both transforms.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use catalog::Catalog;
use harness::support::check::list;
use harness::{process, programs, scratch};
use serde_json::{Value, json};
use shared::Endpoint;

use crate::support::{assert_mentions, text};

static ENDPOINTS: LazyLock<Vec<Endpoint>> =
    LazyLock::new(|| Catalog::builtin().endpoints().to_vec());

struct Stack {
    template: Value,
    parameters: Vec<String>,
}

impl Stack {
    fn with(parameters: &[&str]) -> Self {
        Self::from(&programs::repository().join("template.yaml"), parameters)
    }

    /// Every endpoint is on, unless `parameters` say otherwise.
    fn from(template: &Path, parameters: &[&str]) -> Self {
        let switches =
            ENDPOINTS.iter().map(|endpoint| format!("{}=true", endpoint.template_name()));
        let parameters: Vec<_> = switches.chain(parameters.iter().map(|&p| p.to_owned())).collect();
        let script = programs::repository().join("scripts/lib/expand_template.py");
        let output =
            process::run(programs::sam_python().arg(script).arg(template).args(&parameters));
        let expanded = output.success();
        assert!(!expanded.contains("null"), "CloudFormation refuses a null anywhere: {expanded}");
        Self { template: serde_json::from_str(&expanded).expect("it prints JSON"), parameters }
    }

    fn holds(&self, condition: &Value) -> bool {
        let (function, arguments) = match condition.as_object().and_then(|map| map.iter().next()) {
            Some(call) => call,
            None => return self.holds(&self.template["Conditions"][text(condition)]),
        };
        match function.as_str() {
            "Condition" => self.holds(arguments),
            "Fn::Equals" => arguments[0] == arguments[1],
            "Fn::Not" => !self.holds(&arguments[0]),
            "Fn::And" => self.holds(&arguments[0]) && self.holds(&arguments[1]),
            other => panic!("no condition used {other} when this was written"),
        }
    }

    /// With conditions and parameters applied. What is left out becomes null, or is dropped.
    fn resolve(&self, value: &Value) -> Value {
        if let Some(choice) = value.get("Fn::If") {
            return self.resolve(&choice[if self.holds(&choice[0]) { 1 } else { 2 }]);
        }
        match (value, value["Ref"].as_str()) {
            (_, Some("AWS::NoValue")) => Value::Null,
            (_, Some(name)) if self.template["Parameters"].get(name).is_some() => {
                let given =
                    self.parameters.iter().rev().find_map(|p| p.strip_prefix(&format!("{name}=")));
                given.map_or_else(
                    || self.template["Parameters"][name]["Default"].clone(),
                    Value::from,
                )
            }
            (Value::Array(items), _) => items.iter().map(|item| self.resolve(item)).collect(),
            (Value::Object(fields), _) => {
                let fields = fields.iter().map(|(key, value)| (key.clone(), self.resolve(value)));
                Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
            }
            _ => value.clone(),
        }
    }

    /// The resources that would be created.
    fn resources(&self) -> impl Iterator<Item = (&str, Value)> {
        let all = self.template["Resources"].as_object().into_iter().flatten();
        all.filter(|(_, resource)| resource.get("Condition").is_none_or(|name| self.holds(name)))
            .map(|(id, resource)| (id.as_str(), self.resolve(resource)))
    }

    fn ids(&self, kind: &str) -> Vec<&str> {
        self.resources()
            .filter(|(_, resource)| resource["Type"] == kind)
            .map(|(id, _)| id)
            .collect()
    }

    #[track_caller]
    fn properties(&self, id: &str) -> Value {
        let found = self.resources().find(|(other, _)| *other == id);
        found.unwrap_or_else(|| panic!("{id} is not created")).1["Properties"].take()
    }

    /// Everything that has to exist before `id`. It fails on a cycle or a dangling reference.
    fn needs(&self, id: &str) -> BTreeSet<String> {
        let (mut needed, mut pending) = (BTreeSet::new(), vec![id.to_owned()]);
        while let Some(next) = pending.pop() {
            self.properties(&next);
            let mut names = Vec::new();
            references(&self.resolve(&self.template["Resources"][&next]), &mut names);
            names.retain(|name| {
                !name.starts_with("AWS::") && !name.starts_with("__") && name != "ConfigName"
            });
            assert!(!names.iter().any(|name| name == id), "{id} depends on itself, through {next}");
            pending.extend(names.into_iter().filter(|name| needed.insert(name.clone())));
        }
        needed
    }

    fn statements(&self, role: &str) -> Value {
        self.properties(role)["Policies"][0]["PolicyDocument"]["Statement"].take()
    }

    /// Each route must lead to its endpoint's alias, and be allowed to.
    fn assert_routes(&self, api: &str, expected: &[&Endpoint]) {
        let paths = self.properties(api)["Body"]["paths"].take();
        assert_eq!(paths.as_object().map(serde_json::Map::len), Some(expected.len()), "{paths}");
        for endpoint in expected {
            let function = format!("{}Function", endpoint.template_name());
            let binary =
                &self.template["Resources"][&function]["Metadata"]["BuildProperties"]["Binary"];
            assert_eq!(binary, endpoint.name);

            let route = &paths[format!("{}/{{proxy+}}", endpoint.path)];
            assert_eq!(
                route.as_object().map(serde_json::Map::len),
                Some(1),
                "{}: {route}",
                endpoint.name
            );
            let uri = text(&route["post"]["x-amazon-apigateway-integration"]["uri"]["Fn::Sub"]);
            assert!(
                uri.ends_with(&format!("/functions/${{{function}Aliaslive}}/invocations")),
                "{uri}"
            );

            let ids = self.ids("AWS::Lambda::Permission");
            let own: Vec<_> = ids.into_iter().filter(|id| id.starts_with(&function)).collect();
            let [permission] = own[..] else { panic!("{function} has the permissions {own:?}") };
            let permission = self.properties(permission);
            assert_eq!(permission["FunctionName"]["Ref"], format!("{function}Aliaslive"));
            let source = &permission["SourceArn"]["Fn::Sub"];
            assert!(text(&source[0]).ends_with(&format!("/POST{}/*", endpoint.path)), "{source}");
            assert_eq!(source[1]["__ApiId__"]["Ref"], api);
        }
    }
}

fn references(value: &Value, names: &mut Vec<String>) {
    let fields = value.as_object().into_iter().flatten();
    for (key, value) in fields {
        let first = value.as_str().or_else(|| value[0].as_str()).unwrap_or_default();
        match key.as_str() {
            "Ref" | "Fn::GetAtt" | "DependsOn" => names.push(first.to_owned()),
            "Fn::Sub" => {
                let variables =
                    first.split("${").skip(1).filter_map(|rest| rest.split(['}', '.']).next());
                names.extend(variables.map(str::to_owned));
            }
            _ => {}
        }
        references(value, names);
    }
    value.as_array().into_iter().flatten().for_each(|item| references(item, names));
}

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
    let all: Vec<_> = ENDPOINTS.iter().collect();
    PUBLIC.assert_routes("HttpApi", &all);
    PRIVATE.assert_routes("RestApi", &all);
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
        stack.assert_routes(
            "HttpApi",
            &on.iter().map(|(_, endpoint)| *endpoint).collect::<Vec<_>>(),
        );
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
            let actions = statement["Action"].as_array().cloned();
            for action in actions.unwrap_or_else(|| vec![statement["Action"].clone()]) {
                given.extend(list(&policy["Roles"]).iter().map(|role| {
                    [&role["Ref"], &action, &statement["Resource"]].map(|it| text(it).to_owned())
                }));
            }
        }
    }

    let pseudo_parameters = [
        ("${AWS::Partition}", "aws"),
        ("${AWS::Region}", "us-east-1"),
        ("${AWS::AccountId}", "123456789012"),
        ("${AWS::StackName}", "ravelin"),
    ];
    let mut declared = BTreeSet::new();
    for endpoint in ENDPOINTS.iter() {
        let role = format!("{}Role", endpoint.template_name());
        for permission in endpoint.aws_permissions {
            let resource = pseudo_parameters
                .iter()
                .fold(permission.resource.to_owned(), |arn, (name, value)| {
                    arn.replace(name, value)
                });
            let actions = permission.actions.iter();
            declared.extend(actions.map(|&it| [role.clone(), it.to_owned(), resource.clone()]));
        }
    }
    assert_eq!(given, declared);

    let tokens = "arn:aws:secretsmanager:us-east-1:123456789012:secret:ravelin/dispatch/*";
    let readers = given.iter().filter(|[.., resource]| resource == tokens).map(|[role, ..]| role);
    assert_eq!(Vec::from_iter(readers), ["DispatchMutateRole", "DispatchValidateRole"]);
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
                && id != "RegistrarFunctionAliaslive"
            {
                assert!(before.contains(id), "a hook could outlive {id}");
            }
        }
    }
}

/// A copy of what `sam deploy` reads, with one text replaced in `edited`.
fn checkout(edited: &str, old: &str, new: &str) -> PathBuf {
    let folder = scratch::folder("stack");
    std::fs::create_dir(folder.join("config")).expect("the scratch folder is writable");
    for file in ["template.yaml", "samconfig.toml", "config/ravelin.yaml"] {
        let text = scratch::read(&programs::repository().join(file));
        let text = if file == edited { text.replace(old, new) } else { text };
        scratch::write(&folder.join(file), text);
    }
    folder
}

#[test]
fn a_change_of_code_configuration_or_parameters_alone_is_checked_and_publishes_versions() {
    let mut before = PUBLIC.ids("AWS::Lambda::Version");
    before.retain(|id| !id.starts_with("Registrar"));
    assert_eq!(before.len(), ENDPOINTS.len());
    let edited = |file, old, new| Stack::from(&checkout(file, old, new).join("template.yaml"), &[]);
    let revision = |stack: &Stack| stack.properties("ConfigurationCheck")["Revision"].take();
    for changed in [
        edited("template.yaml", "CodeUri: .", "CodeUri: s3://artifacts/next"),
        edited("config/ravelin.yaml", "baseline", "restricted"),
        Stack::with(&["MemorySize=512"]),
    ] {
        assert!(changed.ids("AWS::Lambda::Version").iter().all(|id| !before.contains(id)));
        assert_ne!(revision(&changed), revision(&PUBLIC));
    }
    // Or else it could not be set for a cluster that is gone.
    let forced = Stack::with(&["Clusters=prod,dev-1", "ForceDelete=true"]);
    let mut registration = forced.properties("Registrationprod");
    registration["ForceDelete"] = json!("false");
    assert_eq!(registration, PUBLIC.properties("Registrationprod"));
}

#[test]
fn sam_deploys_only_a_build_and_under_the_name_that_onboard_assumes() {
    let folder = checkout("", "", "");
    let deploy = || {
        let mut sam = programs::command(programs::tool("sam"));
        process::run(sam.current_dir(&folder).args(["deploy", "--guided"]))
    };
    assert_mentions(&deploy().failure(1), "Template file not found");

    let build = folder.join(".aws-sam/build");
    std::fs::create_dir_all(&build).expect("the scratch folder is writable");
    scratch::write(&build.join("template.yaml"), scratch::read(&folder.join("template.yaml")));
    assert_mentions(&deploy().stdout, "Stack Name [ravelin]");
}

/// The SAM CLI's transform compares as text. AWS's is reported not to.
#[test]
fn no_condition_compares_a_number() {
    let template = scratch::read(&programs::repository().join("template.yaml"));
    let parameters = PUBLIC.template["Parameters"].as_object().expect("there are parameters");
    let compared: Vec<_> = parameters
        .iter()
        .filter(|(name, _)| template.contains(&format!("!Equals [!Ref {name},")))
        .collect();
    assert!(!compared.is_empty());
    for (name, parameter) in compared {
        assert_eq!(parameter["Type"], "String", "{name}");
    }
}

#[test]
fn the_registrar_gets_nothing_that_is_meant_for_the_endpoints() {
    let (function, alias) = ("RegistrarFunction", "RegistrarFunctionAliaslive");
    assert_eq!(PRIVATE.properties(function).get("ReservedConcurrentExecutions"), None);
    assert_eq!(PRIVATE.properties(alias).get("ProvisionedConcurrencyConfig"), None);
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
        assert_eq!(stack.properties("Registrationprod")["Url"], url);
        assert_eq!(stack.template["Outputs"]["Url"]["Value"], url);
    }
}

#[test]
fn a_private_stack_is_open_to_its_endpoint_only_and_rolls_back_on_every_alarm() {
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
    let names: Vec<_> = alarms
        .iter()
        .map(|alarm| text(&alarm["AlarmName"]).replace("ravelin", "${AWS::StackName}"))
        .collect();
    for name in ENDPOINTS.iter().map(Endpoint::template_name) {
        let function = PRIVATE.properties(&format!("{name}Function"));
        assert_eq!(function["Environment"]["Variables"]["RAVELIN_EXPOSURE"], "private");
        assert_eq!(
            function["VpcConfig"],
            json!({"SubnetIds": "subnet-1", "SecurityGroupIds": "sg-1"})
        );
        assert_eq!(
            (&function["Architectures"], &function["ReservedConcurrentExecutions"]),
            (&json!(["arm64"]), &json!("20"))
        );
        let alias = PRIVATE.properties(&format!("{name}FunctionAliaslive"));
        assert_eq!(alias["ProvisionedConcurrencyConfig"]["ProvisionedConcurrentExecutions"], "2");
        let watched = PRIVATE.properties(&format!("{name}FunctionDeploymentGroup"))["AlarmConfiguration"]["Alarms"].take();
        assert_eq!(
            watched,
            names.iter().map(|name| json!({"Name": {"Fn::Sub": name}})).collect::<Value>()
        );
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
    assert!(PUBLIC.ids("AWS::CodeDeploy::DeploymentGroup").is_empty());
    let dashboard = PUBLIC.properties("Dashboard");
    let widgets: Value =
        serde_json::from_str(text(&dashboard["DashboardBody"])).expect("a dashboard is JSON");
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
    assert_eq!(MUTUAL_TLS.template["Outputs"]["Url"]["Value"], "https://hooks.example.com");
}
