# Every endpoint, for the targets that send reviews.
apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  defaults: {warn: restricted, audit: restricted, audit-version: v1.24}
  floors:
    - {namespaces: ["*"], enforce: baseline}
  fix: {namespaces: ["*"], runAsNonRoot: true}
  exceptions:
    - {namespaces: ["s*p"], check: capabilities, values: [SYS_TIME], reason: sets the clock}
fluentPVC: {}
controllerMesh: {proxyImage: "proxy:1", initImage: "init:1", revisionRollout: true}
gameServers: {providerConfig: providers.toml}
dispatch: {webhookConfigurations: [hooks.yaml]}
