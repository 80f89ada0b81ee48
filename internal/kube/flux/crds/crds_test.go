package crds

import (
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

const (
	source    = "source.toolkit.fluxcd.io"
	kustomize = "kustomize.toolkit.fluxcd.io"
	helm      = "helm.toolkit.fluxcd.io"
)

func TestEveryEntryHoldsItsCRDWithoutDescriptions(t *testing.T) {
	for _, e := range index {
		crd, exact := Of(e.minor, e.group, e.kind)
		if !exact || yamldoc.Scalar(crd, "spec", "group") != e.group || yamldoc.Scalar(crd, "spec", "names", "kind") != e.kind {
			t.Errorf("%v: not its own CRD", e)
		}
		if !slices.Contains(Versions(), e.minor) || !slices.Contains(Kinds(e.minor, e.group), e.kind) {
			t.Errorf("%v is not listed", e)
		}
		if Spec(e.minor, e.group, e.kind).Type != "object" {
			t.Errorf("%v has no spec", e)
		}
		for at, n := range yamldoc.Walk(crd) {
			if yamldoc.Scalar(n, "description") != "" {
				t.Errorf("%v has a description at %v", e, at)
			}
		}
	}
}

func TestStandIns(t *testing.T) {
	for _, c := range []struct {
		group, kind string
		minor, from int
	}{
		{kustomize, "Kustomization", 0, Newest},
		{kustomize, "Kustomization", 3, 7},
		{kustomize, "Kustomization", 8, 9},
		{kustomize, "Kustomization", Newest + 1, Newest},
		{source, "OCIRepository", 6, 8},
		{helm, "HelmRelease", 10, 9},
	} {
		got, exact := Of(c.minor, c.group, c.kind)
		if want, _ := Of(c.from, c.group, c.kind); got == nil || got != want || exact {
			t.Errorf("%s of 2.%d: want that of 2.%d, not exact", c.kind, c.minor, c.from)
		}
	}
}

func TestNoSuchKind(t *testing.T) {
	if crd, exact := Of(9, source, "Kustomization"); crd != nil || !exact {
		t.Errorf("a kind that a held group lacks: %v, exact %v", crd, exact)
	}
	for _, minor := range []int{0, 9} {
		if crd, exact := Of(minor, "example.com", "Widget"); crd != nil || exact {
			t.Errorf("a group that is not held: %v, exact %v", crd, exact)
		}
	}
}
