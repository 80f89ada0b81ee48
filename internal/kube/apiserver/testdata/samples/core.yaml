# One valid object or more of each kind that the server judges. The end-to-end tests make mistakes in them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  labels: {app.kubernetes.io/name: web, tier: front}
  annotations: {example.com/owner: shop}
  finalizers: [example.com/keep]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: 11111111-1111-4111-8111-111111111111, controller: true}]
immutable: true
data: {color: blue, app.conf: "a = b"}
binaryData: {logo: iVBORw0K}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: default}
type: kubernetes.io/basic-auth
data: {username: aHVudGVyMg==}
stringData: {password: hunter2}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: default}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {"example.com": {"password": "hunter2"}}}'}
---
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: default}
type: kubernetes.io/tls
data: {tls.crt: aHVudGVyMg==, tls.key: aHVudGVyMg==}
---
apiVersion: v1
kind: Secret
metadata: {name: token, namespace: default, annotations: {kubernetes.io/service-account.name: web}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: default}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
secrets: [{name: token}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  selector: {app: web}
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  ports:
    - {name: http, port: 80, targetPort: http, appProtocol: http}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: balancer, namespace: default}
spec:
  type: LoadBalancer
  clusterIP: 10.96.0.50
  selector: {app: web}
  externalTrafficPolicy: Local
  healthCheckNodePort: 30010
  externalIPs: [192.0.2.7]
  loadBalancerClass: example.com/internal
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports:
    - {name: https, port: 443, nodePort: 30443}
    - {name: http, port: 80, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: default}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: default}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Endpoints
metadata: {name: db, namespace: default}
subsets:
  - addresses: [{ip: 192.0.2.10, hostname: db-0}]
    ports: [{name: sql, port: 5432, protocol: TCP}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: default}
spec:
  limits:
    - {type: Container, min: {cpu: 10m}, max: {cpu: 2}, default: {cpu: 500m}, defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: 10}}
    - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota, namespace: default}
spec:
  hard: {pods: 10, requests.memory: 4Gi}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: local
  volumeMode: Filesystem
  mountOptions: [noatime]
  csi: {driver: disk.example.com, volumeHandle: disk-1, nodeStageSecretRef: {name: login, namespace: default}}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec:
  accessModes: [ReadWriteOncePod]
  storageClassName: local
  resources: {requests: {storage: 1Gi}}
  selector: {matchLabels: {disk: fast}}
  dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
