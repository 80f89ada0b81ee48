# One team publishes a base, another keeps overlays in Git, and each cluster's
# values are in a bucket. The overlay says `../base`, which exists only here.
version: 2

sources:
  base:
    oci: oci://${REGISTRY:-registry.example.com}/platform/base
    tag: 1.4.0
  config:
    git: ${GIT_SERVER:-https://git.example.com}/config
    branch: main
    auth: {username: ci, passwordEnv: GIT_TOKEN}
  cluster:
    bucket: s3://gitops/clusters/production
    endpoint: ${S3_ENDPOINT:-https://s3.example.com}

artifacts:
  - name: shop
    url: oci://${REGISTRY:-registry.example.com}/deploy/shop
    include:
      - {source: base, toPath: base}
      - {source: config, fromPath: overlays/production, toPath: production}
      - {source: cluster, toPath: production/cluster}
    paths: [production]
