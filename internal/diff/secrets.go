package diff

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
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
	// byStart has the values by their first bytes, sorted, so that a text is searched for all of them in one pass.
	byStart map[string][]string
	// names are those of the Secrets that are built, or that a controller makes. They are no secret.
	names map[string]bool
	// variables are those that Flux substitutes into a Secret.
	variables map[string]bool
	// inputs are the files, or whole directories, that generate or patch a Secret.
	inputs map[input]bool
	// twins has each release as it renders with other secrets, or nil for one that has no secret.
	twins   map[*cluster.Owner]*cluster.Twins
	parser  *yamldoc.Parser
	stopped func() bool
}

type input struct{ artifact, path string }

func findSecrets(pairs []Pair, parser *yamldoc.Parser, stopped func() bool) *secrets {
	s := &secrets{
		parser: parser, stopped: stopped, values: map[string]bool{}, byStart: map[string][]string{},
		names: map[string]bool{}, variables: map[string]bool{}, inputs: map[input]bool{}, twins: map[*cluster.Owner]*cluster.Twins{},
	}
	for _, p := range pairs {
		s.learn(p.Name, p.After)
		if p.Before != p.After {
			s.learn(p.Name, p.Before)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(s.values)) {
		s.byStart[value[:minTraced]] = append(s.byStart[value[:minTraced]], value)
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
			s.inputs[input{artifact, d.Path}] = true
		}
		for _, e := range d.Edges {
			if sops.FeedsSecret(e) {
				s.inputs[input{artifact, e.Target}] = true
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
		if s.stopped() {
			return
		}
		switch o.Kind {
		case "Secret":
			s.learnVariables(o.Unsubstituted())
			s.learnValues(o.Node)
			s.learnName(o.Name)
		case "SealedSecret", "ExternalSecret":
			s.learnName(cmp.Or(yamldoc.Scalar(o.Node, "spec", "target", "name"), o.Name))
		case "Certificate":
			s.learnName(yamldoc.Scalar(o.Node, "spec", "secretName"))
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

func (s *secrets) learnName(name string) {
	if name != "" && !isCiphertext(name) {
		s.names[name] = true
	}
}

// copies finds every copy of a Secret's value in text.
func (s *secrets) copies(text string) []span {
	var spans []span
	for i := 0; i+minTraced <= len(text) && len(s.values) > 0; i++ {
		if n := longestPrefix(s.byStart[text[i:i+minTraced]], text[i:]); n > 0 {
			spans = append(spans, span{i, i + n})
		}
	}
	return spans
}

// longestPrefix returns the length of the longest of some sorted values that text starts with, or 0.
func longestPrefix(sorted []string, text string) int {
	for {
		i, found := slices.BinarySearch(sorted, text)
		if found {
			return len(text)
		} else if i == 0 {
			return 0
		}
		before := sorted[i-1]
		if strings.HasPrefix(text, before) {
			return len(before)
		}
		// Any prefix of text that is a value sorts before this one, and so is a prefix of it too.
		shared := 0
		for text[shared] == before[shared] {
			shared++
		}
		sorted, text = sorted[:i-1], text[:shared]
	}
}

// setsVariable reports whether a text gives a value to a variable that Flux substitutes into a Secret.
func (s *secrets) setsVariable(text string) bool {
	return len(s.variables) > 0 && slices.ContainsFunc(assignment().FindAllStringSubmatch(text, -1), func(m []string) bool {
		return s.variables[m[1][strings.LastIndexAny(m[1], "./-")+1:]]
	})
}

// isInput reports whether a file, or a directory above it, feeds a Secret.
func (s *secrets) isInput(artifact, name string) bool {
	for ; !s.inputs[input{artifact, name}]; name = path.Dir(name) {
		if name == path.Dir(name) {
			return false
		}
	}
	return true
}
