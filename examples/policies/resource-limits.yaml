# Every container of a new pod has a limit on CPU and on memory.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resource-limits
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    - name: unlimited
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]))
          .filter(c, !has(c.resources.limits) || !has(c.resources.limits.cpu) || !has(c.resources.limits.memory))
          .map(c, c.name)
  validations:
    - expression: size(variables.unlimited) == 0
      messageExpression: "'set resources.limits.cpu and .memory in: ' + variables.unlimited.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: resource-limits
spec:
  policyName: resource-limits
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
