apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gotk-components.yaml, gotk-sync.yaml]
patches:
  - target: {kind: Kustomization, name: flux-system}
    patch: |
      - {op: add, path: /spec/postBuild, value: {substitute: {STAGE: production}}}
  # The descriptions in Flux's CRDs show ${var}.
  - target: {kind: CustomResourceDefinition}
    patch: |
      kind: CustomResourceDefinition
      metadata: {name: any, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}
  # So that the test need not wait a minute for each commit.
  - target: {kind: GitRepository}
    patch: |
      - {op: replace, path: /spec/interval, value: 2s}
