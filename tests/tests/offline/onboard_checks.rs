//! The checks of `onboard` that need no cluster. What AWS would say is handed in, as the steps do.

use harness::process::Output;
use harness::scratch;
use harness::support::onboard::{Checkout, with_cluster_settings};
use serde_json::{Value, json};

use crate::support::*;

const ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/shop";
const ENDPOINT: &str = "https://0A1B.gr7.eu-west-1.eks.amazonaws.com";

/// Runs `code` with the variables of `onboard`'s steps, and `input` on its standard input.
fn check(checkout: &Checkout, code: &str, input: &Value) -> Output {
    scratch::write(&checkout.folder.join("input"), input.to_string());
    checkout.with_variables(&checkout.onboard(&[]).success(), &format!("{code} <input"))
}

fn stack(parameters: &[(&str, &str)]) -> Value {
    let parameters = [&[("PodSecurity", "true")], parameters].concat().into_iter();
    let parameters = parameters.map(|(k, v)| json!({"ParameterKey": k, "ParameterValue": v}));
    json!({
        "StackId": "arn:aws:cloudformation:us-east-1:111122223333:stack/hooks/1",
        "StackStatus": "UPDATE_COMPLETE",
        "Parameters": parameters.collect::<Vec<_>>(),
        "Outputs": [{"OutputKey": "Url", "OutputValue": "https://gateway", "Description": "-"}],
    })
}

fn set_parameters(checkout: &Checkout, overrides: &str) {
    let text = format!("[default.deploy.parameters]\nparameter_overrides = '{overrides}'\n");
    scratch::write(&checkout.samconfig(), text);
}

#[test]
fn the_stack_must_be_this_checkouts_and_able_to_take_the_deployment() {
    let checkout = Checkout::new(&no_cluster());
    let code = r#"internal check-stack prod --add="$entry" --stack=hooks --region=us-east-1 --account=111122223333"#;
    let outcome = |stack: &Value| check(&checkout, code, stack);
    assert_eq!(outcome(&stack(&[])).success(), "false https://gateway\n");
    assert_eq!(outcome(&stack(&[("Clusters", "prod")])).success(), "true https://gateway\n");

    let other = |patch| merged(stack(&[]), patch);
    let foreign = "arn:aws:cloudformation:us-east-1:444455556666:stack/hooks/1";
    for (stack, cause) in [
        (other(json!({"StackId": foreign})), "use the stack's credentials"),
        (other(json!({"StackStatus": "UPDATE_IN_PROGRESS"})), "wait until that has ended"),
        (other(json!({"StackStatus": "UPDATE_ROLLBACK_FAILED"})), "continue-update-rollback"),
        (other(json!({"Outputs": null})), "is not Ravelin's"),
        (stack(&[("Clusters", "a,prod,b")]), "of account 111122223333 has [a, b]"),
        (stack(&[("ControllerMesh", "true")]), "the parameter ControllerMesh is true"),
    ] {
        assert_mentions(&outcome(&stack).failure(1), cause);
    }
    assert!(!checkout.samconfig().exists());

    set_parameters(&checkout, "ControllerMesh=false");
    outcome(&stack(&[("ControllerMesh", "true")])).success();
}

#[test]
fn the_functions_must_be_able_to_use_an_eks_cluster() {
    let settings = json!({"server": ENDPOINT.to_lowercase()});
    let checkout = Checkout::new(&with_cluster_settings(&no_cluster(), settings));
    let described = json!({
        "arn": ARN,
        "status": "ACTIVE",
        "endpoint": ENDPOINT,
        "certificateAuthority": {"data": "b3RoZXI="},
        "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"},
        "resourcesVpcConfig": {"endpointPublicAccess": true, "publicAccessCidrs": ["0.0.0.0/0"]},
    });
    let outcome = |stack: Value, patch: Value| {
        let input = json!([stack, merged(described.clone(), patch)]);
        check(&checkout, &format!("internal check-eks {ARN}"), &input)
    };
    outcome(stack(&[]), json!({})).success();

    let limited = json!({"resourcesVpcConfig": {"publicAccessCidrs": ["192.0.2.0/24"]}});
    let private = json!({"endpointPublicAccess": false, "endpointPrivateAccess": true});
    let private = json!({"resourcesVpcConfig": private});
    for (patch, cause) in [
        (json!({"arn": ARN.replace("1111", "4444")}), "use those of that account"),
        (json!({"status": "CREATING"}), "wait until it is ACTIVE"),
        (json!({"endpoint": "https://other.example"}), "give the right --context"),
        (json!({"accessConfig": {"authenticationMode": "CONFIG_MAP"}}), "update-cluster-config"),
        (limited.clone(), "admits only 192.0.2.0/24"),
        (private.clone(), "only a private endpoint"),
    ] {
        assert_mentions(&outcome(stack(&[("SubnetIds", "")]), patch).failure(1), cause);
    }

    let in_vpc = outcome(stack(&[("SubnetIds", "subnet-1")]), limited);
    assert_mentions(&in_vpc.stderr, "a NAT gateway with an address in 192.0.2.0/24");
    in_vpc.success();
    // Subnets that the deployment is about to set count too.
    set_parameters(&checkout, "SubnetIds=subnet-1,subnet-2");
    outcome(stack(&[("SubnetIds", "")]), private).success();
}

