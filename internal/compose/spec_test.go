package compose

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// spec is one sentence of the specification.
type spec struct {
	name string
	// local and other are the config's directory and the source "other"; see index.
	local, other []string
	opts         SourceOptions
	include      []config.Include
	paths        []string
	allowEmpty   bool

	// want is the artifact's files, as "path" when it comes from the same path,
	// "path < origin", or "path = content".
	want []string
	// wantPaths is left out when the paths are a guess.
	wantPaths  []string
	wantHidden []string
	// errs and warnings hold, per finding, the parts of "rule: message; remedy"
	// that must appear in order, with … between them.
	errs, warnings []string
}

type (
	list = []string
	inc  = config.Include
)

func includes(all ...inc) []inc { return all }

func from(fromPath string, ignored ...string) []inc {
	return includes(inc{FromPath: fromPath, Ignore: ignored})
}

// index makes a source of entries: "path" holds its own name, and the other forms
// are "path = content", "path -> target" and "path is KIND".
func index(t testing.TB, entries ...string) *tree.Index {
	t.Helper()
	var items []tree.Item
	for _, entry := range entries {
		item := tree.Item{Path: entry, Data: []byte(entry)}
		if name, text, ok := strings.Cut(entry, " = "); ok {
			item = tree.Item{Path: name, Data: []byte(text)}
		} else if name, target, ok := strings.Cut(entry, " -> "); ok {
			item = tree.Item{Path: name, Kind: tree.KindLink, Data: []byte(target)}
		} else if name, kind, ok := strings.Cut(entry, " is "); ok {
			item = map[string]tree.Item{
				"directory": {Kind: tree.KindDir}, "submodule": {Kind: tree.KindSubmodule}, "socket": {Kind: tree.KindSpecial},
				"executable": {Executable: true}, "unreadable": {Load: func() ([]byte, error) { return nil, fs.ErrPermission }},
			}[kind]
			item.Path = name
		}
		items = append(items, item)
	}
	x, err := tree.NewIndex(items)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func zipOf(t *testing.T, entries ...string) string {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, " = ")
		f, err := w.Create(name)
		if err == nil {
			_, err = f.Write([]byte(text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.String()
}

func line(n int) config.Pos { return config.Pos{At: report.Place{File: "fluxpack.yaml", Line: n}} }

func run(t *testing.T, specs []spec) {
	t.Helper()
	for _, s := range specs {
		t.Run(s.name, s.run)
	}
}

func (s spec) run(t *testing.T) {
	a := config.Artifact{Pos: line(100), Check: config.Check{AllowEmpty: s.allowEmpty}}
	if s.include == nil {
		s.include = from(".")
	}
	for i, in := range s.include {
		in.Pos, in.Split.Pos = line(i+1), line(i+1)
		a.Include = append(a.Include, in)
	}
	for _, p := range s.paths {
		a.Paths = append(a.Paths, config.Path{Pos: line(50), Path: p})
	}
	r, err := Compose(a, map[string]*Source{
		"":      NewSource(index(t, s.local...), s.opts),
		"other": NewSource(index(t, s.other...), SourceOptions{Name: "other", Revision: "main@sha1:abc"}),
	}, yamldoc.NewParser(limit.Limits{}))
	checkFindings(t, "errors", report.Findings(err), s.errs)
	if err != nil {
		return
	}
	checkFindings(t, "warnings", r.Warnings, s.warnings)

	var files, paths, hidden []string
	for f := range r.Files.Files() {
		switch {
		case slices.ContainsFunc(s.want, func(w string) bool { return strings.HasPrefix(w, f.Path+" = ") }):
			files = append(files, f.Path+" = "+string(f.Data))
		case f.Origin.String() == f.Path:
			files = append(files, f.Path)
		default:
			files = append(files, f.Path+" < "+f.Origin.String())
		}
	}
	for _, p := range r.Paths {
		if !r.Files.IsDir(p.Dir) {
			t.Errorf("path %s is no directory", p.Dir)
		}
		text := p.Dir
		if len(p.Captures) > 0 {
			text += fmt.Sprint(" ", p.Captures)
		}
		paths = append(paths, text)
	}
	if r.Guessed != (s.wantPaths == nil) {
		t.Errorf("Guessed = %v", r.Guessed)
	}
	if s.wantPaths == nil {
		s.wantPaths = list{"."}
	}
	if s.wantHidden != nil {
		for _, name := range slices.Sorted(maps.Keys(r.Hidden)) {
			hidden = append(hidden, name+" by "+r.Hidden[name].String())
		}
	}
	if diff := cmp.Diff([]list{s.want, s.wantPaths, s.wantHidden}, []list{files, paths, hidden}); diff != "" {
		t.Errorf("files, paths and hidden files (-want +got):\n%s", diff)
	}
}

func checkFindings(t *testing.T, what string, found []report.Finding, want []string) {
	t.Helper()
	var got []string
	ok := len(found) == len(want)
	for i, f := range found {
		rest := fmt.Sprintf("%s %s: %s; %s", f.Place, f.Rule, f.Message, f.Remedy)
		got = append(got, rest)
		if ok = ok && f.Place != (report.Place{}); !ok {
			continue
		}
		for part := range strings.SplitSeq(want[i], "…") {
			var has bool
			_, rest, has = strings.Cut(rest, part)
			ok = ok && has
		}
	}
	if !ok {
		t.Errorf("%s:\n%s\nwant, each with a place:\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
