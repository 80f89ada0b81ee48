package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Annotations of the entries in a layout's index. Attachments need none: a
// referrer names its subject, and a legacy signature has its tag as its name.
const (
	// originAnnotation holds HOST/PATH[:TAG], where the artifact was copied from.
	originAnnotation = "io.fluxpack.origin"
	// roleAnnotation holds rolePinned on an entry that came along with another.
	roleAnnotation = "io.fluxpack.role"
	rolePinned     = "pinned"
)

// A bundle's manifest names its predicate. Any other makes it an attestation.
const (
	bundleTypePrefix    = "application/vnd.dev.sigstore.bundle"
	predicateAnnotation = "dev.sigstore.bundle.predicateType"
	signaturePredicate  = "https://sigstore.dev/cosign/sign/v1"
)

type layoutSource struct {
	at     Address
	layout *output.Layout
	limits limit.Limits
	// stored has the entries that are not attachments.
	stored   []stored
	attached map[string][]Attachment
}

type stored struct {
	output.Entry
	manifest *registry.Manifest
}

func openLayout(at Address, limits limit.Limits) (Source, error) {
	layout, err := output.ReadLayout(at.Dir)
	if err != nil {
		return nil, err
	}
	s := &layoutSource{at: at, layout: layout, limits: limits, attached: map[string][]Attachment{}}
	for _, e := range layout.Entries {
		if err := s.admit(e.Digest, e.Size); err != nil {
			return nil, err
		}
		m, subject, err := readManifest(layout, e)
		if err != nil {
			return nil, err
		}
		switch legacy := legacyTagRE.FindStringSubmatch(e.Name()); {
		case legacy != nil:
			s.attach("sha256:"+legacy[1], e.Name(), m)
		case subject != "":
			s.attach(subject, "", m)
		case !referrersTagRE.MatchString(e.Name()):
			s.stored = append(s.stored, stored{e, m})
		}
	}
	return s, nil
}

// attach describes an attachment by its manifest alone, and so names no identity.
func (s *layoutSource) attach(subject, tag string, m *registry.Manifest) {
	a := sign.Attachment{Format: cmp.Or(m.Descriptor().ArtifactType, m.MediaType), Tag: tag, Digest: m.Digest}
	switch {
	case strings.HasSuffix(tag, ".sig"):
		a.Format, a.Signatures = sign.FormatLegacy, len(m.Layers)
	case tag != "":
		a.Format = sign.FormatLegacy
	case len(m.Layers) == 1 && strings.HasPrefix(string(m.Layers[0].MediaType), bundleTypePrefix):
		if a.Format = sign.FormatBundle; m.Annotations[predicateAnnotation] == signaturePredicate {
			a.Signatures = 1
		}
	}
	s.attached[subject] = append(s.attached[subject], Attachment{a, m})
}

