package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// downloads is how many objects of one source are in flight at once.
const downloads = 16

// errSize says that a whole answer was longer or shorter than the object.
var errSize = errors.New("the content does not have the listed size, so it is cut short or a web page")

// concurrently calls do for each index below n, and stops at the first error.
func concurrently(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}

func (d *Driver) isCached(object driver.Object) bool {
	return d.env.Cache.Has(object.Digest)
}

// download puts an object in the cache and returns it with its digest and
// version. It gives errChanged unless the object matches all that want says of
// it, and starts over when a body breaks off, which the transport cannot repeat.
// known is all that was recorded of the object, of which want may ask for less.
func (d *Driver) download(ctx context.Context, s *service, want, known driver.Object) (driver.Object, error) {
	for attempt := 1; ; attempt++ {
		c, err := s.get(ctx, want)
		if err != nil {
			return want, err
		}
		// Not every server honours conditions.
		if differ(c.etag, want.ETag) || differ(c.version, want.Version) {
			_ = c.body.Close()
			return want, errChanged
		}
		body := d.unpack(c, want)
		digest, err := d.env.Cache.Put(body)
		_ = c.body.Close()
		// Another size proves a change only in an answer that names another object.
		isOther := differ(c.etag, known.ETag) || differ(c.version, known.Version)
		switch {
		case differ(digest, want.Digest), isOther && errors.Is(body.err, errSize):
			return want, errChanged
		case err == nil:
			want.Digest, want.Version = digest, cmp.Or(want.Version, c.version)
			return want, nil
		case report.IsLimit(body.err):
			return want, body.err
		case body.err == nil:
			return want, fmt.Errorf("storing the download: %w", err)
		case !d.env.Retry.Again(ctx, attempt):
			return want, driver.Failed("downloading "+d.url(want.Key), body.err)
		}
	}
}

// differ reports whether two values are both known, and unequal.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// checkedReader fails in place of ending early or late, so that no such answer
// enters the cache. It keeps its error, to tell it from the cache's own.
type checkedReader struct {
	r io.Reader
	// left is how many bytes are still due, if sized.
	left  int64
	sized bool
	err   error
}

// unpack returns the object's bytes. A gzip stream checks its own length.
func (d *Driver) unpack(c content, object driver.Object) *checkedReader {
	if !c.gzipped {
		return &checkedReader{r: c.body, left: object.Size, sized: true}
	}
	r, err := gzip.NewReader(c.body)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	own := d.env.Limits.Meter(limit.UnpackedSize, d.url(object.Key)+", once inflated,")
	return &checkedReader{r: own.Reader(d.inflated.Reader(r)), err: err}
}

func (c *checkedReader) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.r.Read(p)
	c.left -= int64(n)
	ended := err == io.EOF
	if c.sized && (c.left < 0 || ended && c.left > 0) {
		err, ended = errSize, false
	}
	if !ended {
		c.err = err
	}
	return n, err
}
