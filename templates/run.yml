# Runs any command of fluxpack. See docs/gitlab.md.
# The default "-" stands for "not given", which an empty variable cannot pass for.
spec:
  inputs:
    image:
      description: An image built from fluxpack's Dockerfile, or any other with fluxpack, sh, grep, mkdir and tr.
    command:
      description: The command, such as promote, wait, rollback, clean or render sync.
    rules:
      description: When the job runs. There is no default, since none is right for both a wait and a rollback.
      type: array
    job-name:
      description: The name of the job, and of its files in .fluxpack/. Give each include its own.
      default: fluxpack-run
    stage:
      description: The stage of the job.
      default: deploy
    config:
      description: The path of the config. By default, fluxpack.yaml.
      default: "-"
    artifacts:
      description: Names or globs of the config's artifacts, separated by spaces. By default, all.
      default: "-"
    tags:
      description: The values of the command's --tag, separated by spaces.
      default: "-"
    url:
      description: The address, for a command that takes one as its first argument. The repository is lower-cased.
      default: "-"
    keyless:
      description: Sign as this job, through Sigstore. The public log then names the project.
      type: boolean
      default: false
    save-output:
      description: Keep the command's result as the job artifact .fluxpack/JOB-NAME.out, in place of the log.
      type: boolean
      default: false
    resource-group:
      description: Jobs of one resource group run one at a time.
      default: fluxpack
    args:
      description: Further arguments, separated by spaces or, if there is a line break, one per line. Quotes have no meaning.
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
    FLUXPACK_INPUT_JOB_NAME: $[[ inputs.job-name ]]
    FLUXPACK_INPUT_COMMAND: $[[ inputs.command ]]
    FLUXPACK_INPUT_CONFIG: $[[ inputs.config ]]
    FLUXPACK_INPUT_ARTIFACTS: $[[ inputs.artifacts ]]
    FLUXPACK_INPUT_TAGS: $[[ inputs.tags ]]
    FLUXPACK_INPUT_URL: $[[ inputs.url ]]
    FLUXPACK_INPUT_SAVE_OUTPUT: $[[ inputs.save-output ]]
    FLUXPACK_INPUT_ARGS: $[[ inputs.args ]]
  script:
    - |
      # fluxpack
      set -f # unquoted lists split into words, and match no files

      refuse() {
        printf 'error: %s\n%s\n' "$1" "$2" >&2
        exit 2
      }

      # An unset variable must not turn an input into its default.
      given() {
        case $2 in
          -) return 1 ;;
          *[![:space:]]*) return 0 ;;
        esac
        refuse "the input $1 is empty in this pipeline" \
          "Leave it out, or set the variable that it names. Protected variables reach protected refs only."
      }

      # fluxpack refuses a second value, so a flag in args (long or short) takes the place of the component's own.
      in_args() {
        case " $FLUXPACK_INPUT_ARGS " in
          *[[:space:]]"$1"[=[:space:]]* | *[[:space:]]"${2:-$1=}"*) return 0 ;;
        esac
        return 1
      }

      given command "${FLUXPACK_INPUT_COMMAND#-}"
      set -- $FLUXPACK_INPUT_COMMAND
      command=$1 files=.fluxpack/$FLUXPACK_INPUT_JOB_NAME
      case " $FLUXPACK_INPUT_COMMAND $FLUXPACK_INPUT_ARGS " in
        *[[:space:]]secret[[:space:]]*)
          [ "$command" != render ] || in_args --sops-age ||
            refuse "render secret would show a Secret in the job's log or artifacts" "Add --sops-age to args, or use a job of your own."
          ;;
      esac

      in_args --dotenv || set -- "$@" "--dotenv=$files.env"
      in_args --code-quality || set -- "$@" "--code-quality=$files-code-quality.json"
      in_args --report || set -- "$@" "--report=$files.json"
      if given config "$FLUXPACK_INPUT_CONFIG"; then in_args --config -c || set -- "$@" "--config=$FLUXPACK_INPUT_CONFIG"; fi
      [ "$FLUXPACK_INPUT_KEYLESS" != true ] || set -- "$@" --keyless
      if given tags "$FLUXPACK_INPUT_TAGS"; then
        for tag in $FLUXPACK_INPUT_TAGS; do set -- "$@" "--tag=$tag"; done
      fi
      if given url "$FLUXPACK_INPUT_URL"; then
        case $FLUXPACK_INPUT_URL in oci://*) ;; *) refuse "the input url does not start with oci://" "Put other addresses in args." ;; esac
        # A project's path may have capitals, which a repository may not. A tag keeps its own.
        repository=$FLUXPACK_INPUT_URL
        case ${repository##*/} in *:*) repository=${repository%:*} ;; esac
        set -- "$@" "$(printf %s "$repository" | tr A-Z a-z)${FLUXPACK_INPUT_URL#"$repository"}"
      fi
      if given artifacts "$FLUXPACK_INPUT_ARTIFACTS"; then
        for name in $FLUXPACK_INPUT_ARTIFACTS; do
          case $name in -*) refuse "the input artifacts takes only names and globs" "Put flags in args." ;; esac
          set -- "$@" "$name"
        done
      fi
      spaces=$IFS newline=$(printf '\n.') && newline=${newline%.}
      case $FLUXPACK_INPUT_ARGS in *"$newline"*) IFS=$newline ;; esac
      set -- "$@" $FLUXPACK_INPUT_ARGS
      IFS=$spaces
      set +f

      status=0
      if [ "$FLUXPACK_INPUT_SAVE_OUTPUT" = true ]; then
        mkdir -p "${files%/*}"
        fluxpack "$@" >"$files.out" || status=$?
      else
        fluxpack "$@" || status=$?
      fi
      # A difference is no failure.
      [ "$status" = 0 ] || [ "$command $status" = "diff 1" ] || exit "$status"
  # fluxpack never packs .fluxpack/, so a later job cannot publish these files.
  artifacts:
    when: always
    paths:
      - .fluxpack/$[[ inputs.job-name ]].*
      - .fluxpack/$[[ inputs.job-name ]]-code-quality.json
    reports:
      dotenv: .fluxpack/$[[ inputs.job-name ]].env
      codequality: .fluxpack/$[[ inputs.job-name ]]-code-quality.json
