name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        targets: [test lint e2e, race, cross]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # The end-to-end tests install Debian's packages, as root.
    container: golang:1.26-trixie
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update -qq && apt-get install -qq --yes bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: .ci/run ${{ matrix.targets }}
