package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

func readTarGzip(data []byte, b *budget) ([]tree.Item, error) {
	m := &members{data: data, rest: bytes.NewReader(data)}
	if err := m.next(); err != nil {
		return nil, fmt.Errorf("reading the gzip header: %w", explain(err))
	}
	return readTar(m, b)
}

// members reads gzip members as one stream. Unlike gzip's own multistream mode
// it accepts zeros after the last one, which BSD tar adds when it writes to a pipe.
type members struct {
	data []byte
	rest *bytes.Reader
	zr   gzip.Reader
	err  error
}

func (m *members) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && m.err == nil {
		if n, m.err = m.zr.Read(p); errors.Is(m.err, io.EOF) {
			m.err = m.next()
		}
	}
	return n, m.err
}

// next starts the following member, or returns io.EOF when there is none.
func (m *members) next() error {
	if allZero(m.data[len(m.data)-m.rest.Len():]) {
		return io.EOF
	}
	err := m.zr.Reset(m.rest)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	m.zr.Multistream(false)
	return err
}
