# Keeps a preview of the artifact "shop" beside production while a merge request is open. See docs/guides/previews.md.
# The jobs read the cluster that KUBECONFIG names. Replace the image with one that has fluxpack, kubectl and a shell.
.preview:
  image:
    name: $CI_REGISTRY/platform/fluxpack-kubectl:VERSION
    entrypoint: [""]
  resource_group: preview-$CI_MERGE_REQUEST_IID
  variables:
    PREVIEW: mr-$CI_MERGE_REQUEST_IID
    NAMESPACE: shop-mr-$CI_MERGE_REQUEST_IID

preview:
  extends: .preview
  rules:
    - if: $CI_MERGE_REQUEST_IID
  environment:
    name: preview/$CI_MERGE_REQUEST_IID
    on_stop: close-preview
  script:
    # Rendering comes first. It refuses what would harm production, before an open preview can pull that.
    - objects=$(mktemp)
    - fluxpack render sync shop --tag "$PREVIEW" --name-suffix "$PREVIEW" --target-namespace "$NAMESPACE" >"$objects"
    - fluxpack push shop --tag "$PREVIEW" --allow-older --allow-delete
    - kubectl create namespace "$NAMESPACE" --dry-run=client --output yaml | kubectl apply --filename -
    - kubectl apply --filename "$objects" --selector "io.fluxpack.preview=$NAMESPACE"
      --prune --prune-allowlist kustomize.toolkit.fluxcd.io/v1/Kustomization
    - fluxpack wait shop --tag "$PREVIEW" --timeout 10m

# GitLab starts this job when the merge request is merged or closed.
close-preview:
  extends: .preview
  rules:
    - if: $CI_MERGE_REQUEST_IID
      when: manual
      allow_failure: true
  environment:
    name: preview/$CI_MERGE_REQUEST_IID
    action: stop
  script:
    - kubectl delete kustomizations.kustomize.toolkit.fluxcd.io,ocirepositories.source.toolkit.fluxcd.io
      --all-namespaces --selector "io.fluxpack.preview=$NAMESPACE"
    - kubectl delete namespace "$NAMESPACE" --ignore-not-found --wait=false
    - fluxpack clean shop --tag "$PREVIEW"
