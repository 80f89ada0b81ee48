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
        path: ^(cmd|e2e)/|_test\.go$
      - linters: [forbidigo, depguard]
        path: ^internal/kube/flux/crds/gen/
      - linters: [forbidigo]
        path: ^internal/cli/
        text: only internal/cli
      - linters: [forbidigo]
        path: ^internal/kube/yamldoc/
        text: kube/yamldoc parses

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
        # Each exception has a nolint comment that gives its reason.
        - pattern: ^yaml\.(Unmarshal.*|NewDecoder|YAMLToJSON.*|Parse|MustParse)$
          msg: kube/yamldoc parses each text once, within the limits; use the run's Parser

    # Imports follow the flow that docs/development.md draws. Tests are exempt.
    depguard:
      rules:
        # Packages such as source/sourcetest serve tests only, and may start servers.
        product:
          list-mode: lax
          files: ["**/cmd/fluxpack/**", "**/internal/**", "!**/internal/*/*test/**", "!$test"]
          allow:
            - github.com/fluxcd/pkg/kustomize/filesys
          deny:
            - {pkg: os/exec, desc: the binary starts no other program}
            - {pkg: github.com/fluxcd/pkg/kustomize, desc: it builds on disk and behind a global lock}
            - {pkg: github.com/fluxcd/pkg/auth, desc: it links controller-runtime}

        kubernetes:
          list-mode: lax
          files: ["**/cmd/fluxpack/**", "**/internal/**", "!**/internal/kube/apiserver/**", "!$test"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only kube/apiserver links it}

        client-go:
          list-mode: lax
          files: ["**/cmd/fluxpack/**", "**/internal/**", "!**/internal/kube/apiserver/**", "!**/internal/live/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: only live talks to a cluster}

        below-cli:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/fluxpack/fluxpack/internal/cli, desc: only cmd imports cli}
            - {pkg: github.com/fluxpack/fluxpack/internal/pipeline, desc: only cli imports pipeline}

        foundation:
          list-mode: lax
          files: ["**/internal/files/**", "**/internal/memo/**", "**/internal/report/**", "**/internal/transport/**", "!**/internal/files/*/*test/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files
            - github.com/fluxpack/fluxpack/internal/memo
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/transport
          deny:
            - {pkg: github.com/fluxpack/fluxpack/, desc: the foundation imports nothing above it}

        kube:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/files
            - github.com/fluxpack/fluxpack/internal/kube
            - github.com/fluxpack/fluxpack/internal/memo
            - github.com/fluxpack/fluxpack/internal/report
            - github.com/fluxpack/fluxpack/internal/transport
          deny:
            - {pkg: github.com/fluxpack/fluxpack/, desc: kube imports only the foundation}

        no-io:
          list-mode: lax
          files: ["**/internal/compose/**", "**/internal/cluster/**", "**/internal/check/**", "**/internal/diff/**", "!$test"]
          allow:
            - github.com/fluxpack/fluxpack/internal/oci/ociref
          deny:
            - {pkg: os, desc: &no-io this stage does no I/O; pass it what it needs}
            - {pkg: net$, desc: *no-io}
            - {pkg: net/http, desc: *no-io}
            - {pkg: github.com/fluxpack/fluxpack/internal/files/atomicfile, desc: *no-io}
            - {pkg: github.com/fluxpack/fluxpack/internal/files/output, desc: *no-io}
            - {pkg: github.com/fluxpack/fluxpack/internal/oci, desc: *no-io}
            - {pkg: github.com/fluxpack/fluxpack/internal/push, desc: *no-io}
            - {pkg: github.com/fluxpack/fluxpack/internal/source, desc: *no-io}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
