apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
  - name: a.example.com
    clientConfig: {url: "https://[::1]:8443/a"}
    rules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: [pods/exec, "*/scale"], scope: Namespaced}]
    objectSelector: {matchExpressions: [{key: example.com/a, operator: Exists}]}
    matchConditions:
      - {name: a, expression: "object.?spec.containers.orValue([]).all(c, c.image.matches('^a'))"}
      - {name: b, expression: "has(request.subResource) ? {'a': 1u}['a'] < 2u : 'x' in request.userInfo.groups"}
