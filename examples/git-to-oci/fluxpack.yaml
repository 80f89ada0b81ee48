# A repository that Flux syncs from Git, published with the same paths and names.
# `flux bootstrap` leaves clusters/production/flux-system here; the steps of the
# move are in docs/bootstrap.md.
version: 2

artifacts:
  - name: cluster
    url: oci://${REGISTRY:-registry.example.com}/deploy/cluster
    include:
      - {fromPath: apps, toPath: apps}
      - {fromPath: clusters/production, toPath: clusters/production}
      # Replaces gotk-components.yaml and gotk-sync.yaml. kustomization.yaml stays.
      - toPath: clusters/production
        bootstrap:
          version: v2.8.8
          baseURL: ${FLUX_RELEASES:-https://github.com/fluxcd/flux2/releases}
    flux:
      replaces: [GitRepository/flux-system]
