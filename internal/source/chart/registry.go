package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/oci"
	"github.com/fluxpack/fluxpack/internal/source/versions"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// fromRegistry reads a Helm repository of the type oci. r.repository ends in the chart's name.
func (p *Provider) fromRegistry(ctx context.Context, r request) (data []byte, version string, err error) {
	version = r.version
	if !versions.IsWhole(version) {
		have, err := p.versionsIn(ctx, r.repository, r.isPrivate)
		if err != nil {
			return nil, "", err
		}
		all := make([]listed, len(have))
		for i, v := range have {
			all[i].Version = v
		}
		chosen, err := choose(all, r)
		if err != nil {
			return nil, "", err
		}
		version = chosen.Version
	}
	// Helm writes a version's + as _, since a tag cannot hold it.
	data, _, err = p.layer(ctx, config.Source{OCI: r.repository, Tag: strings.ReplaceAll(version, "+", "_")}, r.isPrivate)
	if len(data) > maxChartSize {
		return nil, "", tooLarge(r.String(), maxChartSize)
	}
	return data, version, err
}

// versionsIn returns the tags at an oci:// address, as Helm reads them.
func (p *Provider) versionsIn(ctx context.Context, address string, isPrivate bool) (have []string, err error) {
	ref, err := parseRepository(address)
	if err != nil {
		return nil, err
	}
	err = p.reach(ctx, address, func() error {
		have, err = p.remotes.Registry.Tags(ctx, ref.Repository)
		return err
	})
	switch {
	case errors.Is(err, registry.ErrNotFound) && isPrivate:
		return nil, hidden(address)
	case errors.Is(err, registry.ErrNotFound):
		return nil, failf("there is no chart at %s", ref.URL()).Fix("check the chart's name, and the url of its source")
	}
	for i, tag := range have {
		have[i] = strings.ReplaceAll(tag, "_", "+")
	}
	return have, err
}

// layer returns the archive that spec, an oci source, selects, and its revision in Flux's form.
func (p *Provider) layer(ctx context.Context, spec config.Source, isPrivate bool) (data []byte, revision string, err error) {
	if _, err := parseRepository(spec.OCI); err != nil {
		return nil, "", err
	}
	spec.IsPacked = true
	snapshot, err := p.open(ctx, spec.OCI, spec)
	if err == nil {
		data, err = snapshot.Files.Read(oci.LayerFile)
		return data, snapshot.Revision, err
	}
	isMissing := errors.Is(err, registry.ErrNotFound) || errors.Is(err, versions.ErrNoMatch) && spec.SemverFilter == ""
	if !isMissing || errors.Is(err, helm.ErrOutOfSight) {
		return nil, "", err
	}
	have, err := p.versionsIn(ctx, spec.OCI, isPrivate)
	if err != nil {
		return nil, "", err
	}
	chart := "the chart " + transport.Redact(spec.OCI)
	missing := noVersion(chart, cmp.Or(spec.SemVer, strings.ReplaceAll(spec.Tag, "_", "+")), have)
	if tag := cmp.Or(spec.Tag, "latest"); spec.SemVer == "" && !versions.IsWhole(strings.ReplaceAll(tag, "_", "+")) {
		missing = failf("%s has no tag %q", chart, tag).Fix("%s", missing.Remedy)
	}
	return nil, "", missing
}

func parseRepository(address string) (ociref.Ref, error) {
	ref, err := ociref.Parse(address)
	switch {
	case err != nil:
		return ref, failf("%w", err).Fix("write the address as oci://HOST/PATH")
	case ref.Tag+ref.Digest != "":
		return ref, failf("the address %s names a version", ref.URL()).Fix("end it with the repository, and choose the version beside it")
	}
	return ref, nil
}

// open fetches a source once for the run. address is that of its server.
func (p *Provider) open(ctx context.Context, address string, spec config.Source) (*source.Snapshot, error) {
	return p.snapshots.Get(fmt.Sprintf("%#v", spec), func() (snapshot *source.Snapshot, err error) {
		err = p.reach(ctx, address, func() error {
			if spec, err = source.WithAccess(spec, p.configured, p.remotes.Getenv); err == nil {
				snapshot, err = source.Open(ctx, spec, p.remotes)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.opened = append(p.opened, snapshot)
		return snapshot, nil
	})
}
