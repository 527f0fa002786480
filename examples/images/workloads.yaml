apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers:
        - name: wait
          image: busybox:1.37
      containers:
        - name: app
          image: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop/web:1.4
        - name: proxy
          image: nginx:1.29
