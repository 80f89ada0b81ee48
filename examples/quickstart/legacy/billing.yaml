apiVersion: v1
kind: ConfigMap
metadata:
  name: billing
  namespace: default
data:
  logLevel: info
