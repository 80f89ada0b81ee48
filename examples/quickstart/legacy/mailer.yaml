apiVersion: v1
kind: ConfigMap
metadata:
  name: mailer
  namespace: default
data:
  logLevel: info
