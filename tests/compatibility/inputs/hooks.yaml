# No test sends a Secret, so nothing is ever called.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
  - &hook
    name: check.example.com
    clientConfig: {url: "https://127.0.0.1:1/{cluster}"}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
    namespaceSelector:
      matchExpressions: [{key: team, operator: In, values: [a]}]
    objectSelector: {matchLabels: {checked: "true"}}
    matchConditions:
      - {name: has-data, expression: has(object.data)}
    sideEffects: None
    admissionReviewVersions: [v1]
  - {<<: *hook, name: trial.example.com}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: changes}
webhooks:
  - name: change.example.com
    clientConfig: {url: "https://127.0.0.1:1/change"}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 3
    sideEffects: None
    admissionReviewVersions: [v1]
