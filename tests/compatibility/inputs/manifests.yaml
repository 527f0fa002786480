apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: clock, namespace: shop}
spec:
  selector:
    matchLabels: {app: clock}
  template:
    metadata:
      labels: {app: clock}
    spec:
      containers:
        - name: clock
          image: example.com/clock:1
          securityContext:
            capabilities: {add: [SYS_TIME]}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - {name: app, image: "example.com/app:1", securityContext: {privileged: true}}
---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: default}
spec:
  containers:
    - {name: app, image: "example.com/app:1"}
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: monitoring}
spec:
  hostNetwork: true
  containers:
    - {name: agent, image: "example.com/agent:1"}
