//! An apiserver's `AdmissionConfiguration` as Ravelin's configuration.

use std::path::PathBuf;

use harness::process::Output;
use harness::support::check::{check, privileged_if};
use harness::{Endpoint, Environment, scratch};

use crate::support::*;

const SETTINGS: &str = "{apiVersion: pod-security.admission.config.k8s.io/v1, kind: \
    PodSecurityConfiguration, defaults: {enforce: baseline}, exemptions: {namespaces: [free]}}";

/// A file whose second plugin, in line 5, is `entry`, with `settings` beside it in `named.yaml`.
fn admission_file(entry: &str, settings: &str) -> PathBuf {
    let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:";
    let text = format!("{head}\n- {{name: EventRateLimit, path: absent.yaml}}\n- {entry}\n");
    let file = scratch::file("admission.yaml", text);
    scratch::write(&file.with_file_name("named.yaml"), settings);
    file
}

fn check_with(entry: &str, settings: &str) -> Output {
    check(privileged_if("true"), &["--config", scratch::text(&admission_file(entry, settings))])
}

#[test]
fn the_plugins_settings_are_read_in_place_or_from_its_path() {
    let in_place = format!("{{name: PodSecurity, path: absent.yaml, configuration: {SETTINGS}}}");
    for entry in [&*in_place, "{name: PodSecurity, path: named.yaml}"] {
        let output = check_with(entry, SETTINGS);
        assert_mentions(&output.stdout, "baseline");
        assert_mentions(&output.stdout, PRIVILEGED);
        output.failure(1);

        let function = function(&Environment::new().config(&admission_file(entry, SETTINGS)));
        let verdict = function.review(PATH, &privileged("free"));
        assert_eq!(verdict["auditAnnotations"]["exempt"], "namespace", "{verdict}");
    }
}

#[test]
fn a_mistake_is_named_with_the_file_and_the_place_where_it_stands() {
    let mistaken = SETTINGS.replace("baseline", "strict");
    let in_place = format!("{{name: PodSecurity, configuration: {mistaken}}}");
    for (entry, problem) in [
        (&*in_place, "admission.yaml:5: plugins[1].configuration.defaults.enforce: "),
        ("{name: PodSecurity, path: named.yaml}", "named.yaml:1: defaults.enforce: "),
        ("{name: PodSecurity, path: absent.yaml}", "admission.yaml:5: plugins[1].path: "),
        ("{name: PodSecurity, path: admission.yaml}", ":2: kind: must be PodSecurityConfiguration"),
        ("{name: PodSecurity, configuration: 1}", "plugins[1].configuration: must be a map"),
        ("{name: PodSecurity}", "plugins[1]: needs configuration or path"),
        ("{name: Other}", "plugins: has no entry with the name PodSecurity"),
    ] {
        assert_mentions(&check_with(entry, &mistaken).failure(2), problem);
    }
}
