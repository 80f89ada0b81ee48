# Publishes the artifacts of fluxpack.yaml to ghcr.io on every push to main.
name: Publish
on:
  push:
    branches: [main]
# Two runs at once could move a tag in the wrong order.
concurrency: publish
permissions:
  contents: read
  packages: write
jobs:
  push:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: fluxpack
        uses: fluxpack/fluxpack@v1.0.0
      - if: steps.fluxpack.outputs.content-changed == 'true'
        run: echo "Published $URL"
        env:
          URL: ${{ steps.fluxpack.outputs.url }}
