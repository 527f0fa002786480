# Images come only from the places that the ConfigMap below lists.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allowed-registries
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  variables:
    # A pod from before this rule keeps its images, so that its labels and finalizers stay editable.
    - name: images
      expression: >-
        [object, oldObject].map(pod, pod == null ? [] :
          (pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([])).map(c, c.image) +
          pod.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.reference))
    - name: newImages
      expression: variables.images[0].filter(image, !(image in variables.images[1]))
    - name: prefixes
      expression: params.data.prefixes.findAll('\\S+')
    - name: refused
      expression: variables.newImages.filter(image, !variables.prefixes.exists(p, image.startsWith(p)))
  validations:
    - expression: size(variables.refused) == 0
      messageExpression: >-
        'image ' + variables.refused[0] + ' must start with one of: ' + variables.prefixes.join(', ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allowed-registries
spec:
  policyName: allowed-registries
  validationActions: [Deny]
  paramRef: {name: allowed-registries, namespace: kube-system, parameterNotFoundAction: Deny}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: allowed-registries
  namespace: kube-system
data:
  # End each with a slash, or registry.example.com.evil.test would pass too.
  prefixes: |
    registry.example.com/
    registry.k8s.io/
