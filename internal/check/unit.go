package check

import (
	"fmt"
	"path"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/kube/diagnose"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// request is a Flux Kustomization: one that the config implies, or one that a build yielded.
type request struct {
	dir  string
	spec spec
	// name is "" for one that the config implies.
	namespace, name string
	// at is where the path was written.
	at report.Place
	// root is the index of the artifact's path that led here.
	root int
	// guessed and bare mark such a path that nobody asked for, and one with no spec.
	guessed, bare bool
}

func (r request) id() string {
	if r.name == "" {
		return ""
	}
	return path.Join(r.namespace, r.name)
}

// String names the request within a sentence.
func (r request) String() string {
	if r.name == "" {
		return fmt.Sprintf("path %q", r.dir)
	}
	return fmt.Sprintf("path %q of Kustomization %s", r.dir, r.id())
}

// spec is the part of a Flux Kustomization's spec that decides what it applies.
type spec struct {
	flux.BuildSpec `yaml:",inline"`

	Path      string `yaml:"path"`
	SourceRef struct {
		Kind, Namespace, Name string
	} `yaml:"sourceRef"`
	HealthChecks []struct{ Kind, Name string } `yaml:"healthChecks"`
	PostBuild    struct {
		Substitute         map[string]string `yaml:"substitute"`
		SubstituteFrom     []variableRef     `yaml:"substituteFrom"`
		SubstituteStrategy string            `yaml:"substituteStrategy"`
	} `yaml:"postBuild"`
}

type variableRef struct{ Kind, Name string }

// unit is a request and what came of it.
type unit struct {
	request
	parent *unit

	static   diagnose.Result
	built    bool
	objects  []builder.Object
	findings []report.Finding
}

func (u *unit) fail(err *report.Error) { u.findings = append(u.findings, err.Finding) }

func (u *unit) warn(f report.Finding) { u.findings = append(u.findings, f) }

// roots returns a request for each of the artifact's paths.
func (c *checker) roots(composed *compose.Result) []request {
	paths, guessed := composed.Paths, false
	if composed.Guessed {
		// Flux's scan of the root would apply each base beside its overlays.
		if dirs := (Survey{c.artifact, c.files, c.static}).Guesses(); len(dirs) > 0 {
			paths, guessed = nil, true
			for _, dir := range dirs {
				paths = append(paths, compose.Path{Dir: dir})
			}
		}
	}
	roots := make([]request, len(paths))
	for i, p := range paths {
		written := c.artifact.SpecOf(p.Declared, p.Captures)
		r := request{
			dir: p.Dir, namespace: c.artifact.Flux.Namespace, at: c.artifact.Of("include"),
			root: i, guessed: guessed, bare: written.IsEmpty(),
		}
		if p.Declared != nil {
			r.at = p.Declared.Of("path")
		}
		// A rendered Kustomization decrypts wherever there is ciphertext.
		// Neither spec can fail to decode: the config's was validated.
		_ = yaml.Unmarshal([]byte("decryption: {provider: sops}"), &r.spec)
		_ = written.Node().Decode(&r.spec)
		roots[i] = r
	}
	return roots
}
