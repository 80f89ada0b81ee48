# Deletes old versions every Sunday. Started by hand, it only lists them.
name: Clean
on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:
concurrency: clean
permissions:
  contents: read
  packages: write
jobs:
  clean:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: clean
          # release.yml tags each commit, and a tag would keep its version for ever.
          tags: commit-*
          dry-run: ${{ github.event_name != 'schedule' }}
          args: |
            --keep=20
            --older-than=30d
