apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf
  namespace: default
data:
  value: one
