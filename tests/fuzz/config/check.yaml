# The endpoints that `ravelin check` can run.
apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  floors:
    - {namespaces: ["*"], enforce: restricted}
  fix: {namespaces: [shop]}
fluentPVC: {}
controllerMesh: {proxyImage: "proxy:1"}
