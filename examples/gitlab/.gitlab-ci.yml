# Replace platform/fluxpack with your instance's copy of fluxpack, VERSION with
# one of its tags, and the image with the one you built from its Dockerfile.
include:
  - component: $CI_SERVER_FQDN/platform/fluxpack/diff@VERSION
    inputs:
      image: $CI_REGISTRY/platform/fluxpack:VERSION
  - component: $CI_SERVER_FQDN/platform/fluxpack/push@VERSION
    inputs:
      image: $CI_REGISTRY/platform/fluxpack:VERSION
      tags: latest $CI_COMMIT_SHORT_SHA

announce:
  stage: deploy
  needs: [fluxpack-push]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - echo "digest=$FLUXPACK_DIGEST url=$FLUXPACK_URL changed=$FLUXPACK_CHANGED content=$FLUXPACK_CONTENT_CHANGED"
