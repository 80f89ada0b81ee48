package scaffold

import (
	"path"
	"strconv"
	"strings"
	"text/template"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The CI systems that there is a pipeline for.
const (
	GitHub = "github"
	GitLab = "gitlab"
)

// Pipeline is a file for a CI system, which shows the diff of a proposed change and pushes from the default branch.
type Pipeline struct {
	File    string `json:"file"`
	Content string `json:"content"`
}

const githubPipeline = `# Checks each pull request and comments with what it would change. Publishes from the default branch.
# Replace fluxpack/fluxpack@v1.0.0 with the repository and ref of your copy of fluxpack.
name: <<.Name>>
on: [pull_request, push]
permissions:
  contents: read
<<- if .SetsRegistry>>
env:
  REGISTRY: ghcr.io/${{ github.repository }}
<<- end>>
jobs:
  diff:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: diff
          comment: true
<<- template "inputs" .>>

  push:
    if: github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    # Two runs at once could move a tag in the wrong order.
    concurrency: <<.Name>>-push
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: fluxpack/fluxpack@v1.0.0
        with:
          command: push
<<- template "inputs" .>>
<<define "inputs">>
<<- if .Config>>
          config: <<.Config>>
<<- end>>
<<- if not .OnGHCR>>
          # The job's own token logs in to ghcr.io only.
          username: ${{ secrets.REGISTRY_USERNAME }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
<<- end>>
<<- end>>`

const gitlabPipeline = `# Checks each merge request and shows what it would change. Publishes from the default branch.
# Replace platform/fluxpack with your instance's copy of fluxpack, VERSION with
# one of its tags, and the image with the one you built from its Dockerfile.
include:
  - component: $CI_SERVER_FQDN/platform/fluxpack/diff@VERSION
<<- template "inputs" .>>
  - component: $CI_SERVER_FQDN/platform/fluxpack/push@VERSION
<<- template "inputs" .>>
<<- if .SetsRegistry>>

variables:
  REGISTRY: $CI_REGISTRY_IMAGE
<<- end>>
<<define "inputs">>
    inputs:
      image: $CI_REGISTRY/platform/fluxpack:VERSION
<<- if .Config>>
      config: <<.Config>>
<<- end>>
<<- end>>`

// NewPipeline returns the pipeline for a config whose addresses start with url. The paths of the config and of the
// result start at the top of the repository.
func NewPipeline(system, configFile, url string) (*Pipeline, error) {
	if strings.Contains(configFile, "$") {
		return nil, report.Usagef("a pipeline would take the $ in %s for a variable", configFile).Fix("rename it, or leave out --ci")
	}
	data := struct {
		Name, Config         string
		SetsRegistry, OnGHCR bool
	}{Name: "fluxpack", SetsRegistry: url == config.DefaultURLPrefix}
	data.OnGHCR = data.SetsRegistry || strings.HasPrefix(url+"/", "oci://ghcr.io/")
	if configFile != config.DefaultFile {
		data.Config = strconv.Quote(configFile)
	}
	// Each config of a repository gets a workflow of its own.
	if dir := slug(path.Dir(configFile)); dir != "" {
		data.Name += "-" + dir
	}
	file, text := ".github/workflows/"+data.Name+".yml", githubPipeline
	if system == GitLab {
		file, text = ".gitlab-ci.yml", gitlabPipeline
	}
	var content strings.Builder
	err := template.Must(template.New(system).Delims("<<", ">>").Parse(text)).Execute(&content, data)
	return &Pipeline{File: file, Content: content.String()}, err
}
