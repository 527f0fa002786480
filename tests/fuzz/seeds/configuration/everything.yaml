apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  defaults: {enforce: baseline, enforce-version: v1.30, warn-version: latest}
  exemptions: {namespaces: [kube-system], runtimeClasses: [gvisor], usernames: [admin]}
  newestVersion: v1.34
  namespaceCacheSeconds: 5
  floors: [{namespaces: ["prod-*"], enforce: restricted}]
  exceptions:
    - {namespaces: [a], containers: [b], check: hostPorts, values: ["80"], reason: c, expires: 2027-06-30}
controllerMesh: {proxyImage: a, proxyCpu: 1.5, proxyMemory: 1e3, proxyExtraEnvs: "A=1;B=2"}
clusters:
  east:
    context: arn:aws:eks:us-east-1:111122223333:cluster/east
    callers:
      pathTokens: ["sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"]
      sourceAddresses: [192.0.2.0/24, "2001:db8::1"]
    podSecurity: {warnOnly: true}
    gameServers: {ledgerNamespace: ports, upstreamNetworkTypes: [AlibabaCloud-SLB]}
    dispatch:
      webhookConfigurations: [hooks.yaml]
      hooks: {check.example.com: {shadow: true}}
