version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert

  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path: ^(internal/cli|cmd|e2e)/|_test\.go$

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(print|println|fmt\.Print.*|log\.Print.*|os\.Stdout|os\.Stderr)$
          msg: only internal/cli prints; return a result or a finding
        - pattern: ^(os\.Exit|log\.Fatal.*)$
          msg: only internal/cli and cmd exit; return an error

    # Imports point one way. A layer may import the packages of this module that
    # its rule allows, and no others. Tests are exempt.
    depguard:
      rules:
        # Packages such as source/sourcetest serve tests only, and may start servers.
        product:
          list-mode: lax
          files: ["**/cmd/fluxpack/**", "**/internal/**", "!**/internal/*/*test/**", "!$test"]
          allow:
            - github.com/fluxcd/pkg/kustomize/filesys
          deny:
            - pkg: os/exec
              desc: the binary starts no other program
            - pkg: github.com/fluxcd/pkg/kustomize
              desc: it links the Kubernetes client and builds on disk, behind a global lock
            - pkg: github.com/fluxcd/pkg/auth
              desc: it links the Kubernetes client
            - pkg: k8s.io/client-go
              desc: fluxpack never talks to a cluster

        # This also holds for a package that has no rule of its own.
        below-pipeline:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/pipeline/**", "!$test"]
          deny:
            - pkg: github.com/fluxpack/fluxpack/internal/cli
              desc: only cmd imports the command line
            - pkg: github.com/fluxpack/fluxpack/internal/pipeline
              desc: only the command line imports the pipeline

        standard-library-only:
          list-mode: strict
          files: ["**/internal/files/tree/**", "**/internal/oci/ociref/**", "**/internal/memo/**", "!$test"]
          allow: [$gostd]

        leaves:
          list-mode: lax
          files: ["**/internal/report/**", "**/internal/files/pattern/**", "!$test"]
          deny: &upward
            - &other-layers
              pkg: github.com/fluxpack/fluxpack/
              desc: imports point one way; .golangci.yml lists what this layer may use

        limit:
          list-mode: lax
          files: ["**/internal/files/limit/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
          deny: *upward

        archive-and-pack:
          list-mode: lax
          files: ["**/internal/files/archive/**", "**/internal/artifact/pack/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: &no-io
            - *other-layers
            - {pkg: os, desc: this layer does no I/O}
            - {pkg: net$, desc: this layer does no I/O}
            - {pkg: net/http, desc: this layer does no I/O}

        config:
          list-mode: lax
          files: ["**/internal/config/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/files/pattern
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        ignore-and-manifest:
          list-mode: lax
          files: ["**/internal/files/ignore/**", "**/internal/kube/manifest/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        compose:
          list-mode: lax
          files: ["**/internal/compose/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files/archive
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/memo
            - github.com/fluxpack/fluxpack/internal/files/pattern
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *no-io

        check:
          list-mode: lax
          files: ["**/internal/check/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/memo
            - github.com/fluxpack/fluxpack/internal/compose
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/kube/diagnose
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/kustomize
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/kube/sops
            - github.com/fluxpack/fluxpack/internal/kube/substitute
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *no-io

        parts-of-check:
          list-mode: lax
          files: ["**/internal/kube/diagnose/**", "**/internal/kube/kustomize/**", "**/internal/kube/sops/**", "**/internal/kube/substitute/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        render:
          list-mode: lax
          files: ["**/internal/compose/render/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/kube/kustomize
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/files/pattern
            - github.com/fluxpack/fluxpack/internal/kube/sops
            - github.com/fluxpack/fluxpack/internal/transport
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        cache-and-release:
          list-mode: lax
          files: ["**/internal/source/cache/**", "**/internal/source/release/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files/archive
            - github.com/fluxpack/fluxpack/internal/source/cache
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/transport
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        cloudlogin:
          list-mode: lax
          files: ["**/internal/oci/cloudlogin/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/transport
          deny: *upward

        diff-and-guard:
          list-mode: lax
          files: ["**/internal/diff/**", "**/internal/push/guard/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/check
            - github.com/fluxpack/fluxpack/internal/compose
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/kube/diagnose
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/kustomize
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/kube/sops
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *no-io

        config-writers:
          list-mode: lax
          files: ["**/internal/config/importer/**", "**/internal/config/scaffold/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/compose
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/kube/diagnose
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/files/pattern
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *no-io

        sign:
          list-mode: lax
          files: ["**/internal/oci/sign/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/source/cache
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/transport
          deny: *upward

        published:
          list-mode: lax
          files: ["**/internal/artifact/published/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files/archive
            - github.com/fluxpack/fluxpack/internal/check
            - github.com/fluxpack/fluxpack/internal/compose
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/files/pattern
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        mirror:
          list-mode: lax
          files: ["**/internal/push/mirror/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/files/output
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/sign
          deny: *upward

        catalog:
          list-mode: lax
          files: ["**/internal/artifact/catalog/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files/archive
            - github.com/fluxpack/fluxpack/internal/check
            - github.com/fluxpack/fluxpack/internal/compose
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/files/ignore
            - github.com/fluxpack/fluxpack/internal/kube/kustomize
            - github.com/fluxpack/fluxpack/internal/push/mirror
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/artifact/published
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/sign
          deny: *upward

        ci:
          list-mode: lax
          files: ["**/internal/ci/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/diff
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/files
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/transport
          deny: *upward

        transport:
          list-mode: lax
          files: ["**/internal/transport/*.go", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/report
          deny: *upward

        registry:
          list-mode: lax
          files: ["**/internal/oci/registry/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/transport
          deny: *upward

        source:
          list-mode: lax
          files: ["**/internal/source/**", "**/internal/config/lock/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/memo
            - github.com/fluxpack/fluxpack/internal/source/cache
            - github.com/fluxpack/fluxpack/internal/config/lock
            - github.com/fluxpack/fluxpack/internal/oci/sign
            - github.com/fluxpack/fluxpack/internal/kube/manifest
            - github.com/fluxpack/fluxpack/internal/files/archive
            - github.com/fluxpack/fluxpack/internal/config
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/files/limit
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/oci/registry
            - github.com/fluxpack/fluxpack/internal/source
            - github.com/fluxpack/fluxpack/internal/transport
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        provenance:
          list-mode: lax
          files: ["**/internal/source/provenance/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/transport
          deny: *upward

        output:
          list-mode: lax
          files: ["**/internal/files/output/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/files/tree
          deny: *upward

        push:
          list-mode: lax
          files: ["**/internal/push/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/oci/ociref
            - github.com/fluxpack/fluxpack/internal/artifact/pack
            - github.com/fluxpack/fluxpack/internal/oci/registry
          deny: *upward

        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/report
          deny: *upward

        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - pkg: github.com/fluxpack/fluxpack/internal/cli
              desc: only cmd imports the command line

        cmd:
          list-mode: lax
          files: ["**/cmd/fluxpack/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/cli
            - github.com/fluxpack/fluxpack/internal/cli/gctune
          deny: *upward

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
