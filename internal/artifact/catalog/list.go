package catalog

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// Filter chooses tags. A nil field lets all through.
type Filter struct {
	SemVer *semver.Constraints
	Regex  *regexp.Regexp
	// All includes content tags and those that hold signatures.
	All bool
}

// Listing is the document of `list`.
type Listing struct {
	Repository string `json:"repository"`
	Tags       []Tag  `json:"tags"`
}

// Tag is one tag and what it holds.
type Tag struct {
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
	Origin
}

// List returns a repository's tags: those that are no version, newest first,
// and then the versions, highest first.
func List(ctx context.Context, client *registry.Client, repo ociref.Repository, filter Filter) (*Listing, error) {
	names, err := client.Tags(ctx, repo)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), filter.hides)
	tags := make([]Tag, len(names))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(workers)
	for i, name := range names {
		g.Go(func() error {
			m, err := client.Manifest(ctx, repo.WithTag(name))
			if errors.Is(err, registry.ErrNotFound) {
				return nil // the tag was deleted after it was listed
			}
			if err == nil {
				tags[i] = Tag{Tag: name, Digest: m.Digest, Origin: originOf(m.Annotations)}
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	tags = slices.DeleteFunc(tags, func(t Tag) bool { return t.Tag == "" })
	slices.SortStableFunc(tags, compareTags)
	return &Listing{Repository: repo.String(), Tags: tags}, nil
}

func (f Filter) hides(tag string) bool {
	if f.SemVer != nil {
		if v := versions.Of(tag); v == nil || !f.SemVer.Check(v) {
			return true
		}
	}
	return !f.All && artifact.IsInternalTag(tag) || f.Regex != nil && !f.Regex.MatchString(tag)
}

func compareTags(a, b Tag) int {
	switch va, vb := versions.Of(a.Tag), versions.Of(b.Tag); {
	case va != nil && vb != nil:
		return vb.Compare(va)
	case va != nil:
		return 1
	case vb != nil:
		return -1
	}
	// A time that is absent or malformed sorts last.
	ta, _ := time.Parse(time.RFC3339, a.Created)
	tb, _ := time.Parse(time.RFC3339, b.Created)
	return cmp.Or(tb.Compare(ta), cmp.Compare(a.Tag, b.Tag))
}
