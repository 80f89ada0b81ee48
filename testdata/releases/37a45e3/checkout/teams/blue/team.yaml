apiVersion: v1
kind: ConfigMap
metadata:
  name: team-blue
  namespace: default
data:
  value: ${team}
