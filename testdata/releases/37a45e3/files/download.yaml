apiVersion: v1
kind: ConfigMap
metadata:
  name: download
  namespace: default
data:
  value: one
