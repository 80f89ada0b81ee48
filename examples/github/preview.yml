# Keeps a preview of the artifact "shop" beside production while a pull request is open. See docs/guides/previews.md.
# The secret KUBECONFIG is for the cluster. Pull requests from forks and from Dependabot get no secrets, and no preview.
name: Preview
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
# Closing waits for a deployment that is under way.
concurrency: preview-${{ github.event.number }}
permissions:
  contents: read
  packages: write
env:
  PREVIEW: pr-${{ github.event.number }}
  NAMESPACE: shop-pr-${{ github.event.number }}
jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.login != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: |
          umask 077 && printenv CONTENT >"$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}

      # Rendering comes first. It refuses what would harm production, before an open preview can pull that.
      - if: github.event.action != 'closed'
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: render sync
          artifacts: shop
          tags: ${{ env.PREVIEW }}
          output-file: ${{ runner.temp }}/preview.yaml
          args: |
            --name-suffix=${{ env.PREVIEW }}
            --target-namespace=${{ env.NAMESPACE }}
      # A branch may be reset to an earlier commit, and a preview has nothing to lose.
      - if: github.event.action != 'closed'
        id: push
        uses: fluxpack/fluxpack@v1.0.0
        with:
          artifacts: shop
          tags: ${{ env.PREVIEW }}
          allow-older: true
          allow-delete: true
      - if: github.event.action != 'closed'
        run: |
          kubectl create namespace "$NAMESPACE" --dry-run=client --output yaml | kubectl apply --filename -
          kubectl apply --filename "$RUNNER_TEMP/preview.yaml" --selector "io.fluxpack.preview=$NAMESPACE" \
            --prune --prune-allowlist kustomize.toolkit.fluxcd.io/v1/Kustomization
      - if: github.event.action != 'closed'
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: wait
          from: ${{ steps.push.outputs.report-file }}
          args: --timeout=10m

      - if: github.event.action == 'closed'
        run: |
          kubectl delete kustomizations.kustomize.toolkit.fluxcd.io,ocirepositories.source.toolkit.fluxcd.io \
            --all-namespaces --selector "io.fluxpack.preview=$NAMESPACE"
          kubectl delete namespace "$NAMESPACE" --ignore-not-found --wait=false
      - if: github.event.action == 'closed'
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: clean
          artifacts: shop
          tags: ${{ env.PREVIEW }}
