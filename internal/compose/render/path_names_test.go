package render

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

// namesOf composes an artifact with these entries of paths, and returns each directory's name. split/ has two split apps.
func namesOf(t rapid.TB, version int, entries ...config.Path) (map[string]string, error) {
	var files []tree.File
	for _, name := range []string{
		"repo/apps/a/cm.yaml", "repo/apps/b/cm.yaml", "repo/crds/cm.yaml", "repo/prod/cm.yaml", "bare/x.yaml", "bare/y.yaml",
	} {
		files = append(files, tree.File{Path: name, Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")})
	}
	source, err := tree.New(files)
	if err != nil {
		t.Fatal(err)
	}
	a := config.Artifact{Name: "web", Flux: config.Flux{Name: "web"}, Paths: entries, Include: []config.Include{
		{FromPath: "repo", ToPath: "."}, {FromPath: "bare", ToPath: "split", Split: config.Split{Enabled: true}},
	}}
	a.Defaults, _ = config.DefaultsOf(version)
	sources := map[string]*compose.Source{"": compose.NewSource(source, compose.SourceOptions{})}
	composed, err := compose.Compose(a, sources, yamldoc.NewParser(limit.Limits{}))
	if err != nil {
		t.Fatal(err)
	}
	names, err := KustomizationNames(a, composed.Paths)
	byDir := map[string]string{}
	for i, p := range composed.Paths {
		byDir[p.Dir] = names[i]
	}
	return byDir, err
}

func TestNamesOfEachVersion(t *testing.T) {
	type names = map[string]string
	for _, tt := range []struct {
		entries []config.Path
		// v2 is nil where a name is missing.
		v1, v2 names
	}{
		{[]config.Path{{Path: "prod"}}, names{"prod": "web"}, names{"prod": "web"}},
		{[]config.Path{{Path: "crds"}, {Path: "prod"}}, names{"crds": "web", "prod": "web-prod"}, nil},
		{[]config.Path{{Path: "crds", Name: "c"}, {Path: "prod"}}, names{"crds": "c", "prod": "web-prod"}, nil},
		{[]config.Path{{Path: "crds", Name: "c"}, {Path: "prod", Name: "web"}}, names{"crds": "c", "prod": "web"},
			names{"crds": "c", "prod": "web"}},
		{[]config.Path{{Path: "split/x"}}, names{"split/x": "web"}, names{"split/x": "web-split-x"}},
		{
			[]config.Path{{Path: "apps/{app}", Name: "app-{app}"}, {Path: "apps/a"}, {Path: "prod"}},
			names{"apps/a": "web", "apps/b": "app-b", "prod": "web-prod"},
			names{"apps/a": "app-a", "apps/b": "app-b", "prod": "web"},
		},
	} {
		if got, err := namesOf(t, 1, tt.entries...); err != nil || !maps.Equal(got, tt.v1) {
			t.Errorf("version 1 gives %v, %v; want %v", got, err, tt.v1)
		}
		if got, err := namesOf(t, 2, tt.entries...); (err != nil) != (tt.v2 == nil) || err == nil && !maps.Equal(got, tt.v2) {
			t.Errorf("version 2 gives %v, %v; want %v", got, err, tt.v2)
		}
	}
}

// An edit adds, removes, moves or replaces one entry. It may make the config invalid. Otherwise, every directory that the
// entry does not itself match keeps its name, and so does one that only gains or loses a literal entry without a name.
func TestNoEditToOneEntryRenamesAnother(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) config.Path {
		if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
			return rapid.SampledFrom([]config.Path{
				{Path: "apps/*"}, {Path: "split/*"}, {Path: "pro*"}, {Path: "apps/{app}", Name: "app-{app}"},
			}).Draw(t, "pattern")
		}
		dir := rapid.SampledFrom([]string{"prod", "crds", "apps/a", "apps/b", "split/x", "split/y", "."}).Draw(t, "dir")
		return config.Path{Path: dir, Name: rapid.SampledFrom([]string{"", "", "web", "one", "two", "three"}).Draw(t, "name")}
	})
	compared := 0
	proptest.Check(t, func(t *rapid.T) {
		others := rapid.SliceOfN(entry, 0, 3).Draw(t, "others")
		edited := []config.Path{entry.Draw(t, "before"), entry.Draw(t, "after")}
		// Each form of the entry is tried at each place, and is left out once.
		forms := [][]config.Path{others}
		for _, e := range edited {
			for i := range len(others) + 1 {
				forms = append(forms, slices.Insert(slices.Clone(others), i, e))
			}
		}
		first := map[string]string{}
		for _, form := range forms {
			names, err := namesOf(t, 2, form...)
			for dir, name := range names {
				isEdited := slices.ContainsFunc(edited, func(e config.Path) bool {
					p := config.Artifact{Paths: []config.Path{e}}.PathIndex().Resolve(dir)
					return p.Declared != nil && (!p.Literal || e.Name != "" || hasLiteral(others, dir))
				})
				if err != nil || isEdited {
					continue
				}
				if earlier, seen := first[dir]; !seen {
					first[dir] = name
				} else if compared++; earlier != name {
					t.Fatalf("%s is named %s, and %s under %+v", dir, earlier, name, form)
				}
			}
		}
	})
	if compared == 0 {
		t.Error("no two valid configs shared a path")
	}
}

func hasLiteral(entries []config.Path, dir string) bool {
	return slices.ContainsFunc(entries, func(e config.Path) bool { return e.Path == dir })
}

func TestIsNamedAfterDir(t *testing.T) {
	v1, v2 := config.Artifact{}, config.Artifact{Defaults: config.Defaults{StableNames: true}}
	for _, tt := range []struct {
		path   config.ResolvedPath
		v1, v2 bool
	}{
		{config.ResolvedPath{}, true, true},
		{config.ResolvedPath{Literal: true}, false, false},
		{config.ResolvedPath{Literal: true, Yielded: true}, false, true},
		{config.ResolvedPath{Literal: true, Yielded: true, Declared: &config.Path{Name: "shop"}}, false, false},
		{config.ResolvedPath{Declared: &config.Path{Name: "app-{app}"}}, true, true},
	} {
		if IsNamedAfterDir(v1, tt.path) != tt.v1 || IsNamedAfterDir(v2, tt.path) != tt.v2 {
			t.Errorf("%+v: want %t under version 1 and %t under version 2", tt.path, tt.v1, tt.v2)
		}
	}
}
