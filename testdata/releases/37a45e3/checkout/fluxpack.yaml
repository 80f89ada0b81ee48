version: 1
sources:
  shared: {git: "http://git.example.test/shared", branch: main}
  download: {http: "http://files.example.test/download.yaml"}
registries:
  registry.example.test: {plainHTTP: true}
artifacts:
  - name: plain
    url: oci://registry.example.test/deploy/plain
    annotations: {example.test/team: platform}
    include:
      - {fromPath: plain, ignore: ["*.md"]}
      - {source: shared, fromPath: settings, toPath: shared}
      - {source: download, fromPath: download.yaml, as: downloaded.yaml}
  - name: split
    url: oci://registry.example.test/deploy/split
    mediaTypes: oci
    include:
      - {fromPath: flat, toPath: apps, split: true}
  - name: merged
    url: oci://registry.example.test/deploy/merged
    include:
      - fromPath: merge/common
      - {fromPath: merge/production, onConflict: merge}
  - each: "apps/{app}/production/"
    name: "{app}-production"
    url: "oci://registry.example.test/deploy/{app}"
    include:
      - overlay: "apps/{app}/production"
    flux:
      kustomization: {targetNamespace: default, wait: true}
  - name: teams
    url: oci://registry.example.test/deploy/teams
    tags: [latest, v1.0.0]
    include:
      - {fromPath: teams, toPath: teams}
      - {fromPath: quotas, toPath: quotas}
    paths:
      - quotas
      - path: "teams/{team}/"
        name: "team-{team}"
        spec: {postBuild: {substitute: {team: "{team}"}}}
  - name: cluster
    url: oci://registry.example.test/deploy/cluster
    include:
      - fromPath: cluster
      - toPath: clusters/production
        bootstrap:
          version: v2.8.8
          manifests: flux
          components: [source-controller, kustomize-controller]
      - {sync: ["*-production", plain, split, teams], toPath: clusters/production/apps}
    flux:
      replaces: [GitRepository/flux-system]
