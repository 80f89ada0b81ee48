package scaffold

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// toolGroups are the API groups of programs whose settings look like manifests, and which no cluster serves.
var toolGroups = []string{
	"backstage.io", "scaffolder.backstage.io", "eksctl.io", "k3d.io", "kind.x-k8s.io", "kpt.dev", "kubeadm.k8s.io", "skaffold",
}

// objects returns those of a file, as far as it can be parsed. Its faults are for the check to report.
func (s *survey) objects(name string) []*yaml.Node {
	if !kustomize.IsManifest(name) {
		return nil
	}
	f, _ := s.files.File(name)
	return s.parser.Parse(f.Data).Objects()
}

// headers returns those of a file's objects.
func (s *survey) headers(name string) []kube.Header {
	var headers []kube.Header
	for _, object := range s.objects(name) {
		if h := kube.HeaderOf(object); h.Kind != "" {
			headers = append(headers, h)
		}
	}
	return headers
}

// countKustomizations returns how many of the files hold a Flux Kustomization.
func (s *survey) countKustomizations(names ...string) int {
	count := 0
	for _, name := range names {
		if slices.ContainsFunc(s.headers(name), flux.IsKustomization) {
			count++
		}
	}
	return count
}

// unfit says why a file of objects is not one to apply as it is, or returns "" if it is.
func (s *survey) unfit(f tree.File) string {
	dirs := strings.Split(f.Path, "/")
	dirs = dirs[:len(dirs)-1]
	switch {
	case !kustomize.HasObjects(s.parser, f):
		return "no Kubernetes manifest"
	case !kustomize.IsScanned(f.Path):
		return "Flux reads only .yaml and .yml"
	case !slices.ContainsFunc(s.headers(f.Path), func(h kube.Header) bool { return !slices.Contains(toolGroups, h.Group()) }):
		return "another program's settings"
	case slices.Contains(dirs, "patches") || slices.Contains(dirs, "patch"):
		return "a patch that no kustomization uses"
	}
	return ""
}

// reads returns the files that Flux reads to build dir.
func (s *survey) reads(dir string) []string {
	return kustomize.GraphOfPath(s.files, s.parser, dir, flux.BuildSpec{}).Reads()
}
