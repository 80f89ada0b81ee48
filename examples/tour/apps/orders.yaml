apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: orders
  namespace: default
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
