# CI pushes this. A new machine runs user-data.sh, which pulls and applies it.
version: 2

artifacts:
  - name: cluster
    url: oci://${REGISTRY:-registry.example.com}/deploy/cluster
    include:
      - {fromPath: apps, toPath: apps}
      - bootstrap:
          version: v2.8.8
          baseURL: ${FLUX_RELEASES:-https://github.com/fluxcd/flux2/releases}
