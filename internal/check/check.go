// Package check proves that Flux can apply an artifact. It builds each path as
// kustomize-controller would, follows the Flux Kustomizations that this yields,
// and turns what it sees into findings. It does no I/O.
//
// What cannot be known outside the cluster is reported as unchecked. It is
// never an error: people switch off a check that cries wolf.
package check

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/diagnose"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Result is what a cluster would make of an artifact.
type Result struct {
	// Paths has the artifact's own paths, then those that were followed.
	Paths    []Path
	Findings []report.Finding
}

// Path is one build of one directory.
type Path struct {
	Dir string
	// Kustomization is NAMESPACE/NAME of the followed object that asked for it, or "".
	Kustomization string
	// Built is false when the build failed, or needs a key or the network.
	Built bool
	// Objects are substituted, and share their nodes: never write to one.
	Objects []builder.Object
}

// checker is the state of one artifact's check.
type checker struct {
	artifact config.Artifact
	// files is what source-controller's filter leaves.
	files  *tree.Tree
	static *diagnose.Artifact
	builds memo.Map[buildKey, []builder.Object]
	limits limit.Limits
}

// Run checks a composed artifact. keys may be nil. The error is the context's, or
// has the findings of a limit: a caller that wants only the objects must not miss those.
//
// kustomize cannot be interrupted. So when ctx ends Run returns at once, and the
// builds that have started run on unheeded, still reading composed.
func Run(ctx context.Context, artifact config.Artifact, composed *compose.Result, keys *sops.Keys) (Result, error) {
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = run(ctx, artifact, composed, keys)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

func run(ctx context.Context, artifact config.Artifact, composed *compose.Result, keys *sops.Keys) (Result, error) {
	files, hidden, err := clusterFiles(composed, artifact.Flux.Source.Spec)
	if err != nil {
		return Result{}, err
	}
	c := &checker{artifact: artifact, files: files, limits: composed.Parser.Limits(), static: diagnose.New(files, hidden, composed.Parser.Limits())}

	units, err := c.explore(ctx, c.roots(composed))
	if err != nil {
		return Result{}, err
	}
	var r Result
	listed := map[[2]string]bool{}
	for _, u := range units {
		r.Findings = append(r.Findings, u.findings...)
		if key := [2]string{u.dir, u.id()}; !listed[key] {
			listed[key] = true
			r.Paths = append(r.Paths, Path{Dir: u.dir, Kustomization: u.id(), Built: u.built, Objects: u.objects})
		}
	}
	r.Findings = report.Tidy(slices.Concat(
		r.Findings,
		c.namespaces(units),
		c.unapplied(units),
		c.leftovers(units),
		sops.Guard(composed.Files, yamldoc.NewParser(c.limits), sops.Options{Recipients: artifact.SOPS.Recipients, Keys: keys}),
	))
	var refused []error
	for _, f := range r.Findings {
		if f.Rule == report.RuleLimit {
			refused = append(refused, &report.Error{Finding: f})
		}
	}
	return r, errors.Join(refused...)
}

// clusterFiles returns what source-controller keeps of an artifact, given the
// spec of its OCIRepository, and the rules that hid the rest.
func clusterFiles(composed *compose.Result, source config.Spec) (*tree.Tree, map[string]ignore.Rule, error) {
	files := ignore.Cluster(composed.Files)
	var spec struct{ Ignore string }
	if err := source.Node().Decode(&spec); err != nil || spec.Ignore == "" {
		return files, composed.Hidden, err
	}
	rules, _ := ignore.ParseFile(strings.Split(spec.Ignore, "\n"), ".", report.Place{File: "flux.source.ignore"})
	hidden := map[string]ignore.Rule{}
	maps.Copy(hidden, composed.Hidden)
	var kept []tree.File
	for f := range files.Files() {
		if rule, hides := rules.Hides(f.Path, false); hides {
			hidden[f.Path] = rule
		} else {
			kept = append(kept, f)
		}
	}
	files, err := tree.New(kept)
	return files, hidden, err
}
