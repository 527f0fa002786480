//! Clusters that share their settings.

use std::sync::Arc;

use shared::Instances;
use tempfile::TempDir;

use super::*;

/// Every section, for the clusters `east`, `validate` and `west`, with its files in the folder.
fn three_clusters(url: &str) -> (Configuration, TempDir) {
    let folder = TempDir::new().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let hooks = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "hooks"},
        "webhooks": [{
            "name": "a.example.com",
            "clientConfig": {"url": url},
            "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }],
    });
    let policy = include_str!("../../../../examples/policies/no-latest-tag.yaml");
    let settings = json!({
        "podSecurity": {"fix": {"namespaces": ["shop"]}},
        "fluentPVC": {},
        "controllerMesh": {"proxyImage": "example.com/proxy:1"},
        "gameServers": {"providerConfig": write("providers.toml", "[kubernetes]\nenable = false")},
        "dispatch": {"webhookConfigurations": [write("hooks.json", &hooks.to_string())]},
        "policies": {"files": [write("policy.yaml", policy)]},
        "images": {"rules": [{"images": ["example.com/*"]}]},
        "clusters": {"east": {}, "validate": {}, "west": {"callers": {"trustNetwork": true}}},
    });
    (configuration(settings), folder)
}

#[test]
fn every_endpoint_reads_shared_settings_once_and_has_the_digest_of_its_own_cluster() {
    let (configuration, folder) = three_clusters("https://127.0.0.1:1/{cluster}");
    let (catalog, clusters) = (Catalog::builtin(), configuration.clusters());
    let separately: Vec<_> = clusters.iter().map(|it| catalog.instances(it).unwrap()).collect();

    let mut instances = Instances::new(catalog.endpoints());
    let first = instances.of(configuration.top_level()).unwrap();
    assert_eq!(first.len(), catalog.endpoints().len() - 1, "only dispatch-mutate is off");
    folder.close().unwrap();
    for (cluster, separate) in clusters.iter().zip(&separately) {
        let shared = instances.of(cluster).unwrap();
        assert_eq!(shared.len(), first.len());
        for ((shared, separate), first) in shared.iter().zip(separate).zip(&first) {
            let name = shared.endpoint.name;
            assert!(Arc::ptr_eq(&shared.description, &first.description), "{name}");
            assert_eq!(shared.settings.digest(), separate.settings.digest(), "{name}");
        }
    }
    assert_ne!(separately[0][0].settings.digest(), separately[2][0].settings.digest());
}

#[test]
fn a_url_that_is_bad_for_one_cluster_only_is_refused() {
    let (configuration, _folder) = three_clusters("https://127.0.0.1:1/dispatch/{cluster}");
    let error = Catalog::builtin().check(&configuration).unwrap_err().to_string();
    assert!(error.contains("leads to the dispatcher itself"), "{error}");
}
