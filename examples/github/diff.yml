# Checks each pull request, and keeps one comment with what it would change.
name: Diff
on: pull_request
permissions:
  contents: read
  packages: read
  pull-requests: write
jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: diff
          comment: true
