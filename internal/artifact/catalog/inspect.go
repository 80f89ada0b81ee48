// Package catalog describes what is published: the tags of a repository, and
// the origin, content and container images of an artifact.
package catalog

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// workers is sized for requests to a registry.
	workers = 16
)

// Origin is what a manifest's annotations say of where it came from.
type Origin struct {
	Source   string `json:"source,omitempty"`
	Revision string `json:"revision,omitempty"`
	Created  string `json:"created,omitempty"`
}

var originKeys = []string{oci.SourceAnnotation, oci.RevisionAnnotation, oci.CreatedAnnotation}

func originOf(annotations map[string]string) Origin {
	m := oci.MetadataFromAnnotations(annotations)
	return Origin{Source: m.Source, Revision: m.Revision, Created: m.Created}
}

// Description is the document of `inspect`.
type Description struct {
	Repository string `json:"repository,omitempty"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest"`
	Origin
	// ContentDigest is computed from the layer, and not taken from its annotation.
	ContentDigest string      `json:"contentDigest,omitempty"`
	Sources       []SourcePin `json:"sources"`
	// Annotations are those that no other field stands for.
	Annotations map[string]string `json:"annotations"`
	Paths       []report.Path     `json:"paths"`
	Pinned      []string          `json:"pinned"`
	Files       []File            `json:"files"`
	Signatures  []sign.Attachment `json:"signatures"`
	// Attachments are attestations, SBOMs and other referrers.
	Attachments []sign.Attachment `json:"attachments"`
	// Images is nil unless they were asked for.
	Images   []string         `json:"images,omitzero"`
	Findings []report.Finding `json:"findings"`
}

// SourcePin is a source with the URL and revision that were packed.
type SourcePin struct {
	Name string `json:"name"`
	Pin  string `json:"pin"`
}

// File is one file of an artifact.
type File struct {
	Path string `json:"path"`
	Size int    `json:"size"`
}

// Inspect describes the root of src. Unless charts is nil it lists images too, those of pinned artifacts and of charts included.
func Inspect(ctx context.Context, src artifact.Store, charts helm.Provider) (*Description, error) {
	root, err := src.Root(ctx)
	if err != nil {
		return nil, err
	}
	parser := yamldoc.NewParser(src.Limits())
	top, err := open(ctx, src, root, parser)
	if err != nil {
		return nil, err
	}
	d := describe(top)
	attached, err := src.Attached(ctx, root.Ref.Repository, root.Digest)
	if err != nil {
		return nil, err
	}
	for _, a := range attached {
		if a.Signatures > 0 {
			d.Signatures = append(d.Signatures, a)
		} else {
			d.Attachments = append(d.Attachments, a)
		}
	}
	if charts != nil {
		err = d.addImages(ctx, src, top, parser, charts)
	} else {
		err = d.addPaths(ctx, top)
	}
	d.Findings = report.Tidy(d.Findings)
	return d, err
}

// opened is an artifact, unpacked.
type opened struct {
	artifact.Stored
	content       *published.Artifact
	contentDigest string
	consumed      *cluster.Artifact
}

func open(ctx context.Context, src artifact.Store, a artifact.Stored, parser *yamldoc.Parser) (*opened, error) {
	layer, err := src.Content(ctx, a)
	if err != nil {
		return nil, err
	}
	repo := a.Ref.Repository
	repo.Path = cmp.Or(repo.Path, a.Name) // the best hint of what its OCIRepository is called
	o := &opened{Stored: a}
	if o.content, err = published.Unpack(layer, repo, a.Name, parser); err != nil {
		return nil, err
	}
	// A layer that is not gzip has no content digest.
	o.contentDigest, _ = pack.ContentDigest(bytes.NewReader(layer.Data), src.Limits().TarSize())
	o.consumed = o.content.Consumed(nil)
	return o, nil
}

func describe(o *opened) *Description {
	annotations := o.content.Annotations
	d := &Description{
		Tag: o.Ref.Tag, Digest: o.Digest, Origin: originOf(annotations), ContentDigest: o.contentDigest,
		Sources: []SourcePin{}, Annotations: map[string]string{}, Paths: []report.Path{}, Pinned: []string{}, Files: []File{},
		Signatures: []sign.Attachment{}, Attachments: []sign.Attachment{}, Findings: []report.Finding{},
	}
	if o.Ref.Path != "" {
		d.Repository = o.Ref.Repository.String()
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if name, found := strings.CutPrefix(key, pack.SourceAnnotationPrefix); found {
			d.Sources = append(d.Sources, SourcePin{Name: name, Pin: annotations[key]})
		} else if key == pack.DirtyAnnotation || !strings.HasPrefix(key, pack.ReservedPrefix) && !slices.Contains(originKeys, key) {
			d.Annotations[key] = annotations[key]
		}
	}
	pins, err := pack.PinnedOf(o.Name, annotations)
	for _, f := range append(report.Findings(err), pack.PathsWarning(o.Name, annotations)...) {
		f.Severity = report.SeverityWarning
		d.warn(o.Name, f)
	}
	for _, pin := range pins {
		d.Pinned = append(d.Pinned, pin.URL())
	}
	for f := range o.content.Files.Files() {
		d.Files = append(d.Files, File{Path: f.Path, Size: len(f.Data)})
	}
	return d
}

// addPaths builds the artifact by itself.
func (d *Description) addPaths(ctx context.Context, top *opened) error {
	set, err := cluster.Evaluate(ctx, top.consumed, cluster.Options{})
	if err != nil {
		return err
	}
	d.Paths = set.Paths()
	for _, owner := range set.Owners {
		d.warnUnbuilt(top.Name, owner)
	}
	return nil
}

func (d *Description) warn(artifact string, findings ...report.Finding) {
	for _, f := range findings {
		f.Artifact = artifact
		d.Findings = append(d.Findings, f)
	}
}

func (d *Description) warnUnbuilt(artifact string, owner *cluster.Owner) {
	if owner.Release == nil && owner.State != cluster.Built && owner.State != cluster.UnknownSource {
		d.warn(artifact, report.Warningf(report.RuleUnbuilt, report.Place{},
			"path %s does not build here, so its objects and images are not listed", owner.Dir).
			Fix("run fluxpack check on its source to see why; it may need a key or a remote base"))
	}
}
