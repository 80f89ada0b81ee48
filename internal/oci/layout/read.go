// Package layout reads and writes OCI image layouts: directories that hold
// artifacts as a registry would, with their signatures.
package layout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	headerFile = "oci-layout"
	indexFile  = "index.json"
	blobsDir   = "blobs"
	version    = "1.0.0"
)

// digestRE admits only digests that name a file directly below blobs/<algorithm>.
var digestRE = regexp.MustCompile(`^[a-z0-9]+:[a-f0-9]+$`)

func blobPath(digest string) string { return blobsDir + "/" + strings.Replace(digest, ":", "/", 1) }

// Layout is a layout that is open for reading. It is a dag.Reader that ignores
// repositories, since a layout has one store of blobs.
type Layout struct {
	// Artifacts are the entries of the index that are not attached to another.
	Artifacts []Artifact

	dir      string
	limits   limit.Limits
	attached map[string][]sign.Attachment
}

// Artifact is an entry of the index, with its manifest.
type Artifact struct {
	Entry
	Manifest *registry.Manifest
}

// Read reads the index of the layout in dir, and each manifest that it lists.
func Read(dir string, limits limit.Limits) (*Layout, error) {
	data, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err != nil {
		return nil, report.Errorf(report.RuleLayout, report.Place{}, "%s is not an OCI layout: %w", dir, err).
			Fix("name the directory that holds %s", indexFile)
	}
	index, err := parseIndex(data)
	if err != nil {
		return nil, report.Errorf(report.RuleLayout, report.Place{File: filepath.Join(dir, indexFile)}, "the layout's index is damaged: %w", err).
			Fix("write or transfer the layout again")
	}
	l := &Layout{dir: dir, limits: limits, attached: map[string][]sign.Attachment{}}
	for _, e := range index.entries {
		if err := l.checkSize(e.Digest, e.Size); err != nil {
			return nil, err
		}
		m, subject, err := readManifest(dir, e.Entry)
		if err != nil {
			return nil, err
		}
		switch signed := sign.SubjectOfTag(e.Name()); {
		case signed != "":
			l.attached[signed] = append(l.attached[signed], sign.Describe(e.Name(), m))
		case subject != "":
			l.attached[subject] = append(l.attached[subject], sign.Describe("", m))
		case !sign.IsAttachmentTag(e.Name()):
			l.Artifacts = append(l.Artifacts, Artifact{e.Entry, m})
		}
	}
	return l, nil
}

// Manifest reads a manifest that an index refers to.
func (l *Layout) Manifest(_ context.Context, _ ociref.Repository, d v1.Descriptor) (*registry.Manifest, error) {
	if err := l.checkSize(d.Digest.String(), d.Size); err != nil {
		return nil, err
	}
	m, _, err := readManifest(l.dir, Entry{MediaType: string(d.MediaType), Digest: d.Digest.String(), Size: d.Size})
	return m, err
}

// Blob reads a config or a layer.
func (l *Layout) Blob(_ context.Context, _ ociref.Repository, d v1.Descriptor) ([]byte, error) {
	if err := l.checkSize(d.Digest.String(), d.Size); err != nil {
		return nil, err
	}
	return readBlob(l.dir, d.Digest.String(), d.Size)
}

// Attached returns the signatures, attestations and other referrers of a manifest.
func (l *Layout) Attached(_ context.Context, _ ociref.Repository, digest string) ([]sign.Attachment, error) {
	return l.attached[digest], nil
}

// Limits returns those that the layout is read under.
func (l *Layout) Limits() limit.Limits { return l.limits }

func (l *Layout) checkSize(digest string, size int64) error {
	return l.limits.CheckHeld(size, "blob "+digest+" of the layout "+l.dir)
}

// readManifest also returns the digest of the manifest's subject, or "".
func readManifest(dir string, e Entry) (_ *registry.Manifest, subject string, _ error) {
	raw, err := readBlob(dir, e.Digest, e.Size)
	if err != nil {
		return nil, "", err
	}
	var parsed struct {
		v1.Manifest
		Children []v1.Descriptor `json:"manifests"`
	}
	if err := json.Unmarshal(raw, &parsed); err != nil {
		return nil, "", report.Errorf(report.RuleLayout, report.Place{}, "%s in the layout %s is not a manifest: %w", e.Digest, dir, err).
			Fix("write the layout again")
	}
	if parsed.Subject != nil {
		subject = parsed.Subject.Digest.String()
	}
	return &registry.Manifest{
		Raw: raw, Digest: e.Digest, MediaType: cmp.Or(string(parsed.MediaType), e.MediaType),
		Annotations: parsed.Annotations, Config: parsed.Config, Layers: parsed.Layers, Children: parsed.Children,
	}, subject, nil
}

// readBlob verifies a blob's size and digest. It follows no link out of the layout.
func readBlob(dir, digest string, size int64) ([]byte, error) {
	damaged := func(cause error) error {
		return report.Errorf(report.RuleLayout, report.Place{}, "blob %s of the layout %s is missing or damaged: %w", digest, dir, cause).
			Fix("write or transfer the layout again")
	}
	if !digestRE.MatchString(digest) {
		return nil, damaged(errors.New("that is not a digest"))
	}
	f, err := os.OpenInRoot(dir, blobPath(digest))
	if err != nil {
		return nil, damaged(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, size+1))
	if err != nil {
		return nil, damaged(err)
	}
	if int64(len(data)) != size {
		return nil, damaged(fmt.Errorf("its size is not %d bytes", size))
	}
	if got := ociref.DigestOf(data); got != digest {
		return nil, damaged(fmt.Errorf("its bytes have digest %s", got))
	}
	return data, nil
}
