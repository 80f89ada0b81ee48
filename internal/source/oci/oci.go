// Package oci reads the content layer of an OCI artifact.
package oci

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// LayerFile is the path of the layer in the Reader of a source that stays packed.
const LayerFile = "layer"

// Driver reads an oci source.
type Driver struct {
	spec   config.Source
	env    driver.Env
	client *registry.Client
	ref    ociref.Ref
	// policy is nil when the source needs no signature.
	policy *sign.Policy
}

// New returns the driver for spec.OCI.
func New(spec config.Source, env driver.Env, client *registry.Client) (*Driver, error) {
	ref, err := ociref.Parse(spec.OCI)
	if err != nil {
		return nil, report.Errorf(report.RuleSource, spec.Of("oci"), "%w", err)
	}
	ref.Tag, ref.Digest = cmp.Or(spec.Tag, ref.Tag), cmp.Or(spec.Digest, ref.Digest)
	d := &Driver{spec: spec, env: env, client: client, ref: ref}
	if spec.Verify != nil {
		if d.policy, err = sign.LoadPolicy(*spec.Verify, env.Getenv, sign.Network{Cache: env.Cache, Offline: env.Offline}); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.ref.Repository.URL() }

// Resolve implements driver.Driver. As in Flux, a digest outranks a tag beside it.
func (d *Driver) Resolve(ctx context.Context) (pin driver.Pin, err error) {
	if d.ref.Digest != "" {
		// Only the key tag joins the revision. One in the URL would change the digests of published manifests.
		return driver.Pin{Ref: d.spec.Tag, Digest: d.ref.Digest}, nil
	}
	pin.Ref = d.ref.Identifier()
	if d.spec.SemVer != "" {
		if pin.Ref, err = d.highestTag(ctx); err != nil {
			return driver.Pin{}, err
		}
	}
	pin.Digest, err = d.client.Head(ctx, d.ref.WithTag(pin.Ref))
	if errors.Is(err, registry.ErrNotFound) {
		err = report.Locate(err, d.selector())
	}
	return pin, err
}

// Fetch implements driver.Driver.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	ref := d.ref.WithDigest(pin.Digest)
	if err := d.verify(ctx, ref); err != nil {
		return nil, err
	}
	mediaType, data, err := d.layer(ctx, ref)
	if err != nil {
		return nil, err
	}
	if d.spec.IsPacked {
		return tree.NewIndex([]tree.Item{{Path: LayerFile, Data: data}})
	}
	files, err := archive.Unpack(data, d.env.Limits)
	if err != nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "unpacking the %s layer of %s: %w", mediaType, ref.URL(), err).
			Fix("point at an artifact that holds files, or choose their layer with layerMediaType")
	}
	return files, nil
}

// chosenLayer is the cache's record of which blob holds a manifest's files.
type chosenLayer struct{ MediaType, Digest string }

// layer returns the layer that the source selects in the manifest at ref, a digest.
func (d *Driver) layer(ctx context.Context, ref ociref.Ref) (mediaType string, data []byte, err error) {
	record := "layer " + ref.URL() + " " + d.spec.LayerMediaType
	if chosen, ok := cache.Recall[chosenLayer](d.env.Cache, record); ok {
		if data, err := d.env.Cache.Read(chosen.Digest); err == nil {
			return chosen.MediaType, data, d.env.Limits.CheckHeld(int64(len(data)), "the layer of "+ref.URL())
		}
	}
	if d.env.Offline {
		return "", nil, driver.ErrNotCached
	}
	content, err := d.client.Content(ctx, ref, d.spec.LayerMediaType)
	if errors.Is(err, registry.ErrNotFound) {
		return "", nil, report.Errorf(report.RuleSource, d.selector(), "%s", err.Error()).
			Fix("choose a version that the registry holds, or publish this one again")
	}
	if err != nil {
		return "", nil, err
	}
	digest, err := d.env.Cache.Put(bytes.NewReader(content.Data))
	if err != nil {
		return "", nil, err
	}
	return content.MediaType, content.Data, cache.Remember(d.env.Cache, record, chosenLayer{content.MediaType, digest})
}

// Close implements driver.Driver. The files are in memory.
func (*Driver) Close() error { return nil }

// selector is the place of the key that selects the version.
func (d *Driver) selector() report.Place {
	for _, key := range []string{"digest", "tag", "semver"} {
		if d.spec.Has(key) {
			return d.spec.Of(key)
		}
	}
	return d.spec.Of("oci")
}
