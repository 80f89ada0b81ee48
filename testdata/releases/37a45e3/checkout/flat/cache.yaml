apiVersion: v1
kind: ConfigMap
metadata:
  name: cache
  namespace: default
data:
  value: one
