apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: default}
spec:
  interval: 10m
  retryInterval: 1m30s
  path: ./web
  prune: true
  deletionPolicy: Orphan
  targetNamespace: shop
  sourceRef: {kind: GitRepository, name: shop}
  dependsOn: [{name: db}]
  decryption: {provider: sops, secretRef: {name: age}}
  images: [{name: nginx, newTag: "1.27"}]
  healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web, namespace: shop}]
  postBuild: {substitute: {REGION: west}, substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: shop, namespace: default}
spec:
  interval: 1m
  timeout: 60s
  url: https://example.com/shop.git
  ref: {branch: main}
  verify: {mode: HEAD, secretRef: {name: keys}}
  include: [{repository: {name: base}, toPath: base}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: charts, namespace: default}
spec:
  interval: 5m
  url: oci://example.com/charts/web
  provider: generic
  ref: {semver: 1.x}
  layerSelector: {operation: copy}
  verify: {provider: cosign, matchOIDCIdentity: [{issuer: example, subject: shop}]}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: Bucket
metadata: {name: files, namespace: default}
spec:
  interval: 5m
  provider: aws
  bucketName: files
  endpoint: s3.example.com
  sts: {provider: aws, endpoint: "https://sts.example.com"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: default}
spec: {interval: 1h, type: default, url: "https://charts.example.com"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: web, namespace: default}
spec: {interval: 1h, chart: web, reconcileStrategy: ChartVersion, sourceRef: {kind: HelmRepository, name: charts}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: ExternalArtifact
metadata: {name: generated, namespace: default}
spec: {sourceRef: {apiVersion: example.com/v1, kind: Widget, name: web}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: default}
spec:
  interval: 30m
  releaseName: web
  chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}
  install: {crds: CreateReplace, remediation: {retries: 3}}
  driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas]}]}
  valuesFrom: [{kind: Secret, name: login, valuesKey: password, targetPath: auth.password}]
  values: {replicaCount: 2}
