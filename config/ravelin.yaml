# The stack's configuration: see docs/configuration.md. This folder is deployed with the functions.
apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  defaults: {enforce: baseline, warn: restricted}
  exemptions:
    namespaces: [kube-system]
# `ravelin onboard` adds to this list. While it is empty no one is answered.
clusters:
