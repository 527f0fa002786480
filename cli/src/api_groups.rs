//! Tells Kubernetes' own API groups from those of custom resources.

/// Those that end in `.k8s.io`, as some CRDs' do too.
const BUILT_IN: &str = "admissionregistration apiextensions apiregistration authentication \
    authorization certificates coordination discovery events flowcontrol.apiserver networking node \
    rbac.authorization resource scheduling storage";

pub fn is_built_in(group: &str) -> bool {
    !group.contains('.') || BUILT_IN.split(' ').any(|it| group.strip_suffix(".k8s.io") == Some(it))
}
