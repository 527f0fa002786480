# Each hook is selected and evaluated, and its last condition keeps it from being called.
apiVersion: admissionregistration.k8s.io/v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: checks}
    webhooks:
      - &hook
        name: check.example.com
        clientConfig: {url: "https://127.0.0.1:0/{cluster}"}
        rules:
          - {operations: ["*"], apiGroups: ["", apps], apiVersions: [v1], resources: ["*/*"]}
        namespaceSelector:
          matchExpressions: [{key: team, operator: NotIn, values: [a]}]
        objectSelector: {matchLabels: {shard: east}}
        matchConditions:
          - {name: named, expression: "has(object.metadata.name) && request.name.size() > 1"}
          - {name: never, expression: "false"}
        sideEffects: None
        admissionReviewVersions: [v1]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: changes}
    webhooks:
      - {<<: *hook, name: change.example.com, reinvocationPolicy: IfNeeded, timeoutSeconds: 3}
