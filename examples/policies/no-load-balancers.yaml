# No Service becomes a LoadBalancer. One that is a LoadBalancer already can still be changed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-load-balancers
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [services]
  validations:
    - expression: object.spec.type != 'LoadBalancer' || oldObject != null && oldObject.spec.type == 'LoadBalancer'
      message: use an Ingress in place of a Service of type LoadBalancer
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-load-balancers
spec:
  policyName: no-load-balancers
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
