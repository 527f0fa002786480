//! A cluster that has OpenKruiseGame's definitions, and no cloud's.

use harness::game;

use super::clouds::AUTO_V2;
use super::fixture::*;

#[test]
fn a_missing_definition_is_named_and_no_port_is_claimed() {
    let fixture =
        Fixture::start(&[game::example("crds.yaml")], &game::config_with(game::ALL_PROVIDERS));
    let arn = game::new_arn();
    let conf = [("NlbARNs", &*arn), ("PortProtocols", "80"), ("ZoneMaps", "v@a:b,c:d")];
    fixture.cluster.kubectl(&["delete", "crd", "listeners.elbv2.services.k8s.aws"]).success();

    for (network_type, crd) in
        [(NLB, "listeners.elbv2.services.k8s.aws"), (AUTO_V2, "eips.eip.alibabacloud.com")]
    {
        let case = fixture.case(network_type, &conf);
        let error = denial(&waiting(&case, 0).trigger());
        assert_eq!(error, format!("the cluster has no CRD {crd} with version v1alpha1"));
        assert!(case.list("services").is_empty() && fixture.ledgers(&arn, [0, 0]).is_empty());
    }

    // Upstream ignores every error of this lookup.
    let answer = waiting(&fixture.case("AlibabaCloud-EIP", &[]), 0).trigger();
    let warning = "the network status was not updated: the cluster has no CRD \
                   podeips.alibabacloud.com with version v1beta1";
    assert_eq!((answer.status, answer.warnings()), (200, vec![warning.to_owned()]));
}
