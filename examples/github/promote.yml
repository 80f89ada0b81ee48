# Moves the production tag to what staging holds, and signs it.
name: Promote
on: workflow_dispatch
# GitHub keeps one pending run in a group, so in the group of the pushes this would cancel one.
concurrency: promote
permissions:
  contents: read
jobs:
  promote:
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: promote
          from: staging
          tags: production
          username: ci
          password: ${{ secrets.REGISTRY_PASSWORD }}
          sign-key: ${{ secrets.COSIGN_KEY }}
          sign-password: ${{ secrets.COSIGN_PASSWORD }}
