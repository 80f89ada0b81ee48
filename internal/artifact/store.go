// Package artifact finds published artifacts, in registries and in OCI layouts,
// and follows the pins from one to the next.
package artifact

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Stored is an artifact's manifest, and where it was found.
type Stored struct {
	*registry.Manifest
	// Ref has the tag that led to it, if any. In a layout it is the address that
	// the artifact was copied from, and is empty when none is recorded.
	Ref ociref.Ref
	// Name is a short name for people.
	Name string
}

// Store is where artifacts are read from: registries, or a layout. All that it
// returns is verified against its digest. It is safe for concurrent use.
type Store interface {
	dag.Reader
	Resolver
	// Root returns the artifact that the store's address names.
	Root(ctx context.Context) (Stored, error)
	// Content returns the layer that holds an artifact's files.
	Content(ctx context.Context, a Stored) (*registry.Content, error)
	// Limits returns those that apply to what is read.
	Limits() limit.Limits
}

// Open returns the store for an address. A layout needs limits and no client,
// and a registry has the limits of its client.
func Open(at Address, client *registry.Client, limits limit.Limits) (Store, error) {
	if !at.IsLayout() {
		return registryStore{client, at.Ref}, nil
	}
	l, err := layout.Read(at.Dir, limits)
	if err != nil {
		return nil, err
	}
	return layoutStore{l, at}, nil
}

// IsInternalTag reports whether tag is a content tag, or one that holds a history
// record, signatures, attestations or an index of referrers.
func IsInternalTag(tag string) bool {
	return ociref.IsContentTag(tag) || history.IsTag(tag) || sign.IsAttachmentTag(tag)
}

// NodeOf returns a packed artifact in the form that registries and layouts are given.
func NodeOf(a *pack.Artifact) *dag.Node {
	config := a.Config.Descriptor()
	return &dag.Node{
		Manifest: &registry.Manifest{
			Raw: a.Manifest.Data, Digest: a.Manifest.Digest, MediaType: a.Manifest.MediaType,
			Annotations: a.Annotations, Config: config, Layers: []v1.Descriptor{a.Layer.Descriptor()},
		},
		ReadBlob: func(_ context.Context, d v1.Descriptor) ([]byte, error) {
			if d.Digest == config.Digest {
				return a.Config.Data, nil
			}
			return a.Layer.Data, nil
		},
	}
}

type registryStore struct {
	client *registry.Client
	root   ociref.Ref
}

func (s registryStore) Root(ctx context.Context) (Stored, error) { return read(ctx, s.client, s.root) }

func (s registryStore) Resolve(ctx context.Context, pin ociref.Ref, _ Stored) (Stored, error) {
	return ReadPinned(ctx, s.client, pin, s.root.Host)
}

func (s registryStore) Content(ctx context.Context, a Stored) (*registry.Content, error) {
	return s.client.Content(ctx, a.Ref.WithDigest(a.Digest), "")
}

func (s registryStore) Manifest(ctx context.Context, repo ociref.Repository, d v1.Descriptor) (*registry.Manifest, error) {
	return s.client.Manifest(ctx, repo.WithDigest(d.Digest.String()))
}

func (s registryStore) Blob(ctx context.Context, repo ociref.Repository, d v1.Descriptor) ([]byte, error) {
	return s.client.Blob(ctx, repo, d)
}

func (s registryStore) Attached(ctx context.Context, repo ociref.Repository, digest string) ([]sign.Attachment, error) {
	return sign.Attached(ctx, s.client, repo, digest)
}

func (s registryStore) Limits() limit.Limits { return s.client.Limits() }

// ReadPinned looks for a pinned artifact on host, and then at the address in the pin.
// A copy keeps the pins of its original byte for byte, but has the artifacts that
// they name under the same paths on its own host.
func ReadPinned(ctx context.Context, client *registry.Client, pin ociref.Ref, host string) (Stored, error) {
	copied := pin
	copied.Host = host
	a, err := read(ctx, client, copied)
	// Some registries deny access to a repository that they lack. A digest is the same
	// anywhere, so any failure leads on. A tag is not, so it must be known to be absent.
	if err == nil || copied == pin || pin.Digest == "" && !errors.Is(err, registry.ErrNotFound) {
		return a, err
	}
	a, err = read(ctx, client, pin)
	if err != nil {
		return a, fmt.Errorf("%s did not give the pinned %s, and at its own registry: %w", host, pin.Path, err)
	}
	return a, nil
}

func read(ctx context.Context, client *registry.Client, ref ociref.Ref) (Stored, error) {
	if ref.Digest == "" {
		ref.Tag = ref.Identifier()
	}
	m, err := client.Manifest(ctx, ref)
	return Stored{Manifest: m, Ref: ref, Name: ref.Path}, err
}

const layoutScheme = "layout:"

var driveRE = regexp.MustCompile(`^(\\\\\?\\)?[A-Za-z]:[\\/]`)

// Address is a place in a registry or, when Dir is set, in an OCI layout.
type Address struct {
	Ref       ociref.Ref
	Dir, Name string
}

// ParseAddress reads oci://HOST/PATH[:TAG][@DIGEST] or layout:DIR[:NAME]. DIR
// ends at the first colon that is not that of a Windows drive.
func ParseAddress(text string) (Address, error) {
	rest, isLayout := strings.CutPrefix(text, layoutScheme)
	if !isLayout {
		ref, err := ociref.Parse(text)
		if err != nil {
			return Address{}, report.Errorf(report.RuleUsage, report.Place{}, "%w", err).
				Fix("write oci://HOST/REPO[:TAG] or layout:DIR[:NAME]")
		}
		return Address{Ref: ref}, nil
	}
	drive := driveRE.FindString(rest)
	dir, name, named := strings.Cut(rest[len(drive):], ":")
	dir = drive + dir
	if dir == "" || named && name == "" {
		return Address{}, report.Errorf(report.RuleUsage, report.Place{}, "%q lacks a directory, or a name after its last colon", text).
			Fix("write layout:DIR or layout:DIR:NAME")
	}
	return Address{Dir: dir, Name: name}, nil
}

// IsLayout reports whether the address is on disk.
func (a Address) IsLayout() bool { return a.Dir != "" }

// String gives the address as it is typed.
func (a Address) String() string {
	switch {
	case !a.IsLayout():
		return a.Ref.URL()
	case a.Name == "":
		return layoutScheme + a.Dir
	}
	return layoutScheme + a.Dir + ":" + a.Name
}
