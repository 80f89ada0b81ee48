package push

import (
	"bytes"
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// repoState is what a run has read of one repository: what its tags hold, and which
// layers have the content of one packed artifact. It asks for no tag and no layer twice.
type repoState struct {
	client     *registry.Client
	repository ociref.Repository
	// artifact is nil for a promotion or a copy, which only look up tags.
	artifact *pack.Artifact
	// tags has nil for a tag that does not exist.
	tags map[string]*registry.Manifest
	// inUse says that some tag was found to exist.
	inUse bool
	// layers says, by digest and size, whether a downloaded layer holds the content.
	layers map[layerKey]bool
}

type layerKey struct {
	digest string
	size   int64
}

func newRepoState(client *registry.Client, t Target) *repoState {
	s := &repoState{client: client, repository: t.Repository, artifact: t.Artifact, tags: map[string]*registry.Manifest{}}
	if t.Artifact != nil {
		built := layerKey{t.Artifact.Layer.Digest, int64(len(t.Artifact.Layer.Data))}
		s.layers = map[layerKey]bool{built: true}
	}
	return s
}

// lookup returns what a tag holds, or nil.
func (s *repoState) lookup(ctx context.Context, tag string) (*registry.Manifest, error) {
	if m, seen := s.tags[tag]; seen {
		return m, nil
	}
	m, err := s.client.Lookup(ctx, s.repository, tag)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	s.tags[tag], s.inUse = m, s.inUse || m != nil
	return m, nil
}

// firstMatch looks up all tags, and returns the manifest of the first that
// holds the content, or nil.
func (s *repoState) firstMatch(ctx context.Context, tags []string) (*registry.Manifest, error) {
	var match *registry.Manifest
	for _, tag := range tags {
		m, err := s.lookup(ctx, tag)
		if err != nil {
			return nil, err
		}
		if m == nil || match != nil {
			continue
		}
		claimed := ociref.IsContentTag(tag) || m.Annotations[pack.ContentAnnotation] == s.artifact.ContentDigest
		same, err := s.holdsContent(ctx, m, claimed)
		if err != nil {
			return nil, err
		}
		if same {
			match = m
		}
	}
	return match, nil
}

// holdsContent reports whether Flux would read exactly the content from m. claimed says
// that a tag or an annotation names this content. That proves nothing, but it makes it worth
// downloading a layer with another digest, which another compressor may have written.
func (s *repoState) holdsContent(ctx context.Context, m *registry.Manifest, claimed bool) (bool, error) {
	if len(m.Layers) != 1 {
		return false, nil
	}
	layer := m.Layers[0]
	key := layerKey{layer.Digest.String(), layer.Size}
	if !registry.IsArchive(string(layer.MediaType)) || len(layer.URLs) > 0 || layer.Data != nil || ociref.CheckDigest(key.digest) != nil {
		return false, nil
	}
	if same, known := s.layers[key]; known {
		return same, nil
	}
	// Here the built layer's digest can only come with a wrong size, which no client accepts.
	if !claimed || key.digest == s.artifact.Layer.Digest {
		return false, nil
	}
	data, err := s.client.Blob(ctx, s.repository, layer)
	if errors.Is(err, registry.ErrDamaged) {
		return false, nil
	}
	if err != nil {
		// Taking this for a difference would publish a needless revision.
		return false, err
	}
	digest, err := pack.ContentDigest(bytes.NewReader(data), s.client.Limits().TarSize())
	s.layers[key] = err == nil && digest == s.artifact.ContentDigest
	return s.layers[key], nil
}

// digest returns what a tag that was looked up holds, or "".
func (s *repoState) digest(tag string) string {
	if m := s.tags[tag]; m != nil {
		return m.Digest
	}
	return ""
}
