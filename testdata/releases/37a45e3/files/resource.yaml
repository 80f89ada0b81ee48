apiVersion: v1
kind: ConfigMap
metadata:
  name: resource
  namespace: default
data:
  value: one
