# yaml-language-server: $schema=../../cli/ravelin.schema.json
apiVersion: ravelin/v1
kind: Configuration
policies:
  files:
    - allowed-registries.yaml
    - no-latest-tag.yaml
    - no-load-balancers.yaml
    - required-labels.yaml
    - resource-limits.yaml
  exceptions:
    - policy: no-load-balancers
      namespaces: [default]
      names: [ingress]
      reason: it is the ingress controller's own
