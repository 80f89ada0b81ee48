apiVersion: v1
kind: ConfigMap
metadata:
  name: unused
  namespace: default
data:
  value: one
