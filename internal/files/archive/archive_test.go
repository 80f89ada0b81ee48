package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

func TestIsArchive(t *testing.T) {
	for name, want := range map[string]bool{
		"a.tar.gz": true, "dir/A.TGZ": true, "a.Tar": true, "a.zip": true,
		"a.gz": false, "a.tar.xz": false, "zip": false, "a.zip/b.yaml": false,
	} {
		if got := IsArchive(name); got != want {
			t.Errorf("IsArchive(%q) = %v", name, got)
		}
	}
}

func TestUnpack(t *testing.T) {
	script := file("bin/run", "echo")
	script.Mode = 0o700
	plain := makeTar(t,
		tarEntry{Header: tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "abc"}}},
		other(tar.TypeDir, "./", ""), file("./größe.yaml", "a: 1"), script,
		other(tar.TypeLink, "copy", "./bin/run"), other(tar.TypeDir, "empty/", ""),
		other(tar.TypeSymlink, "link", "../anywhere"), other(tar.TypeFifo, "pipe", ""),
	)
	all := []string{"bin/", "bin/run* = echo", "copy* = echo", "empty/", "größe.yaml = a: 1", "link -> ../anywhere", "pipe is special"}
	large := strings.Repeat("0123456789", 300_000)

	for name, tc := range map[string]struct {
		data []byte
		want []string
	}{
		"tar":             {plain, all},
		"gzip":            {makeGzip(t, plain), all},
		"several members": {makeGzip(t, plain[:700], nil, plain[700:2048], plain[2048:]), all},
		"padded gzip":     {append(makeGzip(t, plain), make([]byte, 3000)...), all},
		"padded tar":      {slices.Concat(plain, make([]byte, 10240)), all},
		"one end block":   {plain[:len(plain)-tarBlock], all},
		"large file":      {makeTar(t, file("a", large)), []string{"a = " + large}},
		"empty tar":       {makeTar(t), nil},
		"empty tar+gzip":  {makeGzip(t, makeTar(t)), nil},
		"empty zip":       {makeZip(t), nil},
		"zip": {makeZip(t,
			zipEntry{"größe.yaml", "a: 1", 0o644}, zipEntry{"bin/run", "echo", 0o755}, zipEntry{"copy", "echo", 0o755},
			zipEntry{"empty/", "", fs.ModeDir | 0o755}, zipEntry{"link", "../anywhere", fs.ModeSymlink | 0o777},
			zipEntry{"pipe", "", fs.ModeNamedPipe | 0o644},
		), all},
		"zip from Windows": {makeZip(t, zipEntry{name: `a\b.yaml`, data: "x"}, zipEntry{name: `c\`}), []string{"a/", "a/b.yaml = x", "c/"}},
	} {
		t.Run(name, func(t *testing.T) {
			index, err := Unpack(tc.data, limit.Limits{})
			must(t, err)
			if diff := cmp.Diff(tc.want, describe(t, index, ".")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUnpackRefuses(t *testing.T) {
	two := makeTar(t, file("a", "first"), file("b", "second"))
	gzipped := makeGzip(t, two)
	zipped := makeZip(t, zipEntry{name: "a", data: "content"})

	for name, tc := range map[string]struct {
		data []byte
		want string
	}{
		"nothing":              {nil, "it is empty"},
		"text":                 {[]byte("kind: ConfigMap"), "not a tar, tar+gzip or zip archive"},
		"login page":           {[]byte("<!DOCTYPE html>"), "HTML"},
		"zstd":                 {[]byte("\x28\xb5\x2f\xfd"), "zstd"},
		"gzip of no tar":       {makeGzip(t, bytes.Repeat([]byte("text"), 200)), "first tar header"},
		"climbs":               {makeTar(t, file("a/../../b", "")), `"a/../../b": it leaves`},
		"absolute":             {makeTar(t, file("/b", "")), `"/b": it leaves`},
		"zip climbs":           {makeZip(t, zipEntry{name: `..\b`}), "it leaves"},
		"twice":                {makeTar(t, file("a", "1"), file("./a", "2")), `"a" is listed twice`},
		"zip twice":            {makeZip(t, zipEntry{name: "a"}, zipEntry{name: "a"}), `"a" is listed twice`},
		"through a link":       {makeTar(t, other(tar.TypeSymlink, "a", ".."), file("a/b", "")), `"a" is both`},
		"dangling hard link":   {makeTar(t, other(tar.TypeLink, "a", "../b")), `"a": it is a hard link to "../b"`},
		"cut in a file":        {two[:3*tarBlock+2], `entry "b": the archive is truncated`},
		"cut between entries":  {two[:2*tarBlock], `after entry "a": the archive is truncated`},
		"cut between members":  {makeGzip(t, two[:2*tarBlock]), `after entry "a": the archive is truncated`},
		"header checksum":      {flip(two, 2*tarBlock), `after entry "a": archive/tar: invalid tar header`},
		"gzip checksum":        {flip(gzipped, len(gzipped)-8), "invalid checksum"},
		"two archives":         {makeGzip(t, two, two), "two archives are joined"},
		"zip checksum":         {flip(zipped, bytes.Index(zipped, []byte("content"))), `entry "a": zip: checksum error`},
		"zip with a password":  {zipHeaderOnly(t, zip.FileHeader{Name: "a", Flags: zipEncrypted}), `entry "a": it is encrypted`},
		"tar claims too much":  {tarHeaderOnly(t, "a", 1<<30+1), `entry "a": the archive exceeds the unpacked-size limit of 1GiB`},
		"tar claims falsely":   {tarHeaderOnly(t, "a", 1<<29), `entry "a": the archive is truncated`},
		"zip claims too much":  {zipHeaderOnly(t, zip.FileHeader{Name: "a", UncompressedSize64: math.MaxUint64}), "limit of 1GiB"},
		"name beyond all need": {makeTar(t, file(strings.Repeat("a/", MaxNameLength)+"b", "")), "limit of 4096 bytes"},
	} {
		if _, err := Unpack(tc.data, limit.Limits{}); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, tc.want)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	plain := makeTar(t, file("a", "first"), file("b", strings.Repeat("x", tarBlock)))
	for name, data := range map[string][]byte{
		"tar":  plain[:len(plain)-tarBlock],
		"gzip": makeGzip(t, plain[:2*tarBlock], plain[2*tarBlock:]),
		"zip":  makeZip(t, zipEntry{name: "a", data: "first"}),
	} {
		for size := range data {
			if _, err := Unpack(data[:size], limit.Limits{}); err == nil {
				t.Errorf("%s: accepted %d of %d bytes", name, size, len(data))
			}
		}
	}
}

func TestLimits(t *testing.T) {
	small := limit.Limits{}.With(limit.UnpackedSize, 1<<20).With(limit.Files, 3).With(limit.Nesting, 4)
	half := strings.Repeat("x", 1<<19)
	for name, tc := range map[string]struct {
		data []byte
		want string
	}{
		"at the limit":        {makeTar(t, other(tar.TypeDir, "d/", ""), file("d/a", half), file("d/b", "")), ""},
		"entries":             {makeTar(t, file("a", ""), file("b", ""), file("c", ""), file("d", "")), "limit of 3 entries"},
		"implied directories": {makeZip(t, zipEntry{name: "a/b/c/d"}), "limit of 3 entries"},
		"depth":               {makeTar(t, file("a/b/c/d/e", "")), "limit of 4 levels"},
		"files add up":        {makeZip(t, zipEntry{name: "a", data: half}, zipEntry{name: "b", data: half}), "limit of 1MiB"},
		"hard links add up":   {makeTar(t, file("a", half), other(tar.TypeLink, "b", "a")), "limit of 1MiB"},
		"endless padding":     {makeGzip(t, make([]byte, 2<<20)), "limit of 1MiB"},
	} {
		_, err := Unpack(tc.data, small)
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestAnArchiveThatIsReadTwiceLosesNothing(t *testing.T) {
	large := strings.Repeat("x", minTrusted)
	index, err := Unpack(makeGzip(t, makeTar(t, file("a", large), file("b", "last"), other(tar.TypeLink, "c", "b"))), limit.Limits{})
	must(t, err)
	for name, want := range map[string]string{"a": large, "b": "last", "c": "last"} {
		if got, err := index.Read(name); err != nil || string(got) != want {
			t.Errorf("%s has %d bytes, %v", name, len(got), err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	plain := makeTar(f, file("a/b", "x"), other(tar.TypeLink, "c", "a/b"), other(tar.TypeSymlink, "d", "a"))
	f.Add(plain)
	f.Add(makeGzip(f, plain))
	f.Add(makeZip(f, zipEntry{name: "a/b", data: "x"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := Unpack(data, limit.Limits{}.With(limit.UnpackedSize, 1<<20).With(limit.Files, 1000))
		if err != nil {
			return
		}
		describe(t, index, ".") // fails on an entry that is listed but cannot be read
		top, err := index.List(".")
		must(t, err)
		for _, e := range top {
			if tree.Escapes(e.Name) {
				t.Errorf("%q leaves the root", e.Name)
			}
		}
	})
}
