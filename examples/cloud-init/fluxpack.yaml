# CI pushes this. "fluxpack render bootstrap -o cloud-init" prints the user data of a machine that follows it.
version: 2

artifacts:
  - name: cluster
    url: oci://${REGISTRY:-registry.example.com}/deploy/cluster
    include:
      - {fromPath: apps, toPath: apps}
      - bootstrap:
          version: v2.8.8
          baseURL: ${FLUX_RELEASES:-https://github.com/fluxcd/flux2/releases}
