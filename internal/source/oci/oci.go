// Package oci reads the content layer of an OCI artifact.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fluxpack/fluxpack/internal/archive"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// Driver reads an oci source.
type Driver struct {
	spec   config.Source
	client *registry.Client
	ref    ociref.Ref
}

// New returns the driver for spec.OCI.
func New(spec config.Source, client *registry.Client) (*Driver, error) {
	ref, err := ociref.Parse(spec.OCI)
	if err != nil {
		return nil, diag.Errorf(driver.RuleSource, spec.Of("oci"), "%w", err)
	}
	ref.Tag, ref.Digest = cmp.Or(spec.Tag, ref.Tag), cmp.Or(spec.Digest, ref.Digest)
	return &Driver{spec: spec, client: client, ref: ref}, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.ref.Repository.URL() }

// Resolve implements driver.Driver. As in Flux, a digest outranks a tag beside it.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	if d.ref.Digest != "" {
		return driver.Pin{Digest: d.ref.Digest}, nil
	}
	tag := d.ref.Identifier()
	digest, err := d.client.Head(ctx, d.ref.WithTag(tag))
	if err != nil {
		return driver.Pin{}, d.locate(err)
	}
	return driver.Pin{Ref: tag, Digest: digest}, nil
}

// Fetch implements driver.Driver.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	ref := d.ref.WithDigest(pin.Digest)
	content, err := d.client.Content(ctx, ref, d.spec.LayerMediaType)
	if err != nil {
		return nil, d.locate(err)
	}
	files, err := archive.Unpack(content.Data)
	if err != nil {
		return nil, fmt.Errorf("unpacking the %s layer of %s: %w", content.MediaType, ref.URL(), err)
	}
	return files, nil
}

// Close implements driver.Driver. The files are in memory.
func (*Driver) Close() error { return nil }

// locate points an error about a missing version at the key that selects it.
func (d *Driver) locate(err error) error {
	for _, key := range []string{"tag", "digest"} {
		if d.spec.Has(key) && errors.Is(err, registry.ErrNotFound) {
			return diag.Locate(err, d.spec.Of(key))
		}
	}
	return err
}
