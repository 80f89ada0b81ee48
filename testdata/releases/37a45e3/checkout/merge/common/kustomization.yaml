namespace: default
configMapGenerator:
  - {name: values, files: [values.yaml]}
