# yaml-language-server: $schema=../../cli/ravelin.schema.json
apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  floors:
    - {namespaces: [shop], enforce: restricted}
  fix:
    namespaces: [shop]
    runAsNonRoot: true
  exceptions:
    - namespaces: [shop]
      containers: [clock]
      allow:
        capabilities: [SYS_TIME]
      reason: sets the node's clock