// readManifest also returns the digest that the manifest refers to, or "".
func readManifest(layout *output.Layout, e output.Entry) (_ *registry.Manifest, subject string, _ error) {
	raw, err := layout.Blob(e.Digest, e.Size)
	if err != nil {
		return nil, "", err
	}
	var parsed struct {
		v1.Manifest
		Children []v1.Descriptor `json:"manifests"`
	}
	if err := json.Unmarshal(raw, &parsed); err != nil {
		return nil, "", report.Errorf(report.RuleLayout, report.Place{}, "%s in the layout %s is not a manifest: %w", e.Digest, layout.Dir, err).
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

// originOf is empty for an entry that no copy from a registry made.
func originOf(e output.Entry) ociref.Ref {
	ref, _ := ociref.Parse(ociref.Scheme + e.Annotations[originAnnotation])
	return ref
}

func (e stored) artifact() Artifact {
	origin := originOf(e.Entry)
	return Artifact{Manifest: e.manifest, Ref: origin, Name: cmp.Or(origin.Path, e.Name(), e.Digest)}
}

func (s *layoutSource) Root(context.Context) (Artifact, error) {
	pinned := map[string]bool{}
	for _, e := range s.stored {
		if s.at.Name != "" && (e.Name() == s.at.Name || e.Digest == s.at.Name) {
			return e.artifact(), nil
		}
		// A pin that cannot be read only leaves more to choose from. Walk refuses it.
		pins, _ := pack.PinnedOf("", e.manifest.Annotations)
		for _, pin := range pins {
			pinned[pin.Digest] = true
		}
	}
	top := slices.DeleteFunc(slices.Clone(s.stored), func(e stored) bool {
		return e.Annotations[roleAnnotation] == rolePinned || e.Annotations[originAnnotation] == "" && pinned[e.Digest]
	})
	var names []string
	for _, e := range top {
		names = append(names, cmp.Or(e.Name(), e.Digest))
	}
	switch {
	case len(top) == 0:
		return Artifact{}, report.Errorf(report.RuleLayout, report.Place{}, "the layout %s holds no artifact", s.at.Dir).Fix("build or copy one into it")
	case s.at.Name != "":
		return Artifact{}, report.Errorf(report.RuleLayout, report.Place{}, "the layout %s has no artifact named %q", s.at.Dir, s.at.Name).
			Fix("choose one of %s", strings.Join(names, ", "))
	case len(top) > 1:
		return Artifact{}, report.Errorf(report.RuleLayout, report.Place{}, "the layout %s holds several artifacts", s.at.Dir).
			Fix("write %s:NAME with one of %s", s.at, strings.Join(names, ", "))
	}
	return top[0].artifact(), nil
}

func (s *layoutSource) Pinned(_ context.Context, pin ociref.Ref) (Artifact, error) {
	for _, e := range s.stored {
		if e.Digest == pin.Digest || e.Name() == pinnedName(pin) {
			return Artifact{Manifest: e.manifest, Ref: pin, Name: pin.Path}, nil
		}
	}
	return Artifact{}, report.Errorf(report.RuleLayout, report.Place{}, "the layout %s lacks the pinned %s", s.at.Dir, pin.URL()).
		Fix("push the artifacts, and make the layout with fluxpack copy from the registry")
}

// pinnedName is PATH@DIGEST or PATH:TAG.
func pinnedName(pin ociref.Ref) string { return strings.TrimPrefix(pin.String(), pin.Host+"/") }

func (s *layoutSource) Content(ctx context.Context, a Artifact) (*registry.Content, error) {
	layers := a.Layers
	if len(layers) > 1 {
		layers = slices.DeleteFunc(slices.Clone(layers), func(l v1.Descriptor) bool { return !registry.IsArchive(string(l.MediaType)) })
	}
	if len(layers) != 1 {
		return nil, report.Errorf(report.RuleLayout, report.Place{}, "%s in the layout %s does not have exactly one layer of files", a.Name, s.at.Dir).
			Fix("copy it to a registry and read it there")
	}
	data, err := s.blob(ctx, a.Ref.Repository, layers[0])
	return &registry.Content{Digest: a.Digest, Annotations: a.Annotations, MediaType: string(layers[0].MediaType), Data: data}, err
}

func (s *layoutSource) Attached(_ context.Context, _ ociref.Repository, digest string) ([]Attachment, error) {
	return s.attached[digest], nil
}

func (s *layoutSource) child(_ context.Context, _ ociref.Repository, d v1.Descriptor) (*registry.Manifest, error) {
	if err := s.admit(d.Digest.String(), d.Size); err != nil {
		return nil, err
	}
	m, _, err := readManifest(s.layout, output.Entry{MediaType: string(d.MediaType), Digest: d.Digest.String(), Size: d.Size})
	return m, err
}

func (s *layoutSource) blob(_ context.Context, _ ociref.Repository, d v1.Descriptor) ([]byte, error) {
	if err := s.admit(d.Digest.String(), d.Size); err != nil {
		return nil, err
	}
	return s.layout.Blob(d.Digest.String(), d.Size)
}

func (s *layoutSource) admit(digest string, size int64) error {
	return s.limits.CheckHeld(size, "blob "+digest+" of the layout "+s.layout.Dir)
}

func (s *layoutSource) Limits() limit.Limits { return s.limits }
