version: 2
project_name: fluxpack

before:
  hooks:
    - .ci/licenses bin/THIRD_PARTY_LICENSES

# Nothing below depends on the clock or the host, so a commit and a Go version decide the bytes.
builds:
  - &build
    id: fluxpack
    binary: fluxpack
    main: ./cmd/fluxpack
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/fluxpack/fluxpack/internal/cli.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # Flux runs a plugin of this name as "flux pack".
  - <<: *build
    id: flux-pack
    binary: flux-pack

archives:
  - &archive
    id: fluxpack
    ids: [fluxpack]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}
    files:
      - src: LICENSE
        info: &text {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
      - {src: bin/THIRD_PARTY_LICENSES, strip_parent: true, info: *text}
  - <<: *archive
    id: flux-pack
    ids: [flux-pack]

checksum:
  name_template: "fluxpack_{{ .Version }}_checksums.txt"

# Flux's plugin catalog wants the checksums under the plugin's name. GoReleaser writes
# one such file, and this is its step that derives a release file from another.
signs:
  - id: plugin-checksums
    artifacts: checksum
    cmd: cp
    args: ["${artifact}", "${signature}"]
    signature: "flux-pack_{{ .Version }}_checksums.txt"

release:
  # The repository that runs the workflow. The defaults serve a clone with no remote.
  github:
    owner: '{{ envOrDefault "GITHUB_REPOSITORY_OWNER" "fluxpack" }}'
    name: '{{ envOrDefault "GITHUB_REPOSITORY" "fluxpack" | base }}'
  prerelease: auto
  extra_files:
    - glob: schema/fluxpack.schema.json
