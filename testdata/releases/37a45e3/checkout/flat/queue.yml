apiVersion: v1
kind: ConfigMap
metadata:
  name: queue
  namespace: default
data:
  value: one
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: queue-limits
  namespace: default
data:
  value: one
