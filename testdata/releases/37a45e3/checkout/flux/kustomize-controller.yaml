apiVersion: v1
kind: ServiceAccount
metadata:
  name: kustomize-controller
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kustomize-controller
spec:
  selector:
    matchLabels:
      app: kustomize-controller
  template:
    metadata:
      labels:
        app: kustomize-controller
    spec:
      containers:
      - name: manager
        image: fluxcd/kustomize-controller:v1.8.0
        args:
        - --events-addr=
        - --watch-all-namespaces
        - --log-level=info
        - --log-encoding=json
        - --enable-leader-election
        env:
        - {name: RUNTIME_NAMESPACE, value: flux-system}
