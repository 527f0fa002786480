apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {enforce: baseline, audit-version: v1.25}
exemptions: {namespaces: [kube-system]}
