package compose

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestMatches(t *testing.T) {
	repo := list{"apps/web/prod/a", "apps/web/dev/a", "apps/api/prod/a", "apps/.base/prod/a", "apps/db/prod", "apps/stale -> nope"}
	for _, tt := range []struct {
		name, match    string
		extra, exclude []string
		want, err      string
	}{
		{name: "directories, sorted, without hidden names", match: "apps/{app}/prod/", want: "[map[app:api] map[app:web]]"},
		{name: "files too without the slash", match: "apps/{app}/prod", want: "[map[app:api] map[app:db] map[app:web]]"},
		{name: "equal captures collapse", match: "apps/*/{env}/", want: "[map[env:prod] map[env:dev]]"},
		{name: "an excluded directory excludes what is below", match: "apps/{app}/prod/", exclude: list{"apps/a*"}, want: "[map[app:web]]"},
		{name: "ignored paths", match: "apps/{app}/prod/", extra: list{".sourceignore = web/"}, want: "[map[app:api]]"},
		{name: "a negation brings a directory back", match: "apps/{app}/prod/", extra: list{".sourceignore = *\n!apps/web/prod/a"},
			want: "[map[app:web]]"},
		{name: "earlier output", match: "apps/{app}/prod/", extra: list{"apps/api/.fluxpack-output = ."}, want: "[map[app:web]]"},
		{name: "linked directories", match: "x/{app}/prod/", extra: list{"x/l -> ../apps/web"}, want: "[map[app:l]]"},
		{name: "archives that are asked for", match: "{name}.zip", extra: list{"a.zip"}, want: "[map[name:a]]"},
		{name: "a link that may hide a match", match: "apps/{app}/prod/", extra: list{"apps/out -> ../../x"}, err: "link apps/out"},
		{name: "no match", match: "apps/{app}/stage/", err: "missing-path…matches nothing"},
		{name: "a misspelt prefix", match: "aps/{app}/", err: `did you mean "apps"`},
		{name: "all ignored", match: "apps/{app}/prod/", extra: list{".sourceignore = prod/"}, err: `"prod/" in .sourceignore:1`},
		{name: "all excluded", match: "apps/{app}/prod/", exclude: list{"apps"}, err: "exclude"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			src := NewSource(index(t, slices.Concat(repo, tt.extra)...), SourceOptions{})
			got, _, err := Matches(src, config.Each{Pos: line(1), Match: tt.match, Exclude: tt.exclude})
			if tt.err != "" {
				checkFindings(t, "errors", report.Findings(err), list{tt.err})
			} else if err != nil || fmt.Sprint(got) != tt.want {
				t.Errorf("got %v, %v; want %s", got, err, tt.want)
			}
		})
	}
}

func TestFlatten(t *testing.T) {
	flat, err := Flatten(index(t, ".sourceignore = *", "a.png", "fluxpack.yaml", "d/run is executable", "l -> d", "void is directory"),
		limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for f := range flat.Files() {
		got = append(got, fmt.Sprint(f.Path, " ", f.Executable))
	}
	want := list{".sourceignore false", "a.png false", "d/run true", "fluxpack.yaml false", "l/run true"}
	if diff := cmp.Diff(want, got); diff != "" || !flat.IsDir("void") {
		t.Errorf("empty directory kept: %v; files:\n%s", flat.IsDir("void"), diff)
	}
	if _, err := Flatten(index(t, "l -> ../x"), limit.Limits{}); !errors.Is(err, errEscapes) {
		t.Errorf("an escaping link gives %v", err)
	}
}

func TestLinksThatMultiplyAreRefused(t *testing.T) {
	entries := list{"d/d/x"}
	for i, target := 0, "d"; i < 12; i++ {
		for j := range 8 {
			entries = append(entries, fmt.Sprintf("%d/%d -> ../%s", i, j, target))
		}
		target = fmt.Sprint(i)
	}
	if _, err := Flatten(index(t, entries...), limit.Limits{}); err == nil || !strings.Contains(err.Error(), "files limit") {
		t.Errorf("error = %v", err)
	}
}

// spy counts the calls to a Reader, and fails to list the directories in fail.
type spy struct {
	tree.Reader
	fail  map[string]error
	mu    sync.Mutex
	calls map[string]int
}

func (s *spy) count(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[name]++
}

func (s *spy) List(dir string) ([]tree.Entry, error) {
	if s.count(dir); s.fail[dir] != nil {
		return nil, s.fail[dir]
	}
	return s.Reader.List(dir)
}

func (s *spy) Read(name string) ([]byte, error) {
	s.count(name)
	return s.Reader.Read(name)
}

func TestAnIgnoredDirectoryExcusesOnlyItsOwnFaults(t *testing.T) {
	for cause, excused := range map[error]bool{fs.ErrPermission: true, context.Canceled: false, report.Remotef("gone"): false} {
		files := &spy{Reader: index(t, "a", "d/x"), fail: map[string]error{"d": cause}, calls: map[string]int{}}
		sources := map[string]*Source{"": NewSource(files, SourceOptions{})}
		if _, err := Compose(config.Artifact{Include: from(".", "d/")}, sources, yamldoc.NewParser(limit.Limits{})); (err == nil) != excused {
			t.Errorf("%v in an ignored directory: error = %v", cause, err)
		}
		_, err := Compose(config.Artifact{Include: from(".")}, sources, yamldoc.NewParser(limit.Limits{}))
		if !errors.Is(err, cause) || report.IsRemote(err) != report.IsRemote(cause) {
			t.Errorf("%v in an included directory: error = %v", cause, err)
		}
	}
}

// monorepo returns a source of n apps and a function that composes each with their shared base.
func monorepo(t testing.TB, n int) (*spy, func()) {
	entries := list{".sourceignore = *.md", "base/a.yaml", "unused/x"}
	for i := range n {
		entries = append(entries, fmt.Sprintf("apps/%d/cm.yaml", i), fmt.Sprintf("apps/%d/README.md", i))
	}
	files := &spy{Reader: index(t, entries...), calls: map[string]int{}}
	return files, func() {
		src := NewSource(files, SourceOptions{})
		matches, _, err := Matches(src, config.Each{Match: "apps/{app}/"})
		if err != nil || len(matches) != n {
			t.Fatalf("%d matches, error %v", len(matches), err)
		}
		var wg sync.WaitGroup
		for _, m := range matches {
			wg.Go(func() {
				a := config.Artifact{Include: includes(inc{FromPath: "base"}, inc{FromPath: "apps/" + m["app"]})}
				if r, err := Compose(a, map[string]*Source{"": src}, yamldoc.NewParser(limit.Limits{})); err != nil || r.Files.Len() != 2 {
					t.Errorf("app %s: %v", m["app"], err)
				}
			})
		}
		wg.Wait()
	}
}

func TestASharedSourceReadsWhatIsNeededOnce(t *testing.T) {
	files, composeAll := monorepo(t, 200)
	composeAll()
	for name, calls := range files.calls {
		if calls > 1 || strings.HasPrefix(name, "unused") || strings.HasSuffix(name, ".md") {
			t.Errorf("%s was read %d times", name, calls)
		}
	}
}

func BenchmarkMonorepo(b *testing.B) {
	for _, n := range []int{300, 3000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			_, composeAll := monorepo(b, n)
			for b.Loop() {
				composeAll()
			}
		})
	}
}
