//! The sidecar injectors, and the strategic merge that revision rollout rests on.

#![allow(clippy::unwrap_used, reason = "a scenario is a test without the attribute")]

/// Makes each scenario a test with the examples' CRDs, and a conformance test with upstream's.
macro_rules! scenarios {
    ($($name:ident),+ $(,)?) => {
        mod with_minimal_crds {$(
            #[test]
            fn $name() {
                super::$name(crate::injectors::fixture::with_minimal_crds());
            }
        )+}

        mod conformance {$(
            #[test]
            #[ignore = "needs RAVELIN_CONFORMANCE_DIR"]
            fn $name() {
                super::$name(crate::injectors::fixture::with_upstream_crds());
            }
        )+}
    };
}

mod beside_operators;
mod controller_mesh;
mod fixture;
mod fluent_pvc;
mod fluent_pvc_faults;
mod fluent_pvc_validator;
mod interceptor;
mod properties;
mod registration;
mod rollout;
mod strategic_merge;
