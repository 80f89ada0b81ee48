package chart

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/oci"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// unknownRevision stands for the digest of one of the config's own artifacts. That changes with every file in it, and
// is known only once it is packed. A constant keeps renders comparable, and has the length that labels will have.
const unknownRevision = "sha256:000000000000"

// isPrivate reports whether the cluster logs in to a source.
func isPrivate(from helm.Origin) bool {
	return yamldoc.Scalar(from.Spec, "secretRef", "name")+yamldoc.Scalar(from.Spec, "serviceAccountName") != "" ||
		cmp.Or(yamldoc.Scalar(from.Spec, "provider"), "generic") != "generic"
}

func (p *Provider) inHelmRepository(ctx context.Context, from helm.Origin) (*helm.Chart, error) {
	r := request{repository: yamldoc.Scalar(from.Spec, "url"), chart: from.Chart, version: from.Version, isPrivate: isPrivate(from)}
	if (yamldoc.Scalar(from.Spec, "type") == "oci") != strings.HasPrefix(r.repository, ociref.Scheme) {
		return nil, failf("the type and the url of the HelmRepository disagree").Fix("write `type: oci` with an oci:// url, or neither")
	}
	c, err := p.packaged(ctx, r)
	if err != nil {
		return nil, err
	}
	return withValuesFiles(c, from.ChartSpec, "", c.File)
}

// packaged returns a chart of a Helm repository as it was published.
func (p *Provider) packaged(ctx context.Context, r request) (*helm.Chart, error) {
	data, err := p.published(ctx, r)
	if err != nil {
		return nil, err
	}
	return p.load(data, r.String())
}

// load unpacks each archive once. subject names it in errors.
func (p *Provider) load(data []byte, subject string) (*helm.Chart, error) {
	c, err := p.loaded.Get(ociref.DigestOf(data), func() (*helm.Chart, error) { return helm.LoadArchive(data, p.remotes.Limits) })
	if err != nil {
		return nil, failf("cannot load %s: %w", subject, err).Fix("point at a chart that `helm package` made, or choose another version")
	}
	return c, nil
}

func (p *Provider) inOCIRepository(ctx context.Context, from helm.Origin) (*helm.Chart, error) {
	spec, _, err := importer.Source(from.Kind, from.Spec)
	if err != nil {
		return nil, invalidSource(err)
	}
	spec.OCI = p.remotes.Mirrors.Redirect(spec.OCI)
	spec.LayerMediaType = cmp.Or(spec.LayerMediaType, registry.FirstLayer)
	data, revision, err := p.layer(ctx, spec, isPrivate(from))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, failf("the layer that Flux reads of %s is not a tar+gzip archive", transport.Redact(spec.OCI)).
			Fix("set layerSelector.mediaType to %s", oci.HelmChartLayer)
	}
	c, err := p.load(data, "the chart "+transport.Redact(spec.OCI))
	if err != nil {
		return nil, err
	}
	return withDigest(c, revision)
}

// ownArtifact reads an artifact that is itself the chart. helm-controller takes it for the archive of one.
func (p *Provider) ownArtifact(from helm.Origin) (*helm.Chart, error) {
	if _, ok := from.Files.File("Chart.yaml"); ok {
		return nil, failf("the artifact has Chart.yaml at its root, and Helm reads a chart only from a directory in it").
			Fix("give the chart's include a toPath, such as the chart's name")
	}
	packed, err := pack.Pack(from.Files, pack.Metadata{})
	if err != nil {
		return nil, err
	}
	c, err := p.load(packed.Layer.Data, "the artifact as a chart")
	if err != nil {
		return nil, err
	}
	revision := unknownRevision
	if ref := flux.ReadOCIRepository(from.Spec).Ref; ref.Digest+ref.SemVer == "" {
		revision = ref.Tag + "@" + revision
	}
	return withDigest(c, revision)
}

// withDigest adds to a chart's version what helm-controller adds for a source at that revision.
func withDigest(c *helm.Chart, revision string) (*helm.Chart, error) {
	tag, _, hasTag := strings.Cut(revision, "@")
	tagged, tagErr := semver.NewVersion(strings.ReplaceAll(tag, "_", "+"))
	if own, err := semver.NewVersion(c.Version); hasTag && tagErr == nil && err == nil && !own.Equal(tagged) {
		return nil, failf("the tag %s differs from the version %s in the Chart.yaml of %s", tag, c.Version, c.Name).
			Fix("publish the chart under the tag of its version, or choose it by ref.digest")
	}
	return withMetadata(c, shortHash(revision))
}

// shortHash returns what Flux keeps of a revision in a chart's version.
func shortHash(revision string) string {
	const digits = 12
	hash := revision[strings.LastIndex(revision, ":")+1:]
	return hash[:min(digits, len(hash))]
}

// withMetadata replaces what follows the + in a chart's version.
func withMetadata(c *helm.Chart, metadata string) (*helm.Chart, error) {
	version, err := semver.NewVersion(c.Version)
	if err == nil {
		*version, err = version.SetMetadata(metadata)
	}
	if err != nil {
		return nil, failf("the version %q of the chart %s is not a semantic version", c.Version, c.Name).
			Fix("write one such as 1.0.0 in Chart.yaml")
	}
	return c.WithVersion(version.String()), nil
}

// withValuesFiles finishes a chart as source-controller does for a HelmChart. metadata, unless empty, goes in its version.
func withValuesFiles(c *helm.Chart, spec flux.ChartSpec, metadata string, read func(name string) ([]byte, bool)) (*helm.Chart, error) {
	var texts [][]byte
	for _, name := range spec.ValuesFiles {
		if data, ok := read(name); ok {
			texts = append(texts, data)
		} else if !spec.IgnoreMissingValuesFiles {
			return nil, failf("there is no values file %s for the chart %s", name, c.Name).
				Fix("write its path inside the chart for a HelmRepository, and else from the source's root; or set ignoreMissingValuesFiles")
		}
	}
	if len(spec.ValuesFiles) > 0 {
		if _, ok := c.File("values.yaml"); !ok {
			return nil, failf("the chart %s has no values.yaml for valuesFiles to replace", c.Name).
				Fix("add one to the chart, even an empty one, or move the values to the HelmRelease")
		}
		// Where all the files are missing, no default is left.
		var err error
		if c, err = c.WithValues(texts); err != nil {
			return nil, failf("cannot read valuesFiles: %w", err).Fix("correct that file")
		}
		const generation = "1" // that of a new HelmChart
		metadata = strings.TrimPrefix(metadata+"."+generation, ".")
	}
	if metadata == "" {
		return c, nil
	}
	return withMetadata(c, metadata)
}

// invalidSource words the importer's refusal of a spec, without its places.
func invalidSource(err error) error {
	return failf("the chart's source is not valid: %s", report.Findings(err)[0].Message).Fix("correct it")
}
