# A configuration as a chart installs it, with a Service that only its cluster can reach.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ingress-admission
webhooks:
  - name: validate.ingress.example.com
    clientConfig:
      service: {namespace: ingress, name: admission, path: /networking/v1/ingresses}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses]}
    sideEffects: None
    admissionReviewVersions: [v1]
