package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

var artifact = config.Artifact{Flux: config.Flux{Name: "x", Namespace: "ns"}}

func oneFile(t *testing.T, content string) *compose.Result {
	t.Helper()
	files, err := tree.New([]tree.File{{Path: "a.yaml", Data: []byte(content)}})
	if err != nil {
		t.Fatal(err)
	}
	return &compose.Result{Files: files, Paths: []compose.Path{{Dir: "."}}, Parser: yamldoc.NewParser(limit.Limits{})}
}

// endsWhenAsked ends just after evaluation has asked whether to start a build.
type endsWhenAsked struct {
	context.Context
	cancel func()
}

func (c endsWhenAsked) Err() error {
	defer c.cancel()
	return c.Context.Err()
}

func TestEvaluateDoesNotWaitForABuild(t *testing.T) {
	composed := oneFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var err error
	// No build can finish within Alone.
	builder.Alone(func() { _, err = Evaluate(endsWhenAsked{ctx, cancel}, NewArtifact(artifact, composed), Options{}) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessChainOfKustomizations(t *testing.T) {
	composed := oneFile(t, `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: "k${tail}", namespace: ns}
spec:
  path: ./
  sourceRef: {kind: OCIRepository, name: x}
  postBuild: {substitute: {tail: "a${tail}"}}
`)
	composed.Parser = yamldoc.NewParser(limit.Limits{}.With(limit.Nesting, 8))
	_, err := Evaluate(t.Context(), NewArtifact(artifact, composed), Options{})
	if !report.IsLimit(err) || !strings.Contains(err.Error(), "the chain of Flux Kustomizations") {
		t.Errorf("got %v", err)
	}
}
