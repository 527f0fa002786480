apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults:
  enforce: baseline
  enforce-version: v1.30
  audit: restricted
  audit-version: v1.29
  warn: restricted
  warn-version: v1.31
exemptions: {namespaces: [monitoring], runtimeClasses: [gvisor], usernames: [break-glass]}
