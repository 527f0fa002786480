# A custom kind. `ravelin check` finds its pod template by its shape.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
  namespace: shop
spec:
  selector:
    matchLabels: {app: api}
  strategy:
    canary: {}
  template:
    metadata:
      labels: {app: api}
    spec:
      hostPID: true
      containers:
        - name: api
          image: example.com/api:1
