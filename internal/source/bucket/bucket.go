// Package bucket reads the objects below one prefix of a bucket in Amazon S3,
// Google Cloud Storage or Azure Blob Storage.
//
// It only lists that prefix and gets objects in it, so credentials that are
// limited to the prefix are enough.
package bucket

import (
	"context"
	"net/http"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// opener finds a cloud's credentials and makes its client, which lives as long as ctx.
type opener func(ctx context.Context, spec config.Source, env driver.Env, where location) (cloud, error)

var clouds = map[string]opener{"s3": openS3, "gs": openGCS, "azblob": openAzure}

// location is a parsed bucket address.
type location struct {
	scheme, bucket string
	// prefix is "" or ends in a slash, so that team-a does not match team-ab.
	prefix string
}

func (l location) url(key string) string {
	return strings.TrimSuffix(l.scheme+"://"+l.bucket+"/"+key, "/")
}

// Driver reads a bucket source.
type Driver struct {
	spec config.Source
	env  driver.Env
	location
	// inflated counts the bytes of the objects that are stored with gzip.
	inflated *limit.Meter
}

// New returns the driver for spec.Bucket. As in the clouds' own tools, the
// prefix is literal: it is not percent-decoded.
func New(spec config.Source, env driver.Env) (*Driver, error) {
	scheme, rest, _ := strings.Cut(spec.Bucket, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	switch at := spec.Of("bucket"); {
	case clouds[scheme] == nil || name == "" || strings.ContainsAny(name, "@:") || strings.Contains(rest, "?"):
		return nil, report.Errorf(report.RuleSource, at, "a bucket's address is s3://, gs:// or azblob://, then BUCKET/PREFIX, and nothing else").
			Fix("name the server under endpoint, and keep credentials in variables")
	case strings.ContainsAny(spec.Endpoint, "@?"):
		return nil, report.Errorf(report.RuleSource, spec.Of("endpoint"), "an endpoint cannot hold credentials or a query").
			Fix("write it as https://HOST, and keep credentials in variables")
	}
	prefix = strings.Trim(prefix, "/")
	if prefix != "" {
		prefix += "/"
	}
	d := &Driver{spec: spec, env: env, location: location{scheme: scheme, bucket: name, prefix: prefix}}
	d.inflated = env.Limits.Meter(limit.SourceSize, d.URL()+", once inflated,")
	return d, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.url(d.prefix) }

// Close implements driver.Driver. All that a bucket leaves is in the cache.
func (d *Driver) Close() error { return nil }

// newClient follows no redirect, which would take a token to another host.
func newClient(rt http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     rt,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
