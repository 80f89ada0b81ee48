# Pushes the default branch to staging and waits for Flux. Promotion and rollback are by hand, and a schedule cleans.
# wait reads the cluster that KUBECONFIG names, as a CI/CD variable of the type File or the agent for Kubernetes sets it.
# Replace platform/fluxpack, VERSION and the image as in .gitlab-ci.yml.
stages: [staging, production, operate]

include:
  - component: $CI_SERVER_FQDN/platform/fluxpack/push@VERSION
    inputs:
      image: &image $CI_REGISTRY/platform/fluxpack:VERSION
      stage: staging
      tags: staging
      # A schedule runs on the default branch too.
      rules: &on-commit
        - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"

  - component: $CI_SERVER_FQDN/platform/fluxpack/run@VERSION
    inputs:
      image: *image
      job-name: wait
      stage: staging
      command: wait
      args: --from .fluxpack/push.json --timeout 10m
      # In the group of the others, a slow cluster would keep a rollback waiting.
      resource-group: fluxpack-wait
      rules: *on-commit

  # It promotes what this pipeline pushed, whatever staging holds by then.
  - component: $CI_SERVER_FQDN/platform/fluxpack/run@VERSION
    inputs:
      image: *image
      job-name: promote
      stage: production
      command: promote
      tags: production
      args: --from .fluxpack/push.json
      rules: &by-hand
        - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
          when: manual
          allow_failure: true

  # To go back further than one move, start it with the variable ROLLBACK_ARGS set to --to=DIGEST.
  - component: $CI_SERVER_FQDN/platform/fluxpack/run@VERSION
    inputs:
      image: *image
      job-name: rollback
      stage: operate
      command: rollback
      tags: production
      args: $ROLLBACK_ARGS
      rules: *by-hand

  - component: $CI_SERVER_FQDN/platform/fluxpack/run@VERSION
    inputs:
      image: *image
      job-name: resume
      stage: operate
      command: resume
      tags: production
      rules: *by-hand

  - component: $CI_SERVER_FQDN/platform/fluxpack/run@VERSION
    inputs:
      image: *image
      job-name: clean
      stage: operate
      command: clean
      args: --keep 20 --older-than 30d
      rules:
        - if: $CI_PIPELINE_SOURCE == "schedule"

wait:
  needs: [fluxpack-push]

# These can be started even where an earlier job failed.
rollback:
  needs: []
resume:
  needs: []
