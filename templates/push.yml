# Checks artifacts and publishes them. See docs/gitlab.md.
# The default "-" stands for "not given", which an empty variable cannot pass for.
spec:
  inputs:
    image:
      description: An image built from fluxpack's Dockerfile, or any other with fluxpack, sh, grep and tr.
    job-name:
      description: The name of the job. Give each include its own.
      default: fluxpack-push
    stage:
      description: The stage of the job.
      default: deploy
    rules:
      description: When the job runs. By default, on the default branch.
      type: array
      default:
        - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    config:
      description: The path of the config. By default, fluxpack.yaml.
      default: "-"
    artifacts:
      description: Names or globs of the config's artifacts, separated by spaces. By default, all.
      default: "-"
    tags:
      description: Tags separated by spaces, in place of the config's or beside the url's.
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
    sign-key:
      description: A cosign private key, as a file or as env://NAME. Its password is the variable COSIGN_PASSWORD.
      default: "-"
    keyless:
      description: Sign as this job, through Sigstore. The public log then names the project.
      type: boolean
      default: false
    resource-group:
      description: Jobs of one resource group run one at a time.
      default: fluxpack
    only-new:
      description: Only warn of an error that the published version has too, unless it is a secret.
      type: boolean
      default: false
    args:
      description: Further flags of fluxpack push, separated by spaces. Quotes have no meaning.
      default: ""
---
# Only a job that signs as itself gets an identity token.
.fluxpack-keyless-true:
  id_tokens:
    SIGSTORE_ID_TOKEN:
      aud: sigstore
  variables:
    FLUXPACK_INPUT_KEYLESS: "true"

.fluxpack-keyless-false:
  variables:
    FLUXPACK_INPUT_KEYLESS: "false"

"$[[ inputs.job-name ]]":
  extends: .fluxpack-keyless-$[[ inputs.keyless ]]
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  rules: $[[ inputs.rules ]]
  resource_group: $[[ inputs.resource-group ]]
  interruptible: false
  # Inputs reach the script as variables alone, so the shell never evaluates them.
  variables:
    FLUXPACK_INPUT_CONFIG: $[[ inputs.config ]]
    FLUXPACK_INPUT_ARTIFACTS: $[[ inputs.artifacts ]]
    FLUXPACK_INPUT_TAGS: $[[ inputs.tags ]]
    FLUXPACK_INPUT_URL: $[[ inputs.url ]]
    FLUXPACK_INPUT_PATH: $[[ inputs.path ]]
    FLUXPACK_INPUT_SPLIT: $[[ inputs.split ]]
    FLUXPACK_INPUT_CONFIG_VERSION: $[[ inputs.config-version ]]
    FLUXPACK_INPUT_KUBERNETES: $[[ inputs.kubernetes ]]
    FLUXPACK_INPUT_SIGN_KEY: $[[ inputs.sign-key ]]
    FLUXPACK_INPUT_ONLY_NEW: $[[ inputs.only-new ]]
    FLUXPACK_INPUT_ARGS: $[[ inputs.args ]]
  script:
    - |
      # fluxpack push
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
      in_args --dotenv || set -- "$@" --dotenv=.fluxpack/push.env
      in_args --code-quality || set -- "$@" --code-quality=.fluxpack/push-code-quality.json
      in_args --report || set -- "$@" --report=.fluxpack/push.json
      if given config "$FLUXPACK_INPUT_CONFIG"; then in_args --config -c || set -- "$@" "--config=$FLUXPACK_INPUT_CONFIG"; fi
      [ -z "$FLUXPACK_INPUT_PATH" ] || in_args --path -f || set -- "$@" "--path=$FLUXPACK_INPUT_PATH"
      [ "$FLUXPACK_INPUT_ONLY_NEW" != true ] || set -- "$@" --only-new
      [ "$FLUXPACK_INPUT_SPLIT" != true ] || set -- "$@" --split
      if given config-version "$FLUXPACK_INPUT_CONFIG_VERSION"; then
        in_args --config-version || set -- "$@" "--config-version=$FLUXPACK_INPUT_CONFIG_VERSION"
      fi
      if given kubernetes "$FLUXPACK_INPUT_KUBERNETES"; then in_args --kubernetes || set -- "$@" "--kubernetes=$FLUXPACK_INPUT_KUBERNETES"; fi
      if given sign-key "$FLUXPACK_INPUT_SIGN_KEY"; then in_args --sign-key || set -- "$@" "--sign-key=$FLUXPACK_INPUT_SIGN_KEY"; fi
      [ "$FLUXPACK_INPUT_KEYLESS" != true ] || set -- "$@" --keyless
      if given tags "$FLUXPACK_INPUT_TAGS"; then
        for tag in $FLUXPACK_INPUT_TAGS; do set -- "$@" "--tag=$tag"; done
      fi
      set -- "$@" $FLUXPACK_INPUT_ARGS --
      if given artifacts "$FLUXPACK_INPUT_ARTIFACTS"; then set -- "$@" $FLUXPACK_INPUT_ARTIFACTS; fi
      if given url "$FLUXPACK_INPUT_URL"; then
        # A project's path may have capitals, which a repository may not. A tag keeps its own.
        repository=$FLUXPACK_INPUT_URL
        case ${repository##*/} in *:*) repository=${repository%:*} ;; esac
        set -- "$@" "$(printf %s "$repository" | tr A-Z a-z)${FLUXPACK_INPUT_URL#"$repository"}"
      fi
      set +f

      fluxpack push "$@"
  # fluxpack never packs .fluxpack/, so a later job cannot publish these files.
  artifacts:
    when: always
    paths:
      - .fluxpack/push.json
      - .fluxpack/push-code-quality.json
    reports:
      dotenv: .fluxpack/push.env
      codequality: .fluxpack/push-code-quality.json
