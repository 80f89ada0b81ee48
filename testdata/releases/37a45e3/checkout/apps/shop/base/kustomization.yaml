resources: [deployment.yaml]
configMapGenerator:
  - {name: shop-logo, files: [logo.png]}
