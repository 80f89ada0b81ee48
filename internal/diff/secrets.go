package diff

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// minTraced is the length from which a Secret's value is also masked wherever
// else it appears. Shorter ones, such as "true", would match by chance.
const minTraced = 6

var variableUse = regexp.MustCompile(`\$\{(\w+)`)

// secrets is what feeds the Secrets of a run, on either side.
type secrets struct {
	// values are those of built Secrets. Replacements and variables copy them elsewhere.
	values map[string]bool
	// variables are those that Flux substitutes into a Secret.
	variables map[string]bool
	// inputs are the files, or whole directories, that generate or patch a Secret.
	inputs  map[string][]string
	limits  limit.Limits
	stopped func() bool
}

func findSecrets(pairs []Pair, limits limit.Limits, stopped func() bool) *secrets {
	s := &secrets{limits: limits, stopped: stopped, values: map[string]bool{}, variables: map[string]bool{}, inputs: map[string][]string{}}
	for _, p := range pairs {
		s.learn(p.Name, p.After)
		if p.Before.Files != p.After.Files {
			s.learn(p.Name, p.Before)
		}
	}
	return s
}

func (s *secrets) learn(artifact string, v Version) {
	if v.Files == nil {
		return
	}
	for f := range v.Files.Files() {
		if s.stopped() {
			return
		}
		isKustomization := kustomize.IsKustomization(f.Path)
		if !isKustomization && !bytes.Contains(f.Data, []byte("Secret")) {
			continue
		}
		docs, whole := documents(f.Data, s.limits)
		if !whole && isKustomization && bytes.Contains(bytes.ToLower(f.Data), []byte("secret")) {
			s.inputs[artifact] = append(s.inputs[artifact], path.Dir(f.Path))
		}
		eachMap(docs, func(m map[string]any) {
			for _, name := range secretInputs(m) {
				s.inputs[artifact] = append(s.inputs[artifact], path.Join(path.Dir(f.Path), name))
			}
			if m["kind"] == "Secret" {
				for _, match := range variableUse.FindAllStringSubmatch(fmt.Sprint(m["data"], m["stringData"]), -1) {
					s.variables[match[1]] = true
				}
			}
		})
	}
	for _, p := range v.Paths {
		for _, o := range p.Objects {
			if o.Kind == "Secret" && !s.stopped() {
				eachMap(decode(o), s.learnValues)
			}
		}
	}
}

func (s *secrets) learnValues(secret map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		values, _ := secret[field].(map[string]any)
		for _, v := range values {
			forms := []string{fmt.Sprint(v)}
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

// secretInputs returns the files that one map of a kustomization feeds into a Secret.
func secretInputs(m map[string]any) []string {
	var names []string
	generator := func(g map[string]any) {
		for _, key := range []string{"files", "envs", "env"} {
			list, ok := g[key].([]any)
			if !ok {
				list = []any{g[key]}
			}
			for _, item := range list {
				if name, ok := item.(string); ok {
					names = append(names, name[strings.Index(name, "=")+1:]) // KEY=FILE
				}
			}
		}
	}
	for key, v := range m {
		if strings.EqualFold(key, "secretGenerator") { // kustomize takes keys in any case
			eachMap(v, generator)
		}
	}
	if m["kind"] == "SecretGenerator" {
		generator(m)
	}
	if name, ok := m["path"].(string); ok && patchesSecret(m) {
		names = append(names, name)
	}
	return names
}

// patchesSecret reports whether m has a target that may select a Secret.
func patchesSecret(m map[string]any) bool {
	target, ok := m["target"].(map[string]any)
	if !ok {
		return false
	}
	kind, _ := target["kind"].(string)
	matches, err := regexp.MatchString("^(?:"+kind+")$", "Secret")
	return kind == "" || matches || err != nil
}

func (s *secrets) isInput(artifact, name string) bool {
	return slices.ContainsFunc(s.inputs[artifact], func(input string) bool { return tree.Within(input, name) })
}
