// Package http downloads one file, and unpacks it if it is an archive.
package http

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"path"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// FileName is the path of a kustomization's remote file in the driver's Reader.
const FileName = "download"

// Driver reads a source that is one URL. Its version is the SHA-256 of its bytes.
type Driver struct {
	spec    config.Source
	env     driver.Env
	address *url.URL // may hold credentials
	name    string   // does not
	file    string
	// acceptsGzip is for a download that no checksum covers.
	acceptsGzip bool
}

// New returns the driver for spec.HTTP or spec.Download. The latter is never unpacked.
func New(spec config.Source, env driver.Env) (*Driver, error) {
	address := cmp.Or(spec.HTTP, spec.Download)
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, report.Errorf(report.RuleSource, report.Place{}, "the address is not an HTTP(S) URL").Fix("write it as https://HOST/PATH")
	}
	d := &Driver{spec: spec, env: env, address: u, name: transport.Redact(address), file: FileName}
	if spec.HTTP != "" {
		_, d.file = path.Split(u.Path)
		if tree.CheckPath(d.file) != nil {
			return nil, report.Errorf(report.RuleSource, report.Place{}, "%s does not end in the name of a file", d.name).
				Fix("point at one file or archive, as in https://HOST/install.yaml")
		}
	}
	return d, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.name }

// Resolve implements driver.Driver. Without a checksum it downloads the file
// into the cache, to learn its digest.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	if d.spec.SHA256 != "" {
		return driver.Pin{Digest: "sha256:" + d.spec.SHA256}, nil
	}
	// A kustomization's remote that is no file may yet be a Git repository.
	data, err := d.download(ctx, d.spec.HTTP != "", "")
	if err != nil {
		return driver.Pin{}, err
	}
	digest, err := d.store(data)
	return driver.Pin{Digest: digest}, err
}

// Fetch implements driver.Driver.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	if d.spec.SHA256 != "" && pin.Digest != "sha256:"+d.spec.SHA256 {
		return nil, report.Errorf(report.RuleSource, d.spec.Of("sha256"),
			"%s is pinned to %s, not to sha256:%s", d.name, pin.Digest, d.spec.SHA256).
			Fix("run `fluxpack lock --update %s`", d.spec.Name)
	}
	data, err := d.content(ctx, pin.Digest)
	if err != nil {
		return nil, err
	}
	if !archive.IsArchive(d.file) {
		return tree.NewIndex([]tree.Item{{Path: d.file, Data: data}})
	}
	files, err := archive.Unpack(data, d.env.Limits)
	if err != nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "cannot unpack %s: %w", d.name, err).
			Fix("check that the address serves the archive itself: a whole tar, tar+gzip or zip, with every entry inside its root")
	}
	return files, nil
}

// Close implements driver.Driver. The files are in memory.
func (*Driver) Close() error { return nil }

// record is the cache's key for the fact that this address served digest. The
// query may choose the file, so it counts; the cache writes only a key's hash.
func (d *Driver) record(digest string) string {
	return "served " + d.name + "?" + d.address.RawQuery + " " + digest
}

// store caches what the address has just served.
func (d *Driver) store(data []byte) (digest string, err error) {
	if digest, err = d.env.Cache.Put(bytes.NewReader(data)); err != nil {
		return "", err
	}
	return digest, cache.Remember(d.env.Cache, d.record(digest), true)
}

// content returns the bytes that have the digest want. Cached bytes from another
// address do not count: they would hide an edited URL beside a stale checksum.
func (d *Driver) content(ctx context.Context, want string) ([]byte, error) {
	if served, _ := cache.Recall[bool](d.env.Cache, d.record(want)); served {
		if data, err := d.env.Cache.Read(want); err == nil {
			return data, d.env.Limits.CheckHeld(int64(len(data)), d.name)
		}
	}
	if d.env.Offline {
		return nil, driver.ErrNotCached
	}
	data, err := d.download(ctx, true, want)
	if err != nil {
		return nil, err
	}
	switch got := ociref.DigestOf(data); {
	case got == want:
		_, err = d.store(data)
		return data, err
	case d.spec.SHA256 != "":
		return nil, report.Errorf(report.RuleSource, d.spec.Of("sha256"), "%s has the checksum %s, not %s", d.name, got, want).
			Fix("find out why the file differs; if you trust it, set sha256 to its checksum")
	default:
		return nil, report.Errorf(report.RuleSource, report.Place{}, "%s now holds %s, not %s", d.name, got, want).
			Fix("use a URL whose content does not change")
	}
}
