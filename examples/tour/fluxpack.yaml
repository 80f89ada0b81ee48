# The directory in which the README's transcript runs.
version: 2
artifacts:
  - name: apps
    url: oci://${REGISTRY:-registry.example.com}/apps
    include:
      - {fromPath: apps, split: true}
