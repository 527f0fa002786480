apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {team: checkout}
---
apiVersion: v1
kind: Namespace
metadata:
  name: scratch
