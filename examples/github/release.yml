# Pushes main to staging, waits until Flux has applied it, and then promotes that very commit to production.
# Use it in place of push.yml and promote.yml. Each environment has a secret KUBECONFIG for its cluster.
name: Release
on:
  push:
    branches: [main]
permissions:
  contents: read
  packages: write
jobs:
  staging:
    runs-on: ubuntu-latest
    environment: staging
    # GitHub keeps one pending run in a group, so in a shared one a promotion would cancel a push.
    concurrency: release-staging
    steps:
      - uses: actions/checkout@v5
      - id: push
        uses: fluxpack/fluxpack@v1.0.0
        with:
          tags: staging, commit-${{ github.sha }}
      - run: umask 077 && printenv CONTENT >"$RUNNER_TEMP/kubeconfig"
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: wait
          from: ${{ steps.push.outputs.report-file }}
          args: |
            --kubeconfig=${{ runner.temp }}/kubeconfig
            --timeout=10m

  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    concurrency: release-production
    steps:
      - uses: actions/checkout@v5
      - id: promote
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: promote
          from: commit-${{ github.sha }}
          tags: production
      - run: umask 077 && printenv CONTENT >"$RUNNER_TEMP/kubeconfig"
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: wait
          from: ${{ steps.promote.outputs.report-file }}
          args: |
            --kubeconfig=${{ runner.temp }}/kubeconfig
            --timeout=10m
