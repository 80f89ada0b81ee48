version: 2

artifacts:
  # The project's own registry, to which the job's credentials log in.
  - name: shop
    url: oci://${CI_REGISTRY_IMAGE:-localhost:5000/shop}/manifests
    include:
      - fromPath: deploy
