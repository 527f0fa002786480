//! The checks of one registered endpoint.

use registration::{Probe, Registered};
use shared::Instance;
use shared::probe::Fault;

use super::report::Level::{Problem, Skipped, Warning};
use super::report::{Check, Comparison, EndpointReport, Finding, ProbeResult, REGISTER};

const GRANT: &str = "ravelin rbac | kubectl apply -f -, with the endpoint's user or group";

/// `instance` is what a configuration makes of the endpoint.
pub fn report(
    registered: &Registered,
    instance: Option<&Instance>,
    findings: &mut Vec<Finding>,
) -> EndpointReport {
    let name = &registered.endpoint;
    findings.extend(suspension(registered));
    findings.extend(probe(registered));
    let (settings, finding) =
        instance.map_or((Comparison::Unknown, None), |it| compare(registered, it));
    findings.extend(finding);
    let differences = registered.differences.iter();
    findings.extend(differences.map(|it| Check::Registration.finding(Problem, name, it, REGISTER)));
    let warning = registered.prefilter_warning.as_ref();
    findings.extend(warning.map(|it| Check::Registration.finding(Warning, name, it, REGISTER)));

    let (probe, elapsed) = match &registered.probe {
        Probe::Passed(passed) => (ProbeResult::Passed, Some(passed.elapsed)),
        Probe::Failed(_) => (ProbeResult::Failed, None),
        Probe::NotRun(_) => (ProbeResult::Skipped, None),
    };
    EndpointReport {
        name: name.clone(),
        address: registered.address.clone(),
        hooks: registered.hooks.clone(),
        suspension: registered.suspension.clone(),
        probe,
        probe_milliseconds: elapsed.and_then(|time| time.as_millis().try_into().ok()),
        settings,
        is_configured_to_warn: false,
    }
}

fn suspension(registered: &Registered) -> Option<Finding> {
    registered.suspension.as_ref()?;
    let message = if registered.hooks.iter().all(|hook| hook.suspended) {
        "it is suspended, so the apiserver does not call it"
    } else {
        "some of its hooks are suspended, so the apiserver does not call those"
    };
    Some(Check::Suspension.finding(Problem, &registered.endpoint, message, "run `ravelin resume`"))
}

fn probe(registered: &Registered) -> Option<Finding> {
    let (level, message, remedy) = match &registered.probe {
        Probe::Passed(passed) => (Warning, passed.rights_warning()?, GRANT),
        Probe::Failed(fault) => (Problem, fault.to_string(), remedy_for(fault)),
        Probe::NotRun(error) if error.is_unauthorized() => (
            Skipped,
            format!("whether it answers, and which settings it runs: {error}"),
            "run this with the rights of `ravelin rbac --registrar`",
        ),
        Probe::NotRun(error) => {
            (Problem, error.to_string(), "try again, or with another --probe-namespace")
        }
    };
    Some(Check::Probe.finding(level, &registered.endpoint, message, remedy))
}

/// Only the endpoint can say what it runs. Failing that, its registration can tell what it ran.
fn compare(registered: &Registered, instance: &Instance) -> (Comparison, Option<Finding>) {
    let finding = |level, message: &str, remedy: &str| {
        Some(Check::Settings.finding(level, &registered.endpoint, message, remedy))
    };
    let deploy = "deploy the configuration, or check that this is the one that is deployed";
    let wanted = instance.settings.digest();
    let answer = match &registered.probe {
        Probe::Passed(passed) => Some(passed.settings.as_ref()),
        Probe::Failed(_) | Probe::NotRun(_) => None,
    };
    let finding = match (answer, registered.registered_settings) {
        (Some(Some(running)), _) if running.digest == wanted => return (Comparison::Same, None),
        (Some(Some(_)), _) => {
            let message = "it runs other settings than the configuration's";
            return (Comparison::Different, finding(Problem, message, deploy));
        }
        (Some(None), _) => finding(
            Skipped,
            "it is too old to say which settings it runs, so they could not be compared",
            "deploy this release of Ravelin",
        ),
        (None, Some(recorded)) if recorded != wanted => finding(
            Problem,
            "it was registered from other settings than the configuration's",
            deploy,
        ),
        (None, _) if matches!(registered.probe, Probe::Failed(_)) => finding(
            Skipped,
            "its settings could not be compared, because its probe failed",
            "run this again once the probe passes",
        ),
        // The finding about the probe says so.
        (None, _) => None,
    };
    (Comparison::Unknown, finding)
}

fn remedy_for(fault: &Fault) -> &'static str {
    match fault {
        Fault::MissingRights(_) => GRANT,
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
