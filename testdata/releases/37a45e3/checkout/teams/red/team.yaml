apiVersion: v1
kind: ConfigMap
metadata:
  name: team-red
  namespace: default
data:
  value: ${team}
