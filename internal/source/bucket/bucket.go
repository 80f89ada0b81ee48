// Package bucket reads the objects below one prefix of a bucket.
//
// It only lists that prefix and gets objects in it, so credentials that are
// limited to the prefix are enough.
package bucket

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// service is what differs between clouds. Its errors are ready for users.
type service interface {
	// list returns every object whose key starts with prefix, or fails.
	list(ctx context.Context, prefix string) ([]driver.Object, error)
	// get returns that version of the object, or errChanged. It is safe for
	// concurrent use.
	get(ctx context.Context, object driver.Object) (io.ReadCloser, error)
	close() error
}

// errChanged says that an object was replaced or removed after it was listed.
var errChanged = errors.New("object changed")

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

	service service
	dir     string // temporary
}

// New returns the driver for spec.Bucket. As in the clouds' own tools, the
// prefix is literal: it is not percent-decoded.
func New(spec config.Source, env driver.Env) (*Driver, error) {
	scheme, rest, _ := strings.Cut(spec.Bucket, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	switch at := spec.Of("bucket"); {
	case scheme != "s3":
		return nil, diag.Errorf(driver.RuleSource, at, "only S3 buckets are supported").
			Fix("write s3://BUCKET/PREFIX, and set endpoint for a server other than Amazon's")
	case name == "" || strings.ContainsAny(name, "@:") || strings.Contains(rest, "?"):
		return nil, diag.Errorf(driver.RuleSource, at, "a bucket's address is s3://BUCKET/PREFIX and nothing else").
			Fix("use the keys endpoint, region and auth for the rest")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return &Driver{spec: spec, env: env, location: location{scheme: scheme, bucket: name, prefix: prefix}}, nil
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.url(d.prefix) }

// Close implements driver.Driver.
func (d *Driver) Close() error {
	var errs []error
	if d.service != nil {
		errs = append(errs, d.service.close())
		d.service = nil
	}
	if d.dir != "" {
		errs = append(errs, os.RemoveAll(d.dir))
	}
	return errors.Join(errs...)
}

func (d *Driver) connect(ctx context.Context) error {
	if d.service != nil {
		return nil
	}
	s, err := openS3(ctx, d.spec, d.env, d.location)
	if err != nil {
		return err
	}
	d.service = s
	return nil
}
