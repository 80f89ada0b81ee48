# Checks artifacts and shows what a push would change. See docs/gitlab.md.
# The default "-" stands for "not given", which an empty variable cannot pass for.
spec:
  inputs:
    image:
      description: An image built from fluxpack's Dockerfile, or any other with fluxpack, sh, grep and tr.
    job-name:
      description: The name of the job. Give each include its own.
      default: fluxpack-diff
    stage:
      description: The stage of the job.
      default: test
    rules:
      description: When the job runs. By default, for merge requests.
      type: array
      default:
        - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    config:
      description: The path of the config. By default, fluxpack.yaml.
      default: "-"
    artifacts:
      description: Names or globs of the config's artifacts, separated by spaces. By default, all.
      default: "-"
    tag:
      description: The tag to compare with. By default, the one that clusters watch.
      default: "-"
    base:
      description: A commit to compare with in place of the registry. By default, none, or for a fork the merge request's base.
      default: "-"
    url:
      description: With no config, the address, as oci://HOST/REPO or oci://HOST/REPO:TAG. The repository is lower-cased.
      default: "-"
    path:
      description: With url, the directory or file to pack.
      default: ""
    split:
      description: With url, give each manifest file a directory of its own.
      type: boolean
      default: false
    config-version:
      description: With url, "2" chooses the stricter defaults.
      default: "-"
    kubernetes:
      description: The cluster's version of Kubernetes, such as "1.34". By default, the config's.
      default: "-"
    comment:
      description: Keep the diff in one comment on the merge request. Needs the variable FLUXPACK_GITLAB_TOKEN.
      type: boolean
      default: false
    only-new:
      description: Only warn of an error that the version compared with has too, unless it is a secret.
      type: boolean
      default: false
    args:
      description: Further flags that fluxpack diff and fluxpack check both take, separated by spaces. Quotes have no meaning.
      default: ""
---
"$[[ inputs.job-name ]]":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  rules: $[[ inputs.rules ]]
  interruptible: true
  # Inputs reach the script as variables alone, so the shell never evaluates them.
  variables:
    GIT_DEPTH: "0" # The image has no git with which to fetch a base later.
    FLUXPACK_INPUT_CONFIG: $[[ inputs.config ]]
    FLUXPACK_INPUT_ARTIFACTS: $[[ inputs.artifacts ]]
    FLUXPACK_INPUT_TAG: $[[ inputs.tag ]]
    FLUXPACK_INPUT_URL: $[[ inputs.url ]]
    FLUXPACK_INPUT_PATH: $[[ inputs.path ]]
    FLUXPACK_INPUT_SPLIT: $[[ inputs.split ]]
    FLUXPACK_INPUT_CONFIG_VERSION: $[[ inputs.config-version ]]
    FLUXPACK_INPUT_KUBERNETES: $[[ inputs.kubernetes ]]
    FLUXPACK_INPUT_COMMENT: $[[ inputs.comment ]]
    FLUXPACK_INPUT_BASE: $[[ inputs.base ]]
    FLUXPACK_INPUT_ONLY_NEW: $[[ inputs.only-new ]]
    FLUXPACK_INPUT_ARGS: $[[ inputs.args ]]
  script:
    - |
      # fluxpack diff
      set -f # unquoted lists split into words, and match no files

      # An unset variable must not turn an input into its default.
      given() {
        case $2 in
          -) return 1 ;;
          *[![:space:]]*) return 0 ;;
        esac
        echo "error: the input $1 is empty in this pipeline" >&2
        echo "Leave it out, or set the variable that it names. Protected variables reach protected refs only." >&2
        exit 2
      }

      # fluxpack refuses a second value, so a flag in args (long or short) takes the place of the component's own.
      in_args() {
        case " $FLUXPACK_INPUT_ARGS " in
          *[[:space:]]"$1"[=[:space:]]* | *[[:space:]]"${2:-$1=}"*) return 0 ;;
        esac
        return 1
      }

      set --
      in_args --dotenv || set -- "$@" --dotenv=.fluxpack/diff.env
      in_args --code-quality || set -- "$@" --code-quality=.fluxpack/diff-code-quality.json
      in_args --report || set -- "$@" --report=.fluxpack/diff.json
      if given config "$FLUXPACK_INPUT_CONFIG"; then in_args --config -c || set -- "$@" "--config=$FLUXPACK_INPUT_CONFIG"; fi
      [ -z "$FLUXPACK_INPUT_PATH" ] || in_args --path -f || set -- "$@" "--path=$FLUXPACK_INPUT_PATH"
      [ "$FLUXPACK_INPUT_SPLIT" != true ] || set -- "$@" --split
      if given config-version "$FLUXPACK_INPUT_CONFIG_VERSION"; then
        in_args --config-version || set -- "$@" "--config-version=$FLUXPACK_INPUT_CONFIG_VERSION"
      fi
      if given kubernetes "$FLUXPACK_INPUT_KUBERNETES"; then in_args --kubernetes || set -- "$@" "--kubernetes=$FLUXPACK_INPUT_KUBERNETES"; fi
      set -- "$@" $FLUXPACK_INPUT_ARGS --
      if given artifacts "$FLUXPACK_INPUT_ARTIFACTS"; then set -- "$@" $FLUXPACK_INPUT_ARTIFACTS; fi
      if given url "$FLUXPACK_INPUT_URL"; then
        # A project's path may have capitals, which a repository may not. A tag keeps its own.
        repository=$FLUXPACK_INPUT_URL
        case ${repository##*/} in *:*) repository=${repository%:*} ;; esac
        set -- "$@" "$(printf %s "$repository" | tr A-Z a-z)${FLUXPACK_INPUT_URL#"$repository"}"
      fi
      set +f

      is_fork() { [ "${CI_MERGE_REQUEST_SOURCE_PROJECT_ID:-}" != "${CI_MERGE_REQUEST_PROJECT_ID:-}" ]; }

      # A fork cannot log in, so it is compared with its base. A merged result contains the target branch as it is now.
      base=
      if given base "$FLUXPACK_INPUT_BASE"; then
        base=$FLUXPACK_INPUT_BASE
      elif is_fork && ! in_args --tag && ! in_args --from; then
        base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
        [ -z "$base" ] || FLUXPACK_INPUT_TAG=-
      fi

      compare() {
        [ -z "$base" ] || in_args --base || set -- "--base=$base" "$@"
        [ "$FLUXPACK_INPUT_ONLY_NEW" != true ] || set -- --only-new "$@"
        if given tag "$FLUXPACK_INPUT_TAG"; then in_args --tag || set -- "--tag=$FLUXPACK_INPUT_TAG" "$@"; fi
        [ "$FLUXPACK_INPUT_COMMENT" != true ] || set -- --comment "$@"
        fluxpack diff "$@"
      }
      status=0
      compare "$@" || status=$?
      # 1 is a difference. 3 is a remote that denied or failed, as is usual for a fork that has no base.
      if [ "$status" = 3 ] && [ -z "$base" ] && is_fork; then
        echo 'warning: this fork cannot compare with what is published, so only the checks run' >&2
        fluxpack check "$@"
      elif [ "$status" -gt 1 ]; then
        exit "$status"
      fi
  # fluxpack never packs .fluxpack/, so a later job cannot publish these files.
  artifacts:
    when: always
    paths:
      - .fluxpack/diff.json
      - .fluxpack/diff-code-quality.json
    reports:
      dotenv: .fluxpack/diff.env
      codequality: .fluxpack/diff-code-quality.json
