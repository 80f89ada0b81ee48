package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// FuzzEntryNames writes sound archives around hostile names. FuzzUnpack seldom
// gets that far, since a changed name breaks the checksum of a tar's header.
func FuzzEntryNames(f *testing.F) {
	f.Add("a/b", "c", "a/b")
	f.Add("./é//b", "é/b/../c", "/é/b")
	f.Add("../a", "/b", "../../etc/passwd")
	f.Add(`..\a`, `C:\b`, "")
	f.Add("a", "a/b", "a")
	f.Fuzz(func(t *testing.T, name, link, target string) {
		const content = "content"
		var tarred, zipped bytes.Buffer
		tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
		if tw.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content))}) != nil {
			return
		}
		_, _ = io.WriteString(tw, content)
		if tw.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: link, Linkname: target}) != nil {
			return
		}
		for _, entry := range []string{name, link} {
			w, err := zw.Create(entry)
			if err != nil || strings.HasSuffix(strings.ReplaceAll(entry, `\`, "/"), "/") {
				return
			}
			_, _ = io.WriteString(w, content)
		}
		must(t, tw.Close())
		must(t, zw.Close())

		for _, data := range [][]byte{tarred.Bytes(), zipped.Bytes()} {
			index, err := Unpack(data, limit.Limits{})
			if err != nil {
				continue
			}
			files := 0
			for _, line := range describe(t, index, ".") {
				entry, isFile := strings.CutSuffix(line, " = "+content)
				if tree.Escapes(entry) {
					t.Errorf("%q leaves the root", entry)
				}
				if isFile && path.Clean(entry) == entry {
					files++
				}
			}
			if files != 2 || tree.Escapes(name) || tree.Escapes(link) {
				t.Errorf("it was accepted as %q", describe(t, index, "."))
			}
		}
	})
}
