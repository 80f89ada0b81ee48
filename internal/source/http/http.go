// Package http downloads one file.
package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// FileName is the path of the download in the driver's Reader.
const FileName = "download"

const (
	maxSize      = 256 << 20
	maxRedirects = 10
)

// Driver reads a source that is one URL. Its version is the SHA-256 of its bytes.
type Driver struct {
	spec    config.Source
	env     driver.Env
	address *url.URL // may hold credentials
	name    string   // does not

	data   []byte
	digest string // "" until the download has succeeded
}

// New returns the driver for spec.Download.
func New(spec config.Source, env driver.Env) (*Driver, error) {
	u, err := url.Parse(spec.Download)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, diag.Errorf(driver.RuleSource, diag.Place{}, "the address is not an HTTP(S) URL").Fix("write it as https://HOST/PATH")
	}
	return &Driver{spec: spec, env: env, address: u, name: transport.Redact(spec.Download)}, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.name }

// Resolve implements driver.Driver. It downloads the file, to learn its digest.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	err := d.download(ctx)
	return driver.Pin{Digest: d.digest}, err
}

// Fetch implements driver.Driver.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	if err := d.download(ctx); err != nil {
		return nil, err
	}
	if d.digest != pin.Digest {
		return nil, diag.Errorf(driver.RuleSource, diag.Place{}, "%s now holds %s, not %s", d.name, d.digest, pin.Digest).
			Fix("use a URL whose content does not change")
	}
	return tree.NewIndex([]tree.Item{{Path: FileName, Data: d.data}})
}

// Close implements driver.Driver.
func (d *Driver) Close() error { return nil }

// download starts over when a body breaks off, which the transport cannot repeat.
func (d *Driver) download(ctx context.Context) error {
	if d.digest != "" {
		return nil
	}
	rt, err := d.env.Transport(d.spec.CAFile, d.spec.Of("caFile"))
	if err != nil {
		return err
	}
	req, err := d.request(ctx)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: rt, CheckRedirect: checkRedirect}
	for attempt := 1; ; attempt++ {
		resp, err := client.Do(req)
		if err != nil {
			return driver.Failed("downloading "+d.name, err)
		}
		if resp.StatusCode/100 != 2 {
			_ = resp.Body.Close()
			return diag.Remotef("%s answered with HTTP %d", d.name, resp.StatusCode).Fix("check the address, and any credentials that it needs")
		}
		data, err := io.ReadAll(io.LimitReader(resp.Body, maxSize+1))
		_ = resp.Body.Close()
		switch {
		case len(data) > maxSize:
			return diag.Errorf(driver.RuleSource, diag.Place{}, "%s is larger than the limit of %d MiB", d.name, maxSize>>20).Fix("check the address")
		case err == nil:
			d.data, d.digest = data, fmt.Sprintf("sha256:%x", sha256.Sum256(data))
			return nil
		case !d.env.Retry.Again(ctx, attempt):
			return driver.Failed("downloading "+d.name, err)
		}
	}
}

// request moves credentials from the URL, which errors repeat, to a header.
func (d *Driver) request(ctx context.Context) (*http.Request, error) {
	bare := *d.address
	bare.User = nil
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, bare.String(), nil)
	if err != nil {
		return nil, transport.Scrub(err)
	}
	username := cmp.Or(d.spec.Auth.Username, d.address.User.Username())
	password, _ := d.address.User.Password()
	if name := d.spec.Auth.PasswordEnv; name != "" {
		if password, err = d.env.Secret(name, d.spec.Auth.Of("passwordEnv")); err != nil {
			return nil, err
		}
	}
	if username != "" || password != "" {
		req.SetBasicAuth(cmp.Or(username, "git"), password) // the forges require a name beside a token
	}
	return req, nil
}

// checkRedirect keeps credentials to their scheme, host and port. net/http would
// pass them on to subdomains and other ports, and the query on in Referer.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= maxRedirects:
		return errors.New("too many redirects")
	case first.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("the server redirects from HTTPS to plain HTTP")
	case req.URL.Scheme != first.Scheme || req.URL.Host != first.Host:
		req.Header.Del("Authorization")
	}
	req.Header.Del("Referer")
	return nil
}
