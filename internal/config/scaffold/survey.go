package scaffold

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// toolDirs are filled by other programs, and are too large to be worth a look.
var toolDirs = []string{".git", ".terraform", ".venv", "node_modules"}

// survey is the directory as an include would see it.
type survey struct {
	// source is the directory itself, with nothing taken out.
	source *compose.Source
	parser *yamldoc.Parser
	// files has every file that could ship, but the bytes of manifests only.
	files *tree.Tree
	// standalone has the directories whose kustomization no other one uses.
	standalone []string
	// barred maps what an include has to ignore to the reason.
	barred map[string]string
	hidden map[string]ignore.Rule
}

func newSurvey(files tree.Reader, configFile string, limits limit.Limits) (*survey, error) {
	opts := compose.SourceOptions{Never: []string{configFile}, Limits: limits}
	s := &survey{parser: yamldoc.NewParser(limits), source: compose.NewSource(files, opts), barred: map[string]string{}}
	v := view{Reader: files, omit: map[string]bool{}, links: map[string]bool{}}
	if err := v.scan(".", s.barred); err != nil {
		return nil, err
	}
	trial := compose.NewSource(v, opts)
	for link := range v.links {
		if _, err := take(trial, link, limits); report.IsLimit(err) {
			return nil, err
		} else if err != nil {
			s.barred[link] = "a link that cannot ship"
		}
	}
	for name := range s.barred {
		v.omit[name] = true
	}
	all, err := take(compose.NewSource(v, opts), ".", limits)
	if err != nil {
		return nil, err
	}
	s.files, s.hidden = all.Files, all.Hidden
	s.standalone = kustomize.GraphOfTree(s.files, s.parser).Standalone()
	return s, nil
}

// take composes what src has at name, which may be nothing.
func take(src *compose.Source, name string, limits limit.Limits) (*compose.Result, error) {
	a := config.Artifact{
		Include: []config.Include{{FromPath: pattern.Escape(name), ToPath: ".", Optional: true}},
		Check:   config.Check{AllowEmpty: true},
	}
	return compose.Compose(a, map[string]*compose.Source{"": src}, yamldoc.NewParser(limits))
}

// view is a Reader without the entries in omit, whose files are empty unless
// their content bears on the layout.
type view struct {
	tree.Reader
	omit, links map[string]bool
}

// scan finds the links below dir, and adds to barred what cannot be looked at.
func (v view) scan(dir string, barred map[string]string) error {
	entries, err := v.Reader.List(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		switch {
		case slices.Contains(toolDirs, e.Name):
			v.omit[name] = true
			if e.Name != ".git" {
				barred[name] = "another program's files"
			}
		case e.Kind == tree.KindLink:
			v.links[name] = true
		case e.Kind == tree.KindDir:
			if err := v.scan(name, barred); report.IsLimit(err) {
				return err
			} else if err != nil {
				barred[name] = "cannot be read"
			}
		case e.Kind != tree.KindFile:
			barred[name] = "not a regular file"
		}
	}
	return nil
}

func (v view) List(dir string) ([]tree.Entry, error) {
	entries, err := v.Reader.List(dir)
	return slices.DeleteFunc(slices.Clone(entries), func(e tree.Entry) bool { return v.omit[path.Join(dir, e.Name)] }), err
}

func (v view) Read(name string) ([]byte, error) {
	if base := path.Base(name); isStructured(name) || v.links[name] || base == ignore.FileName || base == tree.OutputMarker {
		return v.Reader.Read(name)
	}
	return nil, nil
}

func isStructured(name string) bool {
	return kustomize.IsManifest(name) || kustomize.IsKustomization(name)
}

func (s *survey) has(name string) bool {
	_, ok := s.files.File(name)
	return ok
}

func (s *survey) isKustomization(dir string) bool {
	return len(kustomize.KustomizationsIn(s.files, dir)) > 0
}

func (s *survey) isChart(dir string) bool { return s.has(path.Join(dir, "Chart.yaml")) }

func isHidden(name string) bool { return name != "." && strings.HasPrefix(path.Base(name), ".") }

// outermost returns the highest of name and its parents that passes test.
func outermost(name string, test func(string) bool) (string, bool) {
	found := ""
	for ; ; name = path.Dir(name) {
		if test(name) {
			found = name
		}
		if name == "." {
			return found, found != ""
		}
	}
}

// foreign reports whether name lies in a Helm chart or a hidden directory, where no artifact is looked for, and says which.
func (s *survey) foreign(name string) (Omission, bool) {
	if dir, ok := outermost(name, s.isChart); ok {
		return Omission{dir, "a Helm chart"}, true
	}
	dir, ok := outermost(name, isHidden)
	return Omission{dir, "hidden"}, ok
}

// barredBelow returns the rules that an include of dir needs in order to build.
func (s *survey) barredBelow(dir string) []string {
	var rules []string
	for _, name := range slices.Sorted(maps.Keys(s.barred)) {
		if tree.Within(dir, name) {
			rules = append(rules, ignoreRule(name))
		}
	}
	return rules
}

func ignoreRule(name string) string { return "/" + ignore.Escape(name) }
