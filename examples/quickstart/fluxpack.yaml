version: 2

artifacts:
  # A base and its overlay. A Flux Kustomization points at ./production.
  - name: shop
    url: oci://${REGISTRY:-localhost:5000}/deploy/shop
    include:
      - fromPath: shop
    paths: [production]

  # One file per app becomes one directory per app: ./billing and ./mailer.
  - name: legacy
    url: oci://${REGISTRY:-localhost:5000}/deploy/legacy
    include:
      - {fromPath: legacy, split: true}
