package http

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const gzipMagic = "\x1f\x8b"

// ErrNotFound is in the chain of the error about a file that must exist, and does not.
var ErrNotFound = errors.New("not found")

// Get downloads spec.Download, which must exist, past the cache. The server may compress a text.
func Get(ctx context.Context, spec config.Source, env driver.Env, isText bool) ([]byte, error) {
	d, err := New(spec, env)
	if err != nil {
		return nil, err
	}
	if env.Offline {
		return nil, driver.NotCached(d.name, "")
	}
	d.acceptsGzip = isText
	return d.download(ctx, true, "")
}

// download starts over when a body breaks off, which the transport cannot repeat.
// mustExist makes an absent file the user's problem, and not the server's.
// want is the digest that the file should have, or "".
func (d *Driver) download(ctx context.Context, mustExist bool, want string) ([]byte, error) {
	rt, err := d.env.Transport(d.spec.CAFile, d.spec.Of("caFile"))
	if err != nil {
		return nil, err
	}
	req, err := d.request(ctx)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: rt, CheckRedirect: transport.CheckRedirect}
	doubts := doubts{want: want, mayBePage: d.mayBePage()}
	for attempt := 1; ; attempt++ {
		resp, err := client.Do(req)
		if err != nil {
			return nil, driver.Failed("downloading "+d.name, err)
		}
		// Other successes bring a part of the file or none, as when a firewall answers 202.
		if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusNonAuthoritativeInfo {
			_ = resp.Body.Close()
			return nil, d.refusal(resp.StatusCode, mustExist)
		}
		data, err := d.read(resp)
		_ = resp.Body.Close()
		if err == nil {
			err = doubts.about(resp, data)
		}
		if _, final := errors.AsType[*report.Error](err); final || err == nil {
			return data, err
		}
		if !d.env.Retry.Again(ctx, attempt) {
			return nil, driver.Failed("downloading "+d.name, err)
		}
	}
}

func (d *Driver) refusal(status int, mustExist bool) error {
	const remedy = "check the address, and any credentials that it needs"
	if mustExist && (status == http.StatusNotFound || status == http.StatusGone) {
		return report.Errorf(report.RuleSource, report.Place{}, "%s was %w: HTTP %d", d.name, ErrNotFound, status).Fix(remedy)
	}
	err := report.Remotef("%s answered with HTTP %d", d.name, status)
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		err.Cause = report.CauseDownloadDenied
	}
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		return err.Fix("run the command again when the server has recovered")
	}
	return err.Fix(remedy)
}

// read returns the file's own bytes, also from a server that compresses unasked.
func (d *Driver) read(resp *http.Response) ([]byte, error) {
	if err := d.env.Limits.CheckHeld(resp.ContentLength, d.name); err != nil {
		return nil, err
	}
	body, err := d.env.Limits.ReadAll(resp.Body, d.name)
	if err != nil {
		return nil, err
	}
	switch encoding := strings.ToLower(resp.Header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
	case "br", "compress", "deflate", "zstd":
		return nil, report.Remotef("%s came in the encoding %s, which was not asked for", d.name, encoding).
			Fix("have the server send the file as it is, or with gzip")
	default: // object stores also put character sets and upload details here
		return body, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Many servers declare a gzip file's own compression as its encoding.
	var decoded io.Reader = unzipped
	if ext := strings.ToLower(path.Ext(d.address.Path)); ext == ".gz" || ext == ".tgz" {
		start := make([]byte, len(gzipMagic))
		if n, _ := io.ReadFull(unzipped, start); string(start[:n]) != gzipMagic {
			return body, nil
		}
		decoded = io.MultiReader(bytes.NewReader(start), unzipped)
	}
	return d.env.Limits.ReadAll(decoded, d.name)
}

// request moves credentials from the URL, which errors repeat, to a header.
func (d *Driver) request(ctx context.Context) (*http.Request, error) {
	bare := *d.address
	bare.User = nil
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, bare.String(), nil)
	if err != nil {
		return nil, transport.Scrub(err)
	}
	// Naming an encoding also keeps net/http from decoding one by itself.
	req.Header.Set("Accept-Encoding", "identity")
	if d.acceptsGzip {
		req.Header.Set("Accept-Encoding", "gzip")
	}
	username, password, err := d.env.Login(d.spec.Auth, d.address.User)
	if err != nil {
		return nil, err
	}
	if username != "" || password != "" {
		req.SetBasicAuth(cmp.Or(username, "git"), password) // the forges require a name beside a token
	}
	return req, nil
}
