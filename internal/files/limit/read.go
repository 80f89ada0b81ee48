package limit

import (
	"cmp"
	"io"
	"os"

	"github.com/fluxpack/fluxpack/internal/report"
)

// spoolAbove is how much of a stream of unknown length is kept in memory.
const spoolAbove = 16 << 20

// ReadAll reads a stream that is to be held whole, as for CheckHeld. A long one
// waits in a temporary file until it has ended, so an endless one costs no memory.
// The errors of r are returned as they are, and all others are a *report.Error.
func (l Limits) ReadAll(r io.Reader, subject string) ([]byte, error) {
	r = io.LimitReader(r, l.Max(l.held())+1)
	data, err := io.ReadAll(io.LimitReader(r, spoolAbove))
	if err != nil {
		return nil, err
	}
	if len(data) < spoolAbove {
		return data, l.CheckHeld(int64(len(data)), subject)
	}
	file, err := os.CreateTemp("", "fluxpack-stream-")
	if err != nil {
		return nil, report.NoTempSpace("a long input", err)
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	rest, err := io.Copy(spool{file}, r)
	if err == nil {
		err = l.CheckHeld(spoolAbove+rest, subject)
	}
	if err != nil {
		return nil, err
	}
	whole := make([]byte, spoolAbove+rest)
	if _, err := file.ReadAt(whole[copy(whole, data):], 0); err != nil {
		return nil, report.NoTempSpace("a long input", err)
	}
	return whole, nil
}

// ReadFile is os.ReadFile under UnpackedSize. name may be a pipe or a device.
func (l Limits) ReadFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil {
		err = l.Check(UnpackedSize, info.Size(), name)
	}
	if err != nil {
		return nil, err
	}
	return l.With(SourceSize, ceiling).ReadAll(f, name)
}

// Reader returns r with all that is read from it taken from m.
func (m *Meter) Reader(r io.Reader) io.Reader { return metered{r, m} }

type metered struct {
	r     io.Reader
	meter *Meter
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	return n, cmp.Or(m.meter.Take(int64(n)), err)
}

// spool tells its own errors from those of the stream.
type spool struct{ file *os.File }

func (s spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	if err != nil {
		return n, report.NoTempSpace("a long input", err)
	}
	return n, nil
}
