package transport

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Answers that look like a success and are none. Each is worth another attempt.
var (
	ErrWebPage  = errors.New("the answer is a web page, such as a proxy's error or a login form")
	ErrCutShort = errors.New("the answer has no length, and seems cut short")
)

// SaysHTML reports whether an answer declares itself a web page.
func SaysHTML(header http.Header) bool {
	return strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/html")
}

// IsWebPage reports whether an answer both says and seems to be HTML. Careless
// servers give that type to any file.
func IsWebPage(header http.Header, body []byte) bool {
	return SaysHTML(header) && strings.HasPrefix(http.DetectContentType(body), "text/html")
}

// EndsUnmarked reports whether only the closing of the connection ends the body
// of resp, so that a part of it reads like the whole.
func EndsUnmarked(resp *http.Response) bool {
	return resp.ProtoMajor == 1 && resp.ContentLength < 0 && len(resp.TransferEncoding) == 0
}

// IsCutArchive reports whether data starts as a gzip or zip file and lacks its end.
func IsCutArchive(data []byte) bool {
	const mostToInflate = 1 << 30
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			_, err = io.CopyN(io.Discard, r, mostToInflate)
		}
		return errors.Is(err, io.ErrUnexpectedEOF)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		_, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		return errors.Is(err, zip.ErrFormat)
	}
	return false
}

// IsUnanswered reports whether err is that of a request that got no answer. The
// transport has then made every attempt that it deserves.
func IsUnanswered(err error) bool {
	_, ok := errors.AsType[*url.Error](err)
	return ok
}

// Plain says in words what a bare end of file means.
func Plain(err error) error {
	switch {
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case IsUnanswered(err):
		return fmt.Errorf("the connection was closed with no answer: %w", err)
	}
	return fmt.Errorf("the answer broke off: %w", err)
}
