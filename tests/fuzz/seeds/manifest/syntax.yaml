%YAML 1.1
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
--- # a list
apiVersion: v1
kind: PodList
items:
  - metadata:
      name: !!str 0x1f
      annotations:
        container.apparmor.security.beta.kubernetes.io/a: unconfined
        ? note
        : >-
          folded é
    spec:
      hostNetwork: yes
      containers:
        - &a {name: a, image: !!binary YQ==, ports: [{containerPort: 0o17}]}
        - <<: [*a]
          name: "b\u00e9"
          args:
            - |+
              kept
          securityContext: {runAsUser: 1_0.0, privilged: ~}
