package diff

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// minTraced is the length from which a Secret's value is also masked wherever
// else it appears. Shorter ones, such as "true", would match by chance.
const minTraced = 6

// secrets is what feeds the Secrets of a run, on either side.
type secrets struct {
	// values are those of built Secrets. Replacements and variables copy them elsewhere.
	values map[string]bool
	// variables are those that Flux substitutes into a Secret.
	variables map[string]bool
	// inputs are the files, or whole directories, that generate or patch a Secret.
	inputs  map[string][]string
	parser  *yamldoc.Parser
	stopped func() bool
}

func findSecrets(pairs []Pair, parser *yamldoc.Parser, stopped func() bool) *secrets {
	s := &secrets{parser: parser, stopped: stopped, values: map[string]bool{}, variables: map[string]bool{}, inputs: map[string][]string{}}
	for _, p := range pairs {
		s.learn(p.Name, p.After)
		if p.Before != p.After {
			s.learn(p.Name, p.Before)
		}
	}
	return s
}

func (s *secrets) learn(artifact string, set *cluster.Set) {
	if set == nil || s.stopped() {
		return
	}
	files := set.Artifact.Content.Files
	for _, d := range kustomize.GraphOfTree(files, s.parser).Dirs {
		// Nothing tells which files a broken kustomization would make Secrets of.
		if f, _ := files.File(d.Names[0]); d.Kustomization.Fault != nil && bytes.Contains(bytes.ToLower(f.Data), []byte("secret")) {
			s.inputs[artifact] = append(s.inputs[artifact], d.Path)
		}
		for _, e := range d.Edges {
			if sops.FeedsSecret(e) {
				s.inputs[artifact] = append(s.inputs[artifact], e.Target)
			}
		}
	}
	for f := range files.Files() {
		if !s.stopped() && bytes.Contains(f.Data, []byte("Secret")) {
			for _, root := range s.parser.Parse(f.Data).Roots() {
				s.learnVariables(root)
			}
		}
	}
	for o := range cluster.ObjectsOf(set.Owners) {
		if o.Kind == "Secret" && !s.stopped() {
			s.learnVariables(o.Unsubstituted())
			s.learnValues(o.Node)
		}
	}
}

// learnVariables looks for Secrets at any depth, because Lists and Helm values carry whole objects.
func (s *secrets) learnVariables(root *yaml.Node) {
	for _, n := range yamldoc.Walk(root) {
		if yamldoc.Scalar(n, "kind") != "Secret" {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			for _, value := range yamldoc.Walk(yamldoc.Field(n, field)) {
				for _, name := range flux.VariablesIn(value.Value) {
					s.variables[name] = true
				}
			}
		}
	}
}

func (s *secrets) learnValues(secret *yaml.Node) {
	for _, field := range []string{"data", "stringData"} {
		for _, e := range yamldoc.Entries(yamldoc.Field(secret, field)) {
			forms := []string{e.Value.Value}
			if decoded, err := base64.StdEncoding.DecodeString(forms[0]); err == nil && field == "data" {
				forms = append(forms, string(decoded))
			}
			for _, form := range forms {
				if form = strings.TrimSpace(form); len(form) >= minTraced && !strings.HasPrefix(form, "ENC[") {
					s.values[form] = true
				}
			}
		}
	}
}

func (s *secrets) isInput(artifact, name string) bool {
	return slices.ContainsFunc(s.inputs[artifact], func(input string) bool { return tree.Within(input, name) })
}
