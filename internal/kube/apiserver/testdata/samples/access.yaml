apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: default, labels: {app: web}}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [settings], verbs: [get, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: health}
rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/health: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: web}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: health}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: health}
subjects: [{kind: ServiceAccount, name: web, namespace: default}, {apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: web}
spec:
  signerName: example.com/signer
  expirationSeconds: 3600
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISE1IQUNBUUF3RGpFTU1Bb0dBMVVFQXd3RGQyVmlNRmt3RXdZSEtvWkl6ajBDQVFZSUtvWkl6ajBEQVFjRApRZ0FFL0ROR3c1RW83UFFqcG9NUHlQeTdGdVhXK2M2L25SYWRFanFsa2JJL1hSY1JTUFhOSHAvblovaXJwUjhqCnM2WlBFZ2FGeHRwanZCaHI4WGxQY1p5Y0ZhQUFNQW9HQ0NxR1NNNDlCQU1DQTBjQU1FUUNJQUdLNjI1NTA1VE4KMERjN3NMYm1xRUJhR041bUQxcExjcm53UVZ0R1lBWHJBaUJtazdKa044NExOcXQ1eStaakt0U0xLSUFPRnNpdApQRHpsSTZrbGR6eTBRdz09Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:roots"}
spec:
  signerName: example.com/signer
  trustBundle: |
    -----BEGIN CERTIFICATE-----
    MIIBezCCASGgAwIBAgIUK0vQw2OF5k0FsOl6MhD3lA4M/akwCgYIKoZIzj0EAwIw
    EjEQMA4GA1UEAwwHZXhhbXBsZTAgFw0yNjEyMjUyMTA5NTdaGA8yMTI2MTIwMTIx
    MDk1N1owEjEQMA4GA1UEAwwHZXhhbXBsZTBZMBMGByqGSM49AgEGCCqGSM49AwEH
    A0IABPwzRsORKOz0I6aDD8j8uxbl1vnOv50WnRI6pZGyP10XEUj1zR6f52f4q6Uf
    I7OmTxIGhcbaY7wYa/F5T3GcnBWjUzBRMB0GA1UdDgQWBBT47r1s85vsedWqQJYW
    8TBvpnqeaDAfBgNVHSMEGDAWgBT47r1s85vsedWqQJYW8TBvpnqeaDAPBgNVHRMB
    Af8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIDLiDNa+RlBDDTCKMQF63L2sLQa1
    52A0cAk941JvvBU4AiEAo/dd5b3mJmMcZlg5zj8RdXitqzEpG68F3mszHsb6vHo=
    -----END CERTIFICATE-----
