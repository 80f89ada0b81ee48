package artifact

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

type layoutStore struct {
	*layout.Layout
	at Address
}

// PinnedName is the name that a pinned artifact has in a layout: PATH@DIGEST or PATH:TAG.
func PinnedName(pin ociref.Ref) string { return strings.TrimPrefix(pin.String(), pin.Host+"/") }

func storedOf(a layout.Artifact) Stored {
	origin := a.Origin()
	return Stored{Manifest: a.Manifest, Ref: origin, Name: cmp.Or(origin.Path, a.Name(), a.Digest)}
}

// Root returns the artifact with the address's name or digest. An address with
// neither stands for the only artifact that is not there because of a pin.
func (s layoutStore) Root(context.Context) (Stored, error) {
	pinned := map[string]bool{}
	for _, a := range s.Artifacts {
		if s.at.Name != "" && (a.Name() == s.at.Name || a.Digest == s.at.Name) {
			return storedOf(a), nil
		}
		// A pin that cannot be read only leaves more to choose from. Walk refuses it.
		pins, _ := pack.PinnedOf("", a.Manifest.Annotations)
		for _, pin := range pins {
			pinned[pin.Digest] = true
		}
	}
	// A copy marks what it brought along. A build marks nothing, so there the pins tell.
	roots := slices.DeleteFunc(slices.Clone(s.Artifacts), func(a layout.Artifact) bool {
		return a.IsPinned() || a.Origin().Path == "" && pinned[a.Digest]
	})
	var names []string
	for _, a := range roots {
		names = append(names, cmp.Or(a.Name(), a.Digest))
	}
	switch {
	case len(roots) == 0:
		return Stored{}, layoutErrorf("the layout %s holds no artifact", s.at.Dir).Fix("build or copy one into it")
	case s.at.Name != "":
		return Stored{}, layoutErrorf("the layout %s has no artifact named %q", s.at.Dir, s.at.Name).
			Fix("choose one of %s", strings.Join(names, ", "))
	case len(roots) > 1:
		return Stored{}, layoutErrorf("the layout %s holds several artifacts", s.at.Dir).
			Fix("write %s:NAME with one of %s", s.at, strings.Join(names, ", "))
	}
	return storedOf(roots[0]), nil
}

func (s layoutStore) Resolve(_ context.Context, pin ociref.Ref, _ Stored) (Stored, error) {
	for _, a := range s.Artifacts {
		if a.Digest == pin.Digest || a.Name() == PinnedName(pin) {
			return Stored{Manifest: a.Manifest, Ref: pin, Name: pin.Path}, nil
		}
	}
	return Stored{}, layoutErrorf("the layout %s lacks the pinned %s", s.at.Dir, pin.URL()).
		Fix("push the artifacts, and make the layout with fluxpack copy from the registry")
}

func (s layoutStore) Content(ctx context.Context, a Stored) (*registry.Content, error) {
	layers := a.Layers
	if len(layers) > 1 {
		layers = slices.DeleteFunc(slices.Clone(layers), func(l v1.Descriptor) bool { return !registry.IsArchive(string(l.MediaType)) })
	}
	if len(layers) != 1 {
		return nil, layoutErrorf("%s in the layout %s does not have exactly one layer of files", a.Name, s.at.Dir).
			Fix("copy it to a registry and read it there")
	}
	data, err := s.Blob(ctx, a.Ref.Repository, layers[0])
	return &registry.Content{Digest: a.Digest, Annotations: a.Annotations, MediaType: string(layers[0].MediaType), Data: data}, err
}

func layoutErrorf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleLayout, report.Place{}, format, args...)
}
