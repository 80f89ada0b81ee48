name: fluxpack
description: Build, check and publish OCI artifacts for Flux.
branding:
  icon: package
  color: blue

inputs:
  command:
    description: Any command of fluxpack, such as push, diff, promote, wait, rollback, clean or render sync. none only puts fluxpack on PATH.
    default: push
  config:
    description: "The config file. Default: fluxpack.yaml."
  artifacts:
    description: "Names or globs of the config's artifacts, separated by newlines or commas. Default: all."
  tags:
    description: "The values of the command's --tag, separated by newlines or commas: tags to move, to compare with or to clean."
  url:
    description: "With no config: oci://HOST/REPO:TAG. The repository is lower-cased."
  path:
    description: "With no config: the directory or file to pack."
  split:
    description: "With no config: true gives each manifest file a directory of its own."
  config-version:
    description: "With no config: 2 chooses the stricter defaults. Default: 1."
  kubernetes:
    description: The cluster's version of Kubernetes, in quotes, such as "1.34". It replaces check.kubernetes.
  error:
    description: Rules whose warnings fail the step, as RULE or RULE:GLOB, separated by newlines or commas. all stands for every rule.
  warn:
    description: Rules whose errors only warn, as RULE or RULE:GLOB, separated by newlines or commas.
  username:
    description: The user that password belongs to. Not needed for ghcr.io.
  password:
    description: The registry's password. Without one, token logs in to ghcr.io, and to no other host.
  registry:
    description: "The host that username and password are for. Default: the one that the artifacts go to."
  sign-key:
    description: "A cosign private key: its text, or the path of its file."
  sign-password:
    description: The password of sign-key.
  keyless:
    description: "true signs as this job, through Sigstore. Needs the permission id-token: write."
  comment:
    description: "For diff: true keeps one comment on the pull request up to date. Needs the permission pull-requests: write."
  token:
    description: The GitHub token for ghcr.io, for the comment, and for Git sources and the release on this GitHub server.
    default: ${{ github.token }}
  from:
    description: "For promote: the tag to promote, or a report whose name ends in .json. For diff: the tag whose promotion is shown. For wait: a report."
  base:
    description: "For diff and check: a commit or branch to compare with, in place of the registry. It is fetched if need be."
  only-new:
    description: true only warns of an error that the version compared with has too, unless it is a secret.
  dry-run:
    description: true reports what would happen, and writes nothing.
  keep-going:
    description: true publishes the artifacts that pass, though others fail. The step still fails.
  allow-older:
    description: true moves a tag that holds a later commit of the same source.
  allow-delete:
    description: true lets Flux delete what the guards would refuse to lose.
  allow-overwrite:
    description: true moves a tag that is a whole semantic version to other content.
  args:
    description: Further arguments, one per line. Quotes and spaces are part of the argument.
  output-file:
    description: A file that takes the command's result in place of the log, such as the manifests of render.
  add-to-path:
    description: true leaves fluxpack on PATH for the job's later steps.
  version:
    description: "The release to download, such as 1.2.3. Default: the action's own release, else a build of its checkout."
  binary:
    description: The path of a fluxpack binary to use, in place of any release.

outputs:
  digest:
    description: The published digest, also when nothing changed. Of several artifacts, the one that pins the others, else the first.
    value: ${{ steps.run.outputs.digest }}
  url:
    description: The artifact's address by digest.
    value: ${{ steps.run.outputs.url }}
  changed:
    description: true if a tag moved or, for diff and a dry run, would move.
    value: ${{ steps.run.outputs.changed }}
  content-changed:
    description: As changed, but false where content that the tags held already only gained a tag, such as that of a commit.
    value: ${{ steps.run.outputs.content-changed }}
  report:
    description: The report, as JSON.
    value: ${{ steps.run.outputs.report }}
  report-file:
    description: The path of a file that holds the report.
    value: ${{ steps.run.outputs.report-file }}

