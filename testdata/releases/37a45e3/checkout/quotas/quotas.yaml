apiVersion: v1
kind: ConfigMap
metadata:
  name: quotas
  namespace: default
data:
  value: one
