//! Images: a signed tag is pinned, and an unsigned or vulnerable image is refused.

use std::path::Path;

use harness::images::ecr::{ACCOUNT, Ecr, basic};
use harness::images::{Call, Format, Front, Key, Registry};
use harness::tls::Certificates;
use harness::{scratch, wait};
use serde_json::json;

use crate::components::{Components, step};

const ECR: &str = "111122223333.dkr.ecr.eu-west-1.amazonaws.com";

pub fn run(components: &mut Components) {
    step("Starting a registry in place of ECR's, and pushing three images");
    // It has to outlast this function for `--keep`, and is stopped with everything else.
    let registry = Box::leak(Box::new(Registry::start()));
    let front = Front::start(registry, &Certificates::generate(), Call::forward);
    let [good, unsigned, vulnerable] =
        ["1.4", "1.5", "1.3"].map(|tag| registry.push("shop/web", tag));

    step("Signing two of them with cosign. moto's ECR has a finding for the older one");
    let key = Key::generate();
    key.sign(Format::Bundle, &[&good, &vulnerable]);
    let ecr = Ecr::new(components.moto(), ACCOUNT);
    ecr.add_scanned(&good, basic(&[]));
    ecr.add_scanned(&unsigned, basic(&[]));
    ecr.add_scanned(&vulnerable, basic(&[("CVE-2026-1234", "HIGH")]));

    let example =
        scratch::read(Path::new("examples/images/ravelin.yaml")).replace(ECR, front.host());
    let registries = json!({front.host(): {"caFile": front.ca_file(), "ecr": ecr.settings()}});
    let config = scratch::file("ravelin.yaml", format!("{example}  registries: {registries}\n"));
    scratch::write(&config.with_file_name("release.pub"), scratch::read(&key.public));
    components.deploy_each(&["image-pin", "image-policy"], scratch::text(&config));
    for (image, hook) in
        [(format!("{}/shop/none:1", front.host()), "image-pin"), ("nginx".into(), "image-policy")]
    {
        wait::until("the apiserver calls the function", || {
            let pod = harness::support::images::pod_with(&[&image]);
            let answer =
                components.cluster.api().post("/api/v1/namespaces/default/pods?dryRun=All", &pod);
            answer.status == 403 && answer.body.contains(&format!("pods.{hook}.ravelin"))
        });
    }
    let run =
        |name: &str, image: &str| components.kubectl(&["run", name, &format!("--image={image}")]);

    step("A signed tag is admitted, and is stored with its digest");
    run("web", &front.tagged(&good)).success();
    let column = "custom-columns=IMAGE:.spec.containers[0].image";
    let stored = components.kubectl(&["get", "pod", "web", "-o", column]).success();
    assert!(stored.contains(&front.pinned(&good)), "it was not pinned");

    step("An unsigned image is refused, and so is a repository that no rule names");
    assert!(run("unsigned", &front.tagged(&unsigned)).failure(1).contains("has no signature"));
    assert!(run("stranger", "nginx:1.29").failure(1).contains("is allowed by no rule"));

    step("A finding warns, because the example has no `deny`");
    assert!(run("old", &front.tagged(&vulnerable)).stderr.contains("CVE-2026-1234 HIGH"));
}
