package http

import (
	"bytes"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// doubts judges the successive answers to one download. A plain file has no
// structure that would betray an error page or a missing half.
type doubts struct {
	want      string
	mayBePage bool
	// longest is the longest answer so far whose end was not marked.
	longest []byte
}

// about returns why data, the body of resp, may not be the file, or nil.
func (d *doubts) about(resp *http.Response, data []byte) error {
	got := ociref.DigestOf(data)
	switch {
	case got == d.want:
		return nil
	case !d.mayBePage && transport.IsWebPage(resp.Header, data):
		return transport.ErrWebPage
	case resp.ContentLength < 0 && transport.IsCutArchive(data):
		return transport.ErrCutShort
	case !transport.EndsUnmarked(resp):
		return nil
	case d.want != "":
		return fmt.Errorf("%w: it has the checksum %s, not %s", transport.ErrCutShort, got, d.want)
	case len(data) > 0 && bytes.Equal(data, d.longest):
		return nil // two connections seldom break at the same byte
	case len(data) >= len(d.longest):
		d.longest = data
	}
	return transport.ErrCutShort
}

// mayBePage reports whether a web page is a fair answer. A kustomization's remote
// with no extension is most often a repository, whose page is no fault.
func (d *Driver) mayBePage() bool {
	ext := strings.ToLower(path.Ext(d.address.Path))
	return ext == ".html" || ext == ".htm" || d.spec.Download != "" && (ext == "" || ext == ".git")
}
