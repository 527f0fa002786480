# A user's own section, beside each built-in one.
apiVersion: ravelin/v1
kind: Configuration
callers: {trustNetwork: true}
ownWebhook: {requiredLabel: owner}
podSecurity: {}
fluentPVC: {}
controllerMesh: {proxyImage: "example.com/proxy:1"}
gameServers: {}
dispatch: {webhookConfigurations: [hooks.yaml]}
clusters:
  default:
  prod:
    ownWebhook: {requiredLabel: team}
    podSecurity: {warnOnly: true}
