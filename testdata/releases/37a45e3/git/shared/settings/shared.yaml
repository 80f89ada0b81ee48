apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
  namespace: default
data:
  value: one
