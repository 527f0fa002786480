# Every key of every section. The digests are those of rvl_path, rvl_bearer and rvl_other.
apiVersion: ravelin/v1
kind: Configuration
callers: {trustNetwork: true}
podSecurity:
  defaults:
    enforce: baseline
    enforce-version: v1.30
    audit: restricted
    audit-version: v1.29
    warn: restricted
    warn-version: latest
  exemptions: {namespaces: [monitoring], runtimeClasses: [gvisor], usernames: [break-glass]}
  newestVersion: v1.34
  warnOnly: false
  namespaceCacheSeconds: 5
  skipLookupForCompliantPods: false
  floors:
    - {namespaces: ["sh*p"], enforce: restricted, version: v1.31}
  exceptions:
    - namespaces: [shop]
      check: capabilities
      containers: [clock]
      images: ["example.com/clock:*"]
      values: [SYS_TIME]
      reason: sets the node's clock
      expires: 2999-06-30
  fix: {namespaces: [shop], runAsNonRoot: true}
fluentPVC:
  maxUnboundBindings: 7
  requiredAnnotation: {key: example.com/logs, value: shipped}
controllerMesh:
  proxyImage: example.com/proxy:1
  initImage: example.com/init:1
  proxyImagePullPolicy: IfNotPresent
  proxyCpu: 1.5
  proxyMemory: 64Mi
  proxyEphemeralStorage: 3Gi
  proxyExtraEnvs: A=1;B=2
  fakeKubeconfig: mesh-kubeconfig
  revisionRollout: true
  proxyLogv: 3
gameServers:
  ledgerNamespace: ravelin
  providerConfig: providers.toml
  upstreamNetworkTypes: [AlibabaCloud-SLB]
dispatch:
  webhookConfigurations: [hooks.yaml]
  hooks:
    trial.example.com: {shadow: true, bearerTokenSecret: ravelin/dispatch/trial}
clusters:
  default:
    context: local
  prod:
    context: local
    callers:
      pathTokens: [sha256:778d7923970a64bb22d0faac0e514389b16ff931d2f6f7682d6270755014745a]
    gameServers: {upstreamNetworkTypes: []}
  staging:
    context: local
    callers:
      bearerTokens: [sha256:810644d5fd5ca6fa4ce6c4fe923c4e3e07ea3cc76fe5ad254e0cc1db9337f8f3]
      sourceAddresses: [192.0.2.0/24, 127.0.0.1, "2001:db8::1"]
    podSecurity: {warnOnly: true}
    fluentPVC: {maxUnboundBindings: 1}
    controllerMesh: {revisionRollout: false}
    gameServers: {ledgerNamespace: ports}
    dispatch:
      hooks:
        check.example.com: {shadow: true}
  certified:
    context: local
    callers:
      clientCertificates: [sha256:6a7a1560747bdff71bb9481e4eaf81e07b1ad928e2e5eb387005de1258cd92f2]
