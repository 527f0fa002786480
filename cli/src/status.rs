//! `ravelin status`.

use anyhow::ensure;
use catalog::Catalog;
use pod_security::{PodSecurity, Settings};
use registration::{Registered, RegisteredHook, Store};
use shared::config::ClusterConfig;
use shared::description::Hook;
use shared::probe::Fault;
use shared::{Instance, Webhook};

use crate::options::{Common, ProbeArgs};
use crate::{ineffective, output};

const REGISTER: &str = "deploy the stack, or run `ravelin register`";

struct Problem {
    what: String,
    remedy: String,
}

pub async fn run(catalog: &Catalog, common: &Common, probe: &ProbeArgs) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select(&configuration)?;
    let client = common.client(cluster).await?;
    let store = Store::new(client.clone(), catalog.endpoints());
    let registered = registration::status(&store, &probe.namespace).await?;
    let configured = catalog.instances(cluster)?;
    // Without a file there is nothing to compare the cluster with.
    let expected = common.config_file().map(|_| (cluster, configured.as_slice()));

    let mut problems = 0;
    for endpoint in &registered {
        describe(endpoint)?;
        if endpoint.endpoint == PodSecurity::NAME && Settings::of(cluster)?.only_warns() {
            output::line("  mode     the configuration has warnOnly, so no violation is refused")?;
        }
        problems += report(problems_of(endpoint, expected))?;
    }
    let names = configured.iter().map(|instance| instance.endpoint.name);
    let is_missing = |name: &&str| !registered.iter().any(|endpoint| endpoint.endpoint == *name);
    for name in names.filter(is_missing).filter(|_| expected.is_some() || registered.is_empty()) {
        output::line(name)?;
        problems += report(vec![Problem {
            what: "it is not registered".to_owned(),
            remedy: REGISTER.to_owned(),
        }])?;
    }
    for overruled in ineffective::exceptions(cluster, &client).await? {
        output::line("podSecurity.exceptions")?;
        problems += report(vec![Problem { what: overruled.problem, remedy: overruled.remedy }])?;
    }
    ensure!(
        problems == 0,
        "{problems} {} found",
        if problems == 1 { "problem" } else { "problems" }
    );
    Ok(())
}

fn describe(endpoint: &Registered) -> std::io::Result<()> {
    output::line(&endpoint.endpoint)?;
    output::line(format_args!("  address  {}", endpoint.address))?;
    for RegisteredHook { name, failure_policy, .. } in &endpoint.hooks {
        output::line(format_args!("  hook     {name} (failurePolicy: {failure_policy})"))?;
    }
    match endpoint.probe {
        Ok(time) => output::line(format_args!(
            "  probe    passed in {} ms, with every right it needs",
            time.as_millis()
        )),
        Err(_) => output::line("  probe    failed"),
    }
}

fn report(problems: Vec<Problem>) -> std::io::Result<usize> {
    for Problem { what, remedy } in &problems {
        output::line(format_args!("  problem  {what}\n  remedy   {remedy}"))?;
    }
    Ok(problems.len())
}

fn problems_of(
    endpoint: &Registered,
    expected: Option<(&ClusterConfig, &[Instance])>,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |what: &str, remedy: &str| {
        problems.push(Problem { what: what.to_owned(), remedy: remedy.to_owned() })
    };
    if endpoint.is_suspended {
        add("it is suspended, so the apiserver does not call it", "run `ravelin resume`");
    }
    if let Err(fault) = &endpoint.probe {
        add(&fault.to_string(), remedy_for(fault));
    }
    let Some((cluster, configured)) = expected else { return problems };
    let Some(instance) = configured.iter().find(|i| i.endpoint.name == endpoint.endpoint) else {
        add("the configuration does not turn it on", REGISTER);
        return problems;
    };
    if endpoint.path_token.as_ref() != cluster.callers.path_tokens.first() {
        add("its path token is not the first of the configuration's callers.pathTokens", REGISTER);
    }
    for difference in instance.description.hooks().iter().filter_map(|h| difference(endpoint, h)) {
        add(&difference, REGISTER);
    }
    problems
}

/// How the registration falls short of a hook that the configuration calls for.
fn difference(endpoint: &Registered, hook: &Hook) -> Option<String> {
    let name = format!("{}.{}.ravelin", hook.name, endpoint.endpoint);
    let Some(registered) = endpoint.hooks.iter().find(|other| other.name == name) else {
        return Some(format!("hook {name} is not registered"));
    };
    let policy = &registered.failure_policy;
    let (wanted, outage) = if hook.fail_closed { ("Fail", "admit") } else { ("Ignore", "refuse") };
    (policy != wanted).then(|| {
        format!(
            "hook {name} has failurePolicy {policy} where the configuration calls for {wanted}, \
             so an outage would {outage} every request"
        )
    })
}

fn remedy_for(fault: &Fault) -> &'static str {
    match fault {
        Fault::MissingRights(_) => {
            "ravelin rbac | kubectl apply -f -, with the endpoint's user or group"
        }
        Fault::CallerRefused(_) => {
            "check that the deployed configuration lists this cluster, and its callers"
        }
        Fault::LookupFailed(_) | Fault::OtherCluster => {
            "mend the endpoint's kubeconfig, or its way to the apiserver"
        }
        Fault::OtherEndpoint(_) | Fault::NotReached(_) => {
            "check the gateway, its certificate and the function; `ravelin suspend` lets requests in meanwhile"
        }
    }
}