#[test]
fn what_the_apiserver_or_the_functions_cannot_do_is_refused() {
    let with = |settings| Checkout::new(&with_cluster_settings(&no_cluster(), settings));
    let bearer = "an EKS apiserver cannot send a bearer token";
    for (checkout, flags, cause) in [
        (with(json!({})), &["--bearer-token", "--eks", ARN][..], bearer),
        (with(json!({"server": ENDPOINT})), &["--bearer-token"], bearer),
        (with(json!({"proxy-url": "socks4://u:secret@proxy.example"})), &[], "with socks4://"),
        (with(json!({"insecure-skip-tls-verify": true})), &[], "which the functions never do"),
    ] {
        let error = checkout.onboard(flags).failure(2);
        assert_mentions(&error, cause);
        assert!(!error.contains("secret") && !checkout.folder.join(".ravelin").exists());
    }
}

#[test]
fn a_cluster_gets_no_second_name() {
    let mut kubeconfig: Value = serde_json::from_str(&scratch::read(&no_cluster())).unwrap();
    let context = |name, cluster| json!({"name": name, "context": {"cluster": cluster}});
    let mut clusters = vec![kubeconfig["clusters"][0].clone(); 3];
    clusters[1]["name"] = json!("copy");
    clusters[2]["name"] = json!("other");
    clusters[2]["cluster"]["certificate-authority-data"] = json!("b3RoZXI=");
    kubeconfig["clusters"] = json!(clusters);
    kubeconfig["contexts"] = ["local", "copy", "other"].map(|it| context(it, it)).into();
    let checkout = Checkout::new(&scratch::file("kubeconfig", kubeconfig.to_string()));
    let shipped = scratch::read(&checkout.config);
    scratch::write(&checkout.config, format!("{shipped}  staging: {{context: local}}\n"));

    let taken = "leads to the cluster that the configuration calls staging";
    for context in ["local", "copy"] {
        assert_mentions(&checkout.onboard(&["--context", context]).failure(2), taken);
    }
    assert!(!checkout.folder.join(".ravelin").exists());

    // For the current context the steps are printed, and it is their first command that refuses.
    let printed = checkout.onboard(&[]);
    assert_mentions(&printed.stderr, taken);
    let steps = printed.success();
    let (_, rest) = steps.split_once("\nstep \"1.").unwrap();
    let first = rest.lines().nth(1).unwrap();
    assert_mentions(&checkout.with_variables(&steps, first).failure(1), taken);

    // Behind the same address, but with another authority.
    checkout.add_entry(&checkout.onboard(&["--context", "other"]).success()).success();
    // From now on the entry's context counts, and not the current one.
    let again = checkout.onboard(&[]).success();
    assert_eq!(checkout.with_variables(&again, "echo \"$context\"").success(), "other\n");
}

#[test]
fn parameters_that_would_fail_or_move_the_gateway_stop_the_steps() {
    let checkout = Checkout::new(&no_cluster());
    let template = scratch::read(&harness::programs::repository().join("template.yaml"));
    scratch::write(&checkout.folder.join("template.yaml"), template);
    let code = r#"internal check-stack prod --add="$entry" --stack=hooks --region=us-east-1 --account=111122223333"#;
    let outcome = |clusters, overrides| {
        set_parameters(&checkout, overrides);
        let deployed = [("Clusters", clusters), ("VpcEndpointId", "vpce-1"), ("MemorySize", "256")];
        check(&checkout, code, &stack(&deployed))
    };
    for (overrides, cause) in [
        ("SubnetIds=subnet-1", "SubnetIds needs SecurityGroupIds"),
        ("MemorySize=12", "not a number of at least 128"),
        (r#"VpcEndpointId="""#, r#"changes VpcEndpointId from "vpce-1" to "", which would cut"#),
    ] {
        assert_mentions(&outcome("prod", overrides).failure(1), cause);
    }
    outcome("", r#"VpcEndpointId="""#).success();
    let resized = outcome("prod", "MemorySize=512");
    assert_mentions(&resized.stderr, r#"changes MemorySize from "256" to "512""#);
    resized.success();
}

#[test]
fn steps_whose_roles_are_out_of_date_stop() {
    let checkout = Checkout::new(&no_cluster());
    let steps = checkout.onboard(&["--trust-network"]).success();
    let first = steps.split_once("\nstep \"1.").unwrap().1.lines().nth(1).unwrap();
    checkout.with_variables(&steps, first).success();

    scratch::write(&checkout.config, scratch::read(&checkout.config) + "fluentPVC: {}\n");
    assert_mentions(&checkout.with_variables(&steps, first).failure(1), "now need other rights");
}
