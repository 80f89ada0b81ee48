resources:
  - http://git.example.test/shared//blog?ref=main # a base
  - "http://files.example.test/resource.yaml"
