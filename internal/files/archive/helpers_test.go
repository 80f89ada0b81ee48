package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"path"
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

type tarEntry struct {
	tar.Header
	data string
}

func file(name, data string) tarEntry {
	return tarEntry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(data))}, data}
}

func other(kind byte, name, target string) tarEntry {
	return tarEntry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o755}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makeTar(t testing.TB, entries ...tarEntry) []byte {
	t.Helper()
	var buf bytes.Buffer
	tw := tar.NewWriter(&buf)
	for _, e := range entries {
		must(t, tw.WriteHeader(&e.Header))
		_, err := tw.Write([]byte(e.data))
		must(t, err)
	}
	must(t, tw.Close())
	return buf.Bytes()
}

// makeGzip returns one member for each part.
func makeGzip(t testing.TB, parts ...[]byte) []byte {
	t.Helper()
	var buf bytes.Buffer
	for _, part := range parts {
		zw := gzip.NewWriter(&buf)
		_, err := zw.Write(part)
		must(t, err)
		must(t, zw.Close())
	}
	return buf.Bytes()
}

// zipEntry is written as on Unix when it has a mode, and else as on Windows.
type zipEntry struct {
	name, data string
	mode       fs.FileMode
}

func makeZip(t testing.TB, entries ...zipEntry) []byte {
	t.Helper()
	var buf bytes.Buffer
	zw := zip.NewWriter(&buf)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		if e.mode != 0 {
			header.SetMode(e.mode)
		}
		w, err := zw.CreateHeader(header)
		must(t, err)
		_, err = w.Write([]byte(e.data))
		must(t, err)
	}
	must(t, zw.Close())
	return buf.Bytes()
}

// zipHeaderOnly returns a zip whose one entry is all claim and no data.
func zipHeaderOnly(t testing.TB, header zip.FileHeader) []byte {
	t.Helper()
	var buf bytes.Buffer
	zw := zip.NewWriter(&buf)
	_, err := zw.CreateRaw(&header)
	must(t, err)
	must(t, zw.Close())
	return buf.Bytes()
}

func tarHeaderOnly(t testing.TB, name string, size int64) []byte {
	t.Helper()
	var buf bytes.Buffer
	must(t, tar.NewWriter(&buf).WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}))
	return buf.Bytes()
}

func flip(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1
	return data
}

// describe gives one line for each entry below dir.
func describe(t testing.TB, r tree.Reader, dir string) []string {
	t.Helper()
	entries, err := r.List(dir)
	must(t, err)
	var lines []string
	for _, e := range entries {
		switch name := path.Join(dir, e.Name); e.Kind {
		case tree.KindDir:
			lines = append(append(lines, name+"/"), describe(t, r, name)...)
		case tree.KindFile, tree.KindLink:
			data, err := r.Read(name)
			must(t, err)
			sign := " = "
			if e.Kind == tree.KindLink {
				sign = " -> "
			} else if e.Executable {
				sign = "* = "
			}
			lines = append(lines, name+sign+string(data))
		default:
			lines = append(lines, name+" is special")
		}
	}
	return lines
}
