# Moves the production tag back and holds it there, or lifts the hold. The run's summary shows the history.
name: Roll back
on:
  workflow_dispatch:
    inputs:
      command:
        description: rollback holds the tag, and resume lets releases move it again.
        type: choice
        options: [rollback, resume]
      artifacts:
        description: Names or globs. Empty is all.
      to:
        description: For rollback, a digest from the history. Empty is one move back.
# Its own group, so that no release can cancel it or keep it waiting.
concurrency: rollback
permissions:
  contents: read
  packages: write
jobs:
  rollback:
    runs-on: ubuntu-latest
    environment: production
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: ${{ inputs.command }}
          artifacts: ${{ inputs.artifacts }}
          tags: production
          args: ${{ inputs.to && format('--to={0}', inputs.to) }}
      - if: ${{ !cancelled() }}
        uses: fluxpack/fluxpack@v1.0.0
        with:
          command: history
          artifacts: ${{ inputs.artifacts }}
          tags: production
