//! The game servers' settings, and the validation of sets, which needs no lookup.

use harness::environment::config_file;
use harness::{Emulator, Endpoint, Environment, Review, cli, game, programs, scratch};
use serde_json::{Value, json};

use crate::support::{assert_allowed, text};

const PATH: &str = "/validate-v1alpha1-gss";

#[test]
fn the_set_function_answers_under_the_emulator_without_a_cluster() {
    let config = config_file(json!({"gameServers": {"upstreamNetworkTypes": ["Other-LB"]}}));
    let environment = Environment::new().config(&config);
    let function = Emulator::start(&programs::binary("game-server-set"), &environment);
    let create = |set| function.review(PATH, &Review::create("default", set));

    assert_allowed(&create(game::set("Other-LB", &[])));
    assert_eq!(
        create(game::set("AmazonWebServices-NLB", &[]))["status"]["message"],
        "network type must be one of [Kubernetes-HostPort Kubernetes-Ingress Kubernetes-NodePort \
         Other-LB]"
    );
    let stored = game::set("Unheard-Of", &[]);
    assert_allowed(&function.review(PATH, &Review::update("default", stored.clone(), stored)));

    let mut set = game::set("Kubernetes-NodePort", &[]);
    set["spec"]["network"] = Value::Null;
    assert_allowed(&create(set.clone()));
    set["spec"]["network"] = json!(1);
    let status = &create(set)["status"];
    assert_eq!(status["code"], 400);
    assert!(text(&status["message"]).starts_with("failed to decode the GameServerSet"), "{status}");
}

#[test]
fn bad_settings_are_refused_at_start_with_their_place() {
    let garbled = scratch::file("providers.toml", "[aws]\nenable = yes\n");
    let section = |section| config_file(json!({"gameServers": section}));
    for (config, place, problem) in [
        (section(json!({"providerConfig": garbled})), "providerConfig", "providers.toml: line 2: "),
        (section(json!({"providerConfig": "gone.toml"})), "providerConfig", "gone.toml: No such"),
        (game::config([1, 2], [1, 51]), "providerConfig", "at most 50 ports"),
        (section(json!({"ledgerNamespace": "A"})), "ledgerNamespace", "name of a namespace"),
        (
            section(json!({"upstreamNetworkTypes": ["a'"]})),
            "upstreamNetworkTypes[0]",
            "one network",
        ),
        (section(json!({"ledgers": "a"})), "ledgers", "unknown field"),
    ] {
        let error = cli::run(&["rbac", "--config", scratch::text(&config)]).failure(2);
        assert!(error.contains(&format!("gameServers.{place}: ")), "{error}");
        assert!(error.contains(problem), "{error}");
    }
}