# Inputs travel only in variables, so no shell ever parses one.
runs:
  using: composite
  steps:
    - id: install
      name: Get fluxpack
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        FLUXPACK_INPUT_BINARY: ${{ inputs.binary }}
        FLUXPACK_INPUT_VERSION: ${{ inputs.version }}
        FLUXPACK_INPUT_TOKEN: ${{ inputs.token }}
        FLUXPACK_INPUT_COMMAND: ${{ inputs.command }}
        FLUXPACK_INPUT_ADD_TO_PATH: ${{ inputs.add-to-path }}
        # A local action has no repository but the workflow's.
        FLUXPACK_ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        FLUXPACK_ACTION_REF: ${{ github.action_ref }}

    - id: base
      name: Fetch the commit to compare with
      if: >-
        inputs.base != '' || github.event_name == 'pull_request' && (inputs.only-new == 'true' || inputs.command == 'diff' &&
        (github.event.pull_request.head.repo.full_name != github.event.pull_request.base.repo.full_name || github.actor == 'dependabot[bot]'))
      shell: bash
      run: echo "commit=$(bash "$GITHUB_ACTION_PATH/action/base.sh")" >>"$GITHUB_OUTPUT"
      env:
        FLUXPACK_INPUT_BASE: ${{ inputs.base }}
        FLUXPACK_INPUT_CONFIG: ${{ inputs.config }}
        FLUXPACK_INPUT_PATH: ${{ inputs.path }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}

    - id: run
      name: Run fluxpack
      shell: bash
      run: exec "$FLUXPACK_ACTION_BINARY" action
      env:
        FLUXPACK_ACTION_BINARY: ${{ steps.install.outputs.binary }}
        FLUXPACK_ACTION_BASE: ${{ steps.base.outputs.commit }}
        # Git Bash would rewrite values that look like Unix paths.
        MSYS2_ENV_CONV_EXCL: FLUXPACK_INPUT_
        FLUXPACK_INPUT_COMMAND: ${{ inputs.command }}
        FLUXPACK_INPUT_CONFIG: ${{ inputs.config }}
        FLUXPACK_INPUT_ARTIFACTS: ${{ inputs.artifacts }}
        FLUXPACK_INPUT_TAGS: ${{ inputs.tags }}
        FLUXPACK_INPUT_URL: ${{ inputs.url }}
        FLUXPACK_INPUT_PATH: ${{ inputs.path }}
        FLUXPACK_INPUT_SPLIT: ${{ inputs.split }}
        FLUXPACK_INPUT_CONFIG_VERSION: ${{ inputs.config-version }}
        FLUXPACK_INPUT_KUBERNETES: ${{ inputs.kubernetes }}
        FLUXPACK_INPUT_ERROR: ${{ inputs.error }}
        FLUXPACK_INPUT_WARN: ${{ inputs.warn }}
        FLUXPACK_INPUT_USERNAME: ${{ inputs.username }}
        FLUXPACK_INPUT_PASSWORD: ${{ inputs.password }}
        FLUXPACK_INPUT_REGISTRY: ${{ inputs.registry }}
        FLUXPACK_INPUT_SIGN_KEY: ${{ inputs.sign-key }}
        FLUXPACK_INPUT_SIGN_PASSWORD: ${{ inputs.sign-password }}
        FLUXPACK_INPUT_KEYLESS: ${{ inputs.keyless }}
        FLUXPACK_INPUT_COMMENT: ${{ inputs.comment }}
        FLUXPACK_INPUT_TOKEN: ${{ inputs.token }}
        FLUXPACK_INPUT_FROM: ${{ inputs.from }}
        FLUXPACK_INPUT_BASE: ${{ inputs.base }}
        FLUXPACK_INPUT_ONLY_NEW: ${{ inputs.only-new }}
        FLUXPACK_INPUT_DRY_RUN: ${{ inputs.dry-run }}
        FLUXPACK_INPUT_KEEP_GOING: ${{ inputs.keep-going }}
        FLUXPACK_INPUT_ALLOW_OLDER: ${{ inputs.allow-older }}
        FLUXPACK_INPUT_ALLOW_DELETE: ${{ inputs.allow-delete }}
        FLUXPACK_INPUT_ALLOW_OVERWRITE: ${{ inputs.allow-overwrite }}
        FLUXPACK_INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
        FLUXPACK_INPUT_ARGS: ${{ inputs.args }}
