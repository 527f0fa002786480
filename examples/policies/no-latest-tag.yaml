# An image names a digest, or a tag other than `latest`. An image without a tag means `latest`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-latest-tag
spec:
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
    - name: refused
      expression: >-
        variables.newImages.filter(image,
          !image.contains('@') && (image.endsWith(':latest') || !image.matches(':[^/]+$')))
  validations:
    - expression: size(variables.refused) == 0
      messageExpression: "'image ' + variables.refused[0] + ' must name a version or a digest'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-latest-tag
spec:
  policyName: no-latest-tag
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
