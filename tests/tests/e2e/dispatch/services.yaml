# Hooks as charts ship them: each names a Service, and leaves its caBundle to an injector.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: issuer-webhook
  labels: {app.kubernetes.io/component: webhook}
  annotations: {example.com/inject-ca-from-secret: issuer/issuer-webhook-ca}
webhooks:
  - name: webhook.issuer.example.com
    rules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE], resources: ["*/*"]}
    admissionReviewVersions: [v1]
    matchPolicy: Equivalent
    timeoutSeconds: 30
    failurePolicy: Fail
    sideEffects: None
    clientConfig:
      service: {name: issuer-webhook, namespace: issuer, path: /mutate}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ingress-admission
webhooks:
  - name: validate.ingress.example.com
    matchPolicy: Equivalent
    rules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ingresses]}
    namespaceSelector:
      matchExpressions: [{key: example.com/disable-validation, operator: NotIn, values: ["true"]}]
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: admission, namespace: ingress, port: 8443, path: /networking/v1/ingresses}
---
# These two would be asked about the dispatcher's own calls through the proxy.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: connections
webhooks:
  - name: connections.example.com
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CONNECT], resources: ["*/*"]}]
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: admission, namespace: ingress, port: 8443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: connections
webhooks:
  - name: connections.example.com
    rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [services/*]}]
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: issuer-webhook, namespace: issuer, path: /connections/}
