# Moves the pins of fluxpack.lock every Monday, and keeps one pull request with the result.
# The repository's settings must allow GitHub Actions to create pull requests.
name: Bump
on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:
concurrency: bump
permissions:
  contents: write
  packages: read
  pull-requests: write
jobs:
  bump:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: lock
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: lock
          args: --update
      # A pull request that the job's own token opens starts no workflow by itself, so the check runs here.
      - if: steps.lock.outputs.changed == 'true'
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: check
      - if: steps.lock.outputs.changed == 'true'
        name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git switch --create fluxpack-lock
          git add fluxpack.lock
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Move the pins of fluxpack.lock'
          git push --force origin fluxpack-lock
          if [ "$(gh pr list --head fluxpack-lock --json number --jq length)" = 0 ]; then
            gh pr create --head fluxpack-lock --title 'Move the pins of fluxpack.lock' --body 'fluxpack check passes with these versions.'
          fi
